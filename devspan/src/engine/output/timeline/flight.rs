//! The flight recorder: holds each iteration until it is finished, and keeps the slowest.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::time::{Duration, Instant};

use super::canvas::Canvas;
use super::item::{Content, TimelineItem};
use crate::engine::output::file::OutFile;
use crate::engine::output::info::Stage;
use crate::engine::output::sink::{Item, Pause, Writer};

/// Past this, the unfinished iteration that holds most loses its oldest items.
const MOST_UNDECIDED_BYTES: usize = 32 << 20;
/// Past this, the fastest of the kept iterations goes.
const MOST_KEPT_BYTES: usize = 64 << 20;
/// The file is also saved as the run goes on, for a process that gets killed.
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// Saving gets one part in this many of the writer's time.
const SAVING_SHARE: u32 = 20;

/// A profiler's ID and an iteration's number.
type Key = (u64, u64);

pub struct FlightRecorder {
    slowest: usize,
    undecided: BTreeMap<Key, Recorded>,
    undecided_bytes: usize,
    /// By profiler, slowest first.
    kept: BTreeMap<u64, Vec<Recorded>>,
    kept_bytes: usize,
    /// The records that never arrived, of whichever iterations.
    dropped: u64,
    is_saved: bool,
    next_save: Instant,
}

/// The items of one iteration.
#[derive(Default)]
struct Recorded {
    items: VecDeque<TimelineItem>,
    bytes: usize,
    dropped: u64,
    /// The iteration's own item, once there is one, and its nanoseconds.
    frame: Option<TimelineItem>,
    wall: u64,
}

impl FlightRecorder {
    pub fn new(slowest: usize) -> Self {
        Self {
            slowest,
            undecided: BTreeMap::new(),
            undecided_bytes: 0,
            kept: BTreeMap::new(),
            kept_bytes: 0,
            dropped: 0,
            is_saved: false,
            next_save: Instant::now(),
        }
    }

    fn hold(&mut self, key: Key, item: TimelineItem) {
        let recorded = self.undecided.entry(key).or_default();
        let bytes = bytes_of(&item);
        recorded.items.push_back(item);
        recorded.bytes += bytes;
        self.undecided_bytes += bytes;
        while self.undecided_bytes > MOST_UNDECIDED_BYTES {
            let Some(recorded) = self.undecided.values_mut().max_by_key(|recorded| recorded.bytes)
            else {
                break;
            };
            // An eighth at a time, so that the search is rare.
            for oldest in recorded.items.drain(..recorded.items.len().div_ceil(8)) {
                recorded.dropped += oldest.records();
                recorded.bytes -= bytes_of(&oldest);
                self.undecided_bytes -= bytes_of(&oldest);
            }
        }
    }

    /// Whether an iteration of `wall` nanoseconds is among its profiler's slowest so far.
    fn is_slow(&self, profiler: u64, wall: u64) -> bool {
        let last = self.kept.get(&profiler).and_then(|kept| kept.get(self.slowest - 1));
        last.is_none_or(|last| wall > last.wall)
    }

    fn keep(&mut self, profiler: u64, mut recorded: Recorded) {
        recorded.bytes += size_of::<Recorded>();
        self.kept_bytes += recorded.bytes;
        let kept = self.kept.entry(profiler).or_default();
        kept.insert(kept.partition_point(|other| other.wall >= recorded.wall), recorded);
        if kept.len() > self.slowest {
            self.let_go(profiler);
        }
        while self.kept_bytes > MOST_KEPT_BYTES {
            let lasts = self.kept.iter().filter_map(|(&id, kept)| Some((kept.last()?.wall, id)));
            let Some((_, fastest)) = lasts.min() else { break };
            self.dropped += self.let_go(fastest);
        }
        self.is_saved = false;
    }

    /// Forgets the fastest iteration that `profiler` has kept, and returns its number of records.
    fn let_go(&mut self, profiler: u64) -> u64 {
        let Some(kept) = self.kept.get_mut(&profiler) else { return 0 };
        let recorded = kept.pop().unwrap_or_default();
        if kept.is_empty() {
            self.kept.remove(&profiler);
        }
        self.kept_bytes -= recorded.bytes;
        recorded.items.iter().map(Item::records).sum()
    }

    fn save(&mut self, file: &mut OutFile) -> io::Result<()> {
        let began = Instant::now();
        let open = self.undecided.iter().filter_map(|(&(profiler, _), recorded)| {
            (recorded.frame.is_some() && self.is_slow(profiler, recorded.wall)).then_some(recorded)
        });
        let mut chosen: Vec<&Recorded> = self.kept.values().flatten().chain(open).collect();
        chosen.sort_by_key(|recorded| recorded.frame.as_ref().map(|frame| frame.iteration));

        let mut canvas = Canvas::default();
        canvas.dropped = self.dropped + chosen.iter().map(|recorded| recorded.dropped).sum::<u64>();
        file.restart()?;
        canvas.begin(file);
        for item in chosen.iter().flat_map(|recorded| recorded.frame.iter().chain(&recorded.items))
        {
            canvas.draw(item, file)?;
        }
        canvas.save(file, true)?;
        self.is_saved = true;
        self.next_save = Instant::now() + SAVE_EVERY.max(began.elapsed() * SAVING_SHARE);
        Ok(())
    }
}

impl Writer for FlightRecorder {
    type Item = TimelineItem;
    const FILE: &str = "timeline";

    fn begin(&mut self, file: &mut OutFile) -> io::Result<()> {
        if file.can_rewrite() { self.save(file) } else { Ok(()) }
    }

    fn write(&mut self, item: TimelineItem, _: &mut OutFile) -> io::Result<()> {
        let key @ (profiler, _) = (item.profiler.id, item.iteration);
        let Content::Iteration(iteration) = item.content else {
            self.hold(key, item);
            return Ok(());
        };
        let [start, end] = iteration.ticks.map(|tick| item.mapping.time_of(tick));
        let mut recorded = self.undecided.remove(&key).unwrap_or_default();
        (recorded.frame, recorded.wall) = (Some(item), end.saturating_sub(start));
        if iteration.stage == Stage::Open {
            recorded.frame.take_if(|_| iteration.is_warmup);
            self.undecided.insert(key, recorded);
            self.is_saved = false;
            return Ok(());
        }
        self.undecided_bytes -= recorded.bytes;
        if !iteration.is_warmup && self.is_slow(profiler, recorded.wall) {
            self.keep(profiler, recorded);
        }
        Ok(())
    }

    fn pause(&mut self, why: Pause, dropped: u64, file: &mut OutFile) -> io::Result<()> {
        self.dropped += dropped;
        self.is_saved &= dropped == 0;
        let is_due = match why {
            Pause::Close => true,
            Pause::Flush => file.can_rewrite(),
            Pause::CaughtUp => file.can_rewrite() && Instant::now() >= self.next_save,
        };
        if is_due && !self.is_saved { self.save(file) } else { Ok(()) }
    }

    /// A program that hangs sends nothing more, and is the one that gets killed.
    fn next_round(&self, file: &OutFile) -> Option<Instant> {
        (file.can_rewrite() && !self.is_saved).then_some(self.next_save)
    }
}

/// Twice the item itself, because a queue's room doubles as it grows.
fn bytes_of(item: &TimelineItem) -> usize {
    2 * size_of::<TimelineItem>() + item.bytes()
}
