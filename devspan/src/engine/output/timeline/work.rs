//! Lays out kernels, copies and fills on the timeline. Each stream has a track, and gets further
//! tracks for work that overlaps.

use super::item::GpuWork;
use crate::engine::output::time_axis::Mapping;
use crate::sys::QuickMap;

/// The two clocks are not read at quite the same moment. A larger overlap is real.
const READING_ERROR_NANOS: u64 = 5_000;
const MOST_ROWS: usize = 64;
const MOST_STREAMS: usize = 1_024;

/// The rows of each device and stream.
#[derive(Default)]
pub struct WorkTracks(QuickMap<(u32, u32), Vec<Row>>);

struct Row {
    track: u64,
    /// The end of its latest work.
    end: u64,
}

impl WorkTracks {
    /// The track and the times of `work`, unless it has no room. `new_track` takes a name.
    pub fn place(
        &mut self,
        work: &GpuWork,
        mapping: &Mapping,
        new_track: impl FnOnce(String) -> u64,
    ) -> Option<(u64, [u64; 2])> {
        if self.0.len() >= MOST_STREAMS {
            self.0.clear();
        }
        let [called, returned] = work.call.map(|tick| mapping.time_of(tick));
        // Viewers refuse an arrow that does not point forwards.
        let start = returned.saturating_add_signed(work.lag).max(called + 1);
        let GpuWork { device, stream, .. } = *work;
        let rows = self.0.entry((device, stream)).or_default();
        let free = rows.iter().position(|row| row.end <= start.saturating_add(READING_ERROR_NANOS));
        let row = free.or((rows.len() < MOST_ROWS).then_some(rows.len()))?;
        if row == rows.len() {
            let further = if row == 0 { String::new() } else { format!(", row {}", row + 1) };
            let track = new_track(format!("cuda:{device} stream {stream}{further}"));
            rows.push(Row { track, end: 0 });
        }
        let Row { track, end } = &mut rows[row];
        let start = start.max(*end);
        *end = start.saturating_add(work.length);
        Some((*track, [start, *end]))
    }
}
