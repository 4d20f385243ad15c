//! Windows: which series a collector has, when they are cut, and who gets them.

use super::collector::{Collector, Polling};
use super::delivery::Takers;
use super::iterations::Iteration;
use super::plan::{Audience, Plan};
use super::series::{Series, Window};
use super::watch;
use crate::engine::output::{Content, RUN_FILE, Stage, TIMELINE, timeline};

/// Starts and ends series to match `plan`.
pub fn follow(collector: &mut Collector, plan: &Plan) {
    // A clock of the program's may work only on the program's threads.
    let is_usual = collector.recording.info.own_clock.is_none();
    let has_iterations = collector.iterations.open.number > 0;
    let mut wanted: Vec<_> = plan.audiences().into_iter().map(|(it, _)| it).collect();
    wanted.retain(|audience| match audience {
        Audience::Program => true,
        Audience::Export => is_usual && !has_iterations,
        Audience::Viewer(_) => is_usual,
    });
    let is_watched = is_usual && plan.guests > 0;
    collector.set_budget(plan.budget.filter(|_| is_usual));
    let running = collector.series.iter().filter(|it| !it.is_closing).map(|it| &it.audience);
    let is_as_wanted =
        running.clone().count() == wanted.len() && { running }.all(|it| wanted.contains(it));
    if collector.is_closed || (is_as_wanted && is_watched == collector.recording.is_watched()) {
        return;
    }
    collector.advance(false, true);
    collector.drain_logs(Polling::Unattended);
    let mut is_exported = false;
    for at in 0..collector.series.len() {
        let Series { audience, is_closing, has_been_cut, .. } = &collector.series[at];
        if !is_closing && !wanted.contains(audience) {
            is_exported |= *audience == Audience::Export && *has_been_cut;
            end_series(collector, at);
        }
    }
    for audience in wanted {
        if !collector.series.iter().any(|it| it.is_running_for(&audience)) {
            start_series(collector, audience, is_exported);
        }
    }
    collector.recording.set_watched(is_watched);
    collector.note_who_records();
    collector.drain_logs(Polling::Unattended);
    publish(collector, false);
}

fn start_series(collector: &mut Collector, audience: Audience, is_exported: bool) {
    let (open, epoch) = (&mut collector.iterations.open, collector.iterations.epoch);
    if audience.is_a_viewer() {
        return collector.series.push(Series::new(audience, epoch.period.epoch, epoch.began));
    }
    // What nobody has had of the open iteration goes into the first window, under its number.
    let (ticks, rest) = ([epoch.iteration_began, epoch.began], open.rest.clone());
    let Iteration { number, first_epoch, .. } = *open;
    open.is_in_windows |= audience == Audience::Program;
    let first = Iteration { number, first_epoch, ticks, rest, ..Iteration::default() };
    let mut series = Series::from(audience, first);
    if is_exported {
        series.open.is_exported = true;
        series.cut(epoch.period.epoch);
    }
    collector.series.push(series);
}

/// To be called right after a collection.
fn end_series(collector: &mut Collector, at: usize) {
    let (series, epoch) = (&mut collector.series[at], collector.iterations.epoch.period.epoch);
    series.close(epoch);
    if series.audience == Audience::Program {
        // Device times that come later go to the iteration, so the windows must not wait for them.
        publish_one_series(collector, at, true);
        collector.iterations.split_open();
        (collector.iterations.open.is_in_windows, collector.iterations.open.was_in_windows) =
            (false, true);
    }
}

/// Ends the open window of each series that `is_due`, and delivers those that are complete.
pub fn cut(collector: &mut Collector, is_due: impl Fn(&Series) -> bool, polling: Polling) {
    let is_due = |series: &Series| !series.is_closing && is_due(series);
    if collector.series.iter().any(is_due) {
        collector.advance(false, true);
        // Work counts in the window that is open when its records are taken.
        collector.drain_logs(polling);
        let epoch = collector.iterations.epoch.period.epoch;
        collector.series.iter_mut().filter(|it| is_due(it)).for_each(|series| series.cut(epoch));
        draw_open_calls(collector);
    }
    if any_wait(collector) {
        collector.drain_logs(polling);
    }
    publish(collector, false);
}

/// Tells the timeline of the calls that are open, or that there are no more.
pub(super) fn draw_open_calls(collector: &mut Collector) {
    let calls = &collector.open_calls;
    if TIMELINE.is_open()
        && (std::mem::replace(&mut collector.saved.open_calls, calls.fingerprint()) != 0
            || !calls.all.is_empty())
    {
        let open = Content::Open(
            calls.oldest(timeline::MOST_OPEN_SHOWN),
            collector.iterations.epoch.began,
        );
        timeline::send(&collector.recording.info, collector.iterations.open.number, open);
    }
}

pub fn any_wait(collector: &Collector) -> bool {
    collector.series.iter().any(|series| !series.ended.is_empty())
}

pub(super) fn publish(collector: &mut Collector, even_if_pending: bool) {
    (0..collector.series.len()).for_each(|at| publish_one_series(collector, at, even_if_pending));
    collector.series.retain(|series| !series.is_closing || !series.ended.is_empty());
}

pub(super) fn publish_one_series(collector: &mut Collector, at: usize, even_if_pending: bool) {
    while let Some(window) = collector.series[at].take_next(even_if_pending) {
        publish_window(collector, collector.series[at].audience.clone(), window);
    }
}

fn publish_window(collector: &mut Collector, audience: Audience, window: Window) {
    let Window { mut figures, is_exported, .. } = window;
    watch::forget_strangers(&mut figures.rest.tally);
    figures.rest.tally.rank_jobs();
    if let Audience::Viewer(viewer) = &audience {
        return viewer.send(collector.reporter.line(&figures, Stage::Finished));
    } else if !collector.recording.is_wanted() && figures.rest.tally.is_empty() {
        return;
    }
    let is_own = audience == Audience::Program;
    if is_own {
        collector.saved.rest = 1;
        collector.reporter.write(&figures, Stage::Finished);
    }
    let Takers { listeners, export, .. } = Takers::listening();
    let is_taken = listeners || export || RUN_FILE.is_open() || TIMELINE.has_a_file();
    let takers = Takers {
        listeners: listeners && is_own,
        export: export && !is_exported,
        log: is_own && !is_taken,
    };
    if takers != Takers::NONE {
        let summary = collector.reporter.summary(figures.heading(), &mut figures.rest);
        collector.delivery.windows.push((summary, takers));
    }
}
