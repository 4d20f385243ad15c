//! Brings *activity*, which is what CUPTI saw the GPUs do, into a collection.
//!
//! A call is *watched* if it ended while activity was on. A row with fewer watched calls than calls
//! is shown as partial, and so is one that has a *doubt*: a reason to think that work is missing.

use super::iterations::{Iterations, Stretch};
use crate::engine::activity::Inbox;
use crate::engine::model::{Figures, NodeId, Place, Tally};
use crate::engine::output::ProfilerInfo;
use crate::summary::{Activity, ActivitySums};
use crate::sys::lock;

/// Counts the calls that `drain` adds to `tally` as watched.
pub fn count_calls(tally: &mut Tally, info: &ProfilerInfo, drain: impl FnOnce(&mut Tally)) {
    let before: Vec<_> = tally.figures.iter().map(|figures| figures.measures.calls).collect();
    drain(tally);
    tally.activity.get_or_insert_default();
    let tree = lock(&info.tree);
    for at in 0..tally.figures.len() {
        let (figures, before) = (&tally.figures[at], before.get(at).unwrap_or(&0));
        let (node, calls) = (figures.place.node, figures.measures.calls - before);
        if calls > 0 && tree.node(node).parent != NodeId::INTERVALS {
            let activity = &mut tally.at(Place::host(node)).details.activity;
            activity.get_or_insert_default().0.sums.watched += calls;
        }
    }
}

/// A gap can be charged to spans of the iteration before. With no calls or work here, they get no
/// row.
pub fn drop_gap_only_nodes(tally: &mut Tally) {
    let has_only_gaps = |activity: &Activity| {
        let sums = ActivitySums { carried_idle: 0, stalled: 0, doubts: 0, ..activity.0.sums };
        sums == ActivitySums::default() && activity.0.own_kernels.is_empty()
    };
    if tally.activity.is_some() {
        tally.figures.retain(|Figures { measures, .. }| {
            measures.calls > 0 || !measures.details.activity.as_deref().is_some_and(has_only_gaps)
        });
    }
}

/// Moves the tracker's new figures into their iterations, and notes which iterations await more.
/// `show` sees the figures first, and says whether the iterations are to have them.
pub fn drain_inbox(
    inbox: &Inbox,
    iterations: &mut Iterations,
    mut show: impl FnMut(u64, &Tally) -> bool,
) {
    for (ended, _) in &mut iterations.ended {
        ended.is_pending |= !ended.awaited.is_over();
    }
    for (number, figures) in inbox.take_figures() {
        // An iteration that is not found has given up on these records, and was marked as partial.
        if show(number, &figures)
            && let Some(iteration) = iterations.find(number)
        {
            let Stretch { tally, .. } = &mut iteration.rest;
            tally.reopen();
            tally.merge(&figures);
        }
    }
    let ended = iterations.ended.iter_mut().map(|(ended, _)| ended);
    for iteration in ended.chain([&mut iterations.open]) {
        spread_doubt(&mut iteration.rest.tally);
    }
}

/// Work that is missing from a graph's replay may be that of any captured span, so all rows are in
/// doubt.
pub fn spread_doubt(tally: &mut Tally) {
    if tally.activity.as_ref().is_some_and(|it| it.0.sums.doubts > 0) {
        tally.doubt_activity();
    }
}
