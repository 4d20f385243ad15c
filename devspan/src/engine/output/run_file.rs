//! Writes the run file, which has a *line* for each iteration of each profiler. An *unfinished*
//! line holds an iteration that was still open, and a later line of that iteration replaces it.

use std::borrow::Cow;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use super::file::OutFile;
use super::info::{IterationInfo, Stage};
use super::outlet::Outlet;
use super::sink::{Pause, Payload, Writer};
use super::{fold, os};
use crate::backend::names;
use crate::format::run_file::{self, Dropped, END, Header, LONGEST_LINE, RESUMED, Standing};
use crate::summary::{OpenCall, Part, Path, RawSummary, Stats};
use crate::sys::{LAUNCHER, PerProcess, QuickMap, settings, stderr};

pub static RUN_FILE: Outlet<Line> = Outlet::new();

#[derive(Clone)]
pub struct Line {
    pub profiler_id: u64,
    pub iteration: IterationInfo,
    pub summary: RawSummary,
}

#[derive(Default)]
pub struct RunFile {
    /// How many of the process's devices the file names.
    devices: usize,
    /// Each profiler's latest unfinished line, so that an idle one is not written again and again.
    unfinished: QuickMap<u64, RawSummary>,
    /// Whether the file's ending is the `end` line of a flush.
    is_flushed: bool,
}

impl Writer<Line> for RunFile {
    fn begin(&mut self, file: &mut OutFile) -> io::Result<()> {
        static FILES: PerProcess<AtomicU64> = PerProcess::fresh();
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let header = Header {
            command: std::env::args_os().map(|word| word.to_string_lossy().into()).collect(),
            host: os::host_name(),
            pid: std::process::id().into(),
            rank: settings::rank(),
            world_size: LAUNCHER.as_ref().and_then(|launcher| launcher.world_size),
            job: LAUNCHER.as_ref().and_then(|launcher| launcher.job.clone()),
            file_number: (!file.is_a_guest).then(|| FILES.fetch_add(1, Relaxed) + 1),
            start_unix_ms: since_1970.as_millis() as u64,
            devices: self.new_devices(),
            marks_end: true,
        };
        run_file::write_header(&mut file.text, &header);
        self.put(file, false)
    }

    fn write(&mut self, line: Line, file: &mut OutFile) -> io::Result<()> {
        let Line { profiler_id, iteration, summary } = line;
        for device in self.new_devices() {
            run_file::write_device(&mut file.text, &device);
        }
        let is_unfinished = iteration.stage != Stage::Finished;
        let is_news = |mut earlier: RawSummary| {
            let is_alike = |(one, other): (&OpenCall, &OpenCall)| {
                let has_aged =
                    other.age().abs_diff(one.age()).abs_diff(summary.wall.abs_diff(earlier.wall));
                (one.label(), one.tag()) == (other.label(), other.tag())
                    && has_aged.as_millis() == 0
            };
            if earlier.open.len() == summary.open.len()
                && earlier.open.iter().zip(&summary.open).all(is_alike)
            {
                earlier.open.clone_from(&summary.open);
            }
            RawSummary { wall: summary.wall, ..earlier } != summary
        };
        let is_empty =
            summary.parts.is_empty() && summary.events.0.is_empty() && summary.open.is_empty();
        let earlier = self.unfinished.remove(&profiler_id);
        if !is_unfinished || (!is_empty && earlier.is_none_or(is_news)) {
            let standing = Standing { profiler_id, is_warmup: iteration.is_warmup, is_unfinished };
            write_folded(file, &summary, standing);
        }
        // An empty window gets no later line, which would take it out of the table again.
        if iteration.stage == Stage::Open && !is_empty {
            self.unfinished.insert(profiler_id, summary);
        }
        if file.is_worth_a_write() { self.put(file, false) } else { Ok(()) }
    }

    fn pause(&mut self, why: Pause, dropped: u64, file: &mut OutFile) -> io::Result<()> {
        if dropped > 0 {
            run_file::write_dropped(&mut file.text, dropped, Dropped::SlowDisk);
        }
        if why == Pause::Close && !file.can_rewrite() {
            file.text.push_str(END);
        }
        if why == Pause::Resumed && self.is_flushed && file.text.is_empty() {
            file.text.push_str(RESUMED);
        }
        self.put(file, matches!(why, Pause::Flush | Pause::Close))
    }
}

impl RunFile {
    /// Writes the new lines. `end` goes out as an ending, so that a full disk can take it back.
    fn put(&mut self, file: &mut OutFile, is_flush: bool) -> io::Result<()> {
        if !file.text.is_empty() && std::mem::take(&mut self.is_flushed) {
            // Whoever follows the file has read that line, so it must stay.
            file.text.insert_str(0, END);
        }
        self.is_flushed |= is_flush && file.can_rewrite();
        file.write_lines(END, self.is_flushed)
    }

    fn new_devices(&mut self) -> Vec<String> {
        let new = names::devices_after(self.devices);
        self.devices += new.len();
        new
    }
}

/// Writes an iteration's line, with as many names folded as it takes to fit.
fn write_folded(file: &mut OutFile, summary: &RawSummary, standing: Standing) {
    /// Small names have short figures, so folding the bare excess would take many tries.
    const AIM: f64 = 0.8 * LONGEST_LINE as f64;
    let mut summary = Cow::Borrowed(summary);
    while let Err(length) = run_file::write_iteration(&mut file.text, &summary, standing) {
        file.note_progress();
        if !fold::smallest(summary.to_mut(), 1.0 - AIM / length as f64) {
            run_file::write_dropped(&mut file.text, 1, Dropped::TooLong);
            return stderr::warn_once("the run file leaves out iterations of over 16 MiB.".into());
        }
        file.note_progress();
    }
}

impl Payload for Line {
    const FILE: &str = "run file";

    fn bytes(&self) -> usize {
        const EVENT: usize = 512;
        let RawSummary { paths, parts, events, open, .. } = &self.summary;
        let of_parts = parts.iter().flat_map(|part| part.measures.all_stats());
        let of_events = events.0.values().filter_map(|event| event.durations());
        let histogram = |Stats(raw): &Stats| raw.histogram.heap_bytes();
        paths.len() * size_of::<Path>()
            + parts.len() * size_of::<Part>()
            + parts.iter().map(|part| part.measures.details.heap_bytes()).sum::<usize>()
            + open.len() * 2 * size_of::<OpenCall>()
            + events.0.len() * EVENT
            + of_parts.chain(of_events).map(histogram).sum::<usize>()
    }

    fn records(&self) -> u64 {
        u64::from(self.iteration.stage == Stage::Finished || !self.summary.parts.is_empty())
    }

    fn is_vital(&self) -> bool {
        self.iteration.stage != Stage::Finished
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_kept_of_a_profiler_that_was_flushed_in_an_empty_window() {
        let unwritten = std::fs::File::open(std::env::current_exe().unwrap()).unwrap();
        let mut file = OutFile::of_guest(unwritten, Default::default());
        let iteration = IterationInfo {
            number: 0,
            ticks: [0; 2],
            is_warmup: false,
            is_window: true,
            stage: Stage::Open,
        };
        let mut writer = RunFile::default();
        let line = Line { profiler_id: 1, iteration, summary: RawSummary::default() };
        writer.write(line, &mut file).unwrap();
        assert!(writer.unfinished.is_empty());
    }
}
