//! Says whose fault it was that a GPU was idle. A *gap* ends with the work of some launch, and is
//! charged to spans of the thread that made that launch.
//!
//! A short gap is the cost of the launch itself, and goes to the launching span. A long one is
//! split among the spans that were open while it lasted.

use super::call_log::Stay;
use super::feed::{Feed, Pending};
use super::sheet::Sheet;
use crate::backend::cupti::{Purpose, Record, Work};
use crate::engine::model::NodeId;
use crate::summary::SHORT_GAP_NANOS;

/// Charges the `gap` that ended with `record`, the first work of the call `pending`. The gap before
/// a device's very first work is unknown, and is taken to have begun with the oldest open span.
#[inline]
pub fn charge(
    sheet: &mut Sheet,
    gap: Option<u64>,
    record: &Record,
    pending: &Pending,
    feed: &Feed,
) {
    let (Pending { call, after, has_waited, .. }, start) = (pending, record.start);
    // A copy that blocks first moves its data on the host. That is the copy's own time.
    let length = sheet.inbox.info.clock.between(call.ticks[0], call.ticks[1]);
    let since_entry = (start.wrapping_sub(call.returned) as i64).saturating_add_unsigned(length);
    let in_call = if *has_waited { length.min(since_entry.max(0) as u64) } else { 0 };
    let in_call = in_call.min(gap.unwrap_or(u64::MAX));
    if in_call > 0 {
        let sums = &mut sheet.at(call.node.unwrap_or(NodeId::ROOT)).sums;
        sums.idle += in_call;
        sums.pageable_time +=
            if matches!(record.work, Work::Copy { is_pageable: true, .. }) { in_call } else { 0 };
    }
    let (gap, start) = (gap.map(|gap| gap - in_call), start - in_call);
    if let (Some(wait), Some(gap)) = (after, gap) {
        sheet.at(wait.node).sums.stalled += gap.min(wait.nanos);
    }
    let Some(gap @ ..=SHORT_GAP_NANOS) = gap else {
        return split(sheet, gap, start, pending, feed);
    };
    // It is about the time that the launch itself takes, so it is not split.
    let sums = &mut sheet.at(call.node.unwrap_or(NodeId::ROOT)).sums;
    sums.idle += gap;
    if after.is_none() && call.function.purpose != Purpose::Replay {
        (sums.launch_gaps, sums.launch_idle) = (sums.launch_gaps + 1, sums.launch_idle + gap);
    }
}

/// The nanoseconds of a gap that lie in one stay, its children included.
struct Share {
    /// The stay's first tick.
    began: u64,
    /// In the iteration of the launch, and before that iteration began.
    inside: u64,
    before: u64,
}

/// Gives each moment of a long gap to the innermost span that was open then.
#[inline(never)]
fn split(sheet: &mut Sheet, gap: Option<u64>, start: u64, pending: &Pending, feed: &Feed) {
    let (call, clock) = (&pending.call, sheet.inbox.info.clock);
    // The time from the call's return to its work, which cannot have begun before the call did.
    let length = clock.between(call.ticks[0], call.ticks[1]) as i64;
    let lag = (start.wrapping_sub(call.returned) as i64).max(-length);
    let before_work = |tick| match tick {
        u64::MAX => 0,
        _ => clock.between(tick, call.ticks[1]).saturating_add_signed(lag),
    };
    let (stays, in_iteration) = (feed.stays_before(pending), before_work(call.iteration_began));
    let open_for =
        stays.clone().filter(|it| it.ticks[1] == u64::MAX).map(|it| before_work(it.ticks[0]));
    let gap = gap.unwrap_or_else(|| open_for.max().unwrap_or(0).min(in_iteration));
    let was_queued = lag > (gap / 2).max(SHORT_GAP_NANOS) as i64;

    let holder = Stay { node: call.holder, ticks: [0, u64::MAX] };
    // The stays so far that lie inside no other.
    let mut outermost: Vec<Share> = Vec::new();
    for stay in stays.chain([&holder]) {
        let [since, until] =
            stay.ticks.map(|tick| if tick == 0 { gap } else { before_work(tick).min(gap) });
        let inside = since.min(in_iteration).saturating_sub(until);
        let share =
            Share { began: stay.ticks[0], inside, before: since.saturating_sub(until) - inside };
        let (mut own, mut carried) = (share.inside, share.before);
        while let Some(child) = outermost.pop_if(|it| it.began >= share.began) {
            own = own.saturating_sub(child.inside);
            carried = carried.saturating_sub(child.before);
        }
        outermost.push(share);
        if own + carried > 0 {
            let sums = &mut sheet.at(stay.node).sums;
            (sums.idle, sums.carried_idle) = (sums.idle + own, sums.carried_idle + carried);
            *(if was_queued { &mut sums.queued_idle } else { &mut sums.host_idle }) += own;
        }
    }
}
