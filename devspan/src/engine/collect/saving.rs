//! Writes what has not ended yet to the files, so that they are of use if the program hangs or is
//! killed. That happens at a flush, at the timer's saves, at a switch of files and when a profiler
//! closes.
//!
//! While the program has set windows, the files get the open window. Otherwise they get the open
//! iteration.

use super::collector::{Begins, Collector, Polling};
use super::plan::Audience;
use super::series::Series;
use super::windows;
use crate::engine::output::{RUN_FILE, Stage, TIMELINE};
use crate::summary::Summary;

/// After a line, the timer skips one save, and one more for each this many parts in that line. So a
/// large profiler does not make the file grow faster.
const PARTS_PER_SKIP: usize = 2_000;

/// Collects, and tells the files of all that is complete and of what is open.
pub fn write_all(collector: &mut Collector) {
    collector.collect(None);
    windows::cut(
        collector,
        |it| it.is_timed() && !it.audience.is_a_viewer() && !it.open.figures.rest.tally.is_empty(),
        Polling::Any,
    );
    collector.publish(false);
    windows::draw_open_calls(collector);
    write_open(collector, true);
}

/// The timer's call: gives the files the spans that they lack, unless they have just had a line.
pub fn save(collector: &mut Collector) {
    if collector.is_closed || !collector.recording.info.has_system_clock() {
        return;
    }
    let is_skipped = collector.saved.skips > 0;
    collector.saved.skips = collector.saved.skips.saturating_sub(1);
    if is_skipped && !TIMELINE.is_open() {
        return;
    }
    collector.collect_unattended();
    collector.publish(false);
    if collector.saved.open_calls != collector.open_calls.fingerprint() {
        windows::draw_open_calls(collector);
    }
    if is_skipped {
        return;
    }
    let iterations = collector.iterations.ended.iter_mut().map(|(ended, _)| ended);
    let own = collector.series.iter_mut().filter(|series| series.audience == Audience::Program);
    let windows = own.flat_map(|series| &mut series.ended).map(|window| &mut window.figures);
    for waiting in iterations.chain(windows).filter(|it| !it.is_in_the_file) {
        collector.reporter.write_line(waiting, Stage::Open);
        waiting.is_in_the_file = RUN_FILE.is_open();
    }
    write_open(collector, false);
}

/// Tells the files of the open iteration or window, if it has changed or `is_forced`.
fn write_open(collector: &mut Collector, is_forced: bool) {
    let own = collector.series.iter_mut().find(|it| it.is_running_for(&Audience::Program));
    let window = own.map(|series| &mut series.open.figures);
    let open = window.unwrap_or(&mut collector.iterations.open);
    let calls = if open.rest.open.is_empty() { 0 } else { collector.open_calls.fingerprint() };
    let (saved, fingerprint) = (&mut collector.saved, open.fingerprint().wrapping_add(calls));
    let is_news =
        fingerprint != 0 && (saved.number != open.number || saved.fingerprint != fingerprint);
    (saved.number, saved.fingerprint) = (open.number, fingerprint);
    if is_news || is_forced {
        collector.reporter.write(open, Stage::Open);
        open.is_in_the_file = RUN_FILE.is_open();
        collector.saved.skips =
            if is_forced { 0 } else { 1 + open.rest.tally.figures.len() / PARTS_PER_SKIP };
    }
}

/// To be called before the run file is switched. The old file gets the open iteration so far, and
/// the next file only the rest. An iteration that waits for a device is cut in the same way if the
/// old file has a line of it, or if no file follows.
pub fn cut_run_file(collector: &mut Collector, has_next: bool) {
    collector.collect(None);
    windows::cut(
        collector,
        |it| it.audience == Audience::Program && !it.open.figures.rest.tally.is_empty(),
        Polling::Any,
    );
    if let Some(at) = collector.series.iter().position(|it| it.audience == Audience::Program) {
        windows::publish_one_series(collector, at, true);
    }
    // An empty part gets no line, so its wall time is left to the next file.
    let open = &collector.iterations.open;
    let is_cut = !open.rest.tally.is_empty() && !open.is_in_windows;
    if is_cut {
        let clock = &collector.recording.info.clock;
        collector.iterations.next_epoch(clock.now(), false, clock);
        collector.iterations.epoch.iteration_began = collector.iterations.open.ticks[1];
        collector.drain_lanes(Begins::Epoch);
        collector.drain_logs(Polling::Any);
    }
    collector.publish(false);
    let (ended, open) = (&mut collector.iterations.ended, &mut collector.iterations.open);
    let waiting =
        ended.iter_mut().map(|(ended, _)| ended).filter(|it| !has_next || it.is_in_the_file);
    for iteration in waiting.chain(is_cut.then_some(open)) {
        collector.reporter.write_line(iteration, Stage::Open);
        iteration.file_away();
    }
}

/// Publishes all that has ended, and gives the totals if the program has never read a summary.
pub fn close(collector: &mut Collector) -> Option<Summary> {
    collector.collect(None);
    collector.recording.logs.close();
    collector.publish(true);
    let has_news = |it: &Series| it.audience.is_a_viewer() || it.open.figures.has_content();
    windows::cut(collector, has_news, Polling::Any);
    windows::publish(collector, true);
    windows::draw_open_calls(collector);
    collector.reporter.write(&collector.iterations.open, Stage::Last);
    (collector.is_closed, collector.series) = (true, Vec::new());
    collector.sum_up()
}
