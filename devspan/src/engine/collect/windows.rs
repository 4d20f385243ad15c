//! Manages a collector's series of windows: starts and stops them as the plan says, cuts their
//! windows, and gives each finished window to its audience. `series` has the windows themselves.

use super::collector::{Begins, Collector, Polling};
use super::delivery::Takers;
use super::plan::{Audience, Plan};
use super::series::{Pace, Series, Window};
use super::watch;
use crate::engine::output::{Content, RUN_FILE, Stage, TIMELINE, timeline};

/// Starts and stops series, and sets the budget, to match `plan`.
pub fn follow(collector: &mut Collector, plan: &Plan) {
    let timer_may_read = collector.recording.info.has_system_clock();
    let is_first_iteration = collector.iterations.open.number == 0;
    let pace_of = |audience: Audience| match audience {
        Audience::Viewer(_) => timer_may_read.then_some((audience, Pace::Timed)),
        _ if plan.window.is_some() => Some((audience, Pace::Timed)),
        _ => {
            (timer_may_read && is_first_iteration).then_some((audience, Pace::TimedUntilIteration))
        }
    };
    let wanted: Vec<_> = plan.audiences().into_iter().filter_map(|(it, _)| pace_of(it)).collect();
    let is_watched = timer_may_read && plan.guests > 0;
    collector.set_budget(plan.budget.filter(|_| timer_may_read));

    let is_kept = |it: &Series| wanted.contains(&(it.audience.clone(), it.pace));
    let timed = collector.series.iter().filter(|it| it.is_timed());
    let is_as_wanted = timed.clone().count() == wanted.len() && timed.clone().all(is_kept);
    if collector.is_closed || (is_as_wanted && is_watched == collector.recording.is_watched()) {
        return;
    }
    collector.advance(Begins::Window);
    collector.drain_logs(Polling::Unattended);
    let (open, epoch) = (&mut collector.iterations.open, collector.iterations.epoch);
    for series in collector.series.iter_mut().filter(|it| it.is_timed()) {
        if wanted.iter().all(|(audience, _)| *audience != series.audience) {
            series.stop(open.number, epoch.period.epoch);
        }
    }
    for (audience, pace) in wanted {
        open.is_in_windows |= audience == Audience::Program;
        match collector.series.iter_mut().find(|it| it.is_running_for(&audience)) {
            Some(series) => (series.pace, series.open.figures.is_window) = (pace, true),
            None => collector.series.push(Series::new(audience, pace, open, &epoch)),
        }
    }
    collector.recording.set_watched(is_watched);
    collector.note_who_records();
    collector.drain_logs(Polling::Unattended);
    publish(collector, false);
}

/// Ends the open window of each series that `is_due`, and delivers those that are complete.
pub fn cut(collector: &mut Collector, is_due: impl Fn(&Series) -> bool, polling: Polling) {
    let is_due = |series: &Series| series.pace != Pace::Closed && is_due(series);
    if collector.series.iter().any(is_due) {
        collector.advance(Begins::Window);
        // Work counts in the window that is open when its records are taken.
        collector.drain_logs(polling);
        let epoch = collector.iterations.epoch.period.epoch;
        for series in collector.series.iter_mut().filter(|it| is_due(it)) {
            series.cut(epoch);
        }
        draw_open_calls(collector);
    }
    if any_wait(collector) {
        collector.drain_logs(polling);
    }
    publish(collector, false);
}

/// Tells the timeline of the calls that are open, or that there are no more.
pub(super) fn draw_open_calls(collector: &mut Collector) {
    if !TIMELINE.is_open() {
        return;
    }
    let calls = &collector.open_calls;
    let had_any = std::mem::replace(&mut collector.saved.open_calls, calls.fingerprint()) != 0;
    if had_any || !calls.all.is_empty() {
        let open = Content::Open(
            calls.oldest(timeline::MOST_OPEN_SHOWN),
            collector.iterations.epoch.began,
        );
        timeline::send(&collector.recording.info, collector.iterations.open.number, open);
    }
}

/// Whether any window has ended and is not delivered yet.
pub fn any_wait(collector: &Collector) -> bool {
    collector.series.iter().any(|series| !series.ended.is_empty())
}

pub fn publish(collector: &mut Collector, even_if_pending: bool) {
    for at in 0..collector.series.len() {
        publish_one_series(collector, at, even_if_pending);
    }
    collector.series.retain(|series| series.pace != Pace::Closed || !series.ended.is_empty());
}

pub(super) fn publish_one_series(collector: &mut Collector, at: usize, even_if_pending: bool) {
    while let Some(window) = collector.series[at].take_next(even_if_pending) {
        publish_window(collector, collector.series[at].audience.clone(), window);
    }
}

fn publish_window(collector: &mut Collector, audience: Audience, window: Window) {
    let Window { mut figures, is_filed, .. } = window;
    let tally = &mut figures.rest.tally;
    watch::drop_gap_only_nodes(tally);
    watch::spread_doubt(tally);
    tally.rank_jobs();
    let listening = Takers::listening();
    let takers = match audience {
        Audience::Viewer(it) => return it.send(collector.reporter.line(&figures, Stage::Finished)),
        _ if !collector.recording.is_wanted() && tally.is_empty() => return,
        Audience::Export => Takers { listeners: false, ..listening },
        Audience::Program => {
            if !is_filed {
                collector.saved.skips = 1;
                collector.reporter.write(&figures, Stage::Finished);
            }
            let is_taken = listening != Takers::NONE || RUN_FILE.is_open() || TIMELINE.has_a_file();
            Takers { export: false, log: figures.is_window && !is_taken, ..listening }
        }
    };
    if takers != Takers::NONE {
        let summary = collector.reporter.summary(figures.heading(), &mut figures.rest);
        collector.delivery.windows.push((summary, takers));
    }
}
