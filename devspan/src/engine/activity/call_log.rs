//! The two queues between a profiler and the tracker. Each lane appends its driver calls to a
//! `CallLog`, which the tracker drains. The tracker puts the figures that it makes of them into the
//! profiler's `Inbox`, which the collector drains.
//!
//! A *stay* is the time in which one span was open. A launch comes with the stays since the launch
//! before, so that a gap on the GPU can be charged to what the host was doing meanwhile.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, Weak};

use crate::backend::cupti::{Function, buffers};
use crate::engine::model::{Epoch, Exchange, NodeId, Tally};
use crate::engine::output::{Author, ProfilerInfo};
use crate::sys::{QuickMap, fetch_ahead, lock, push_in_place, push_weak};

/// Past this many calls that the tracker has not taken, launches count as lost.
const MOST_UNTAKEN: usize = 1 << 16;

/// The logs that the tracker does not know of yet.
pub(super) static NEW_LOGS: Mutex<Vec<Arc<CallLog>>> = Mutex::new(Vec::new());
/// Whether the tracker's thread sleeps until it is woken.
pub(super) static IS_ASLEEP: AtomicBool = AtomicBool::new(false);

/// One profiler's side of the tracker.
pub struct Inbox {
    pub info: Arc<ProfilerInfo>,
    /// The open iteration, and the tick of its start.
    iteration: AtomicU64,
    began: AtomicU64,
    /// The first iteration after the warm-up.
    pub first_counted: AtomicU64,
    logs: Mutex<Vec<Weak<CallLog>>>,
    /// A bit for each device that it has launched work on.
    pub(super) devices: Mutex<u128>,
    /// By iteration.
    pub(super) figures: Mutex<BTreeMap<u64, Tally>>,
}

/// The driver calls of one lane.
pub struct CallLog {
    pub inbox: Arc<Inbox>,
    pub(super) tail: Exchange<Tail>,
    /// The correlation ID of the call that is under way, or 0. Its record can come before it
    /// returns.
    pub in_call: AtomicU32,
    /// How many of its calls have been settled, and have their figures in the inbox.
    pub(super) settled: AtomicU64,
}

#[derive(Default)]
pub(super) struct Tail {
    pub appended: u64,
    pub calls: Vec<Call>,
    pub stays: Vec<Stay>,
    pub turned_away: TurnedAway,
    pub author: Option<Arc<Author>>,
}

/// A driver call that has returned.
#[derive(Clone, Copy)]
pub struct Call {
    pub function: &'static Function,
    pub correlation: u32,
    /// The node of the spans that were open. It is absent if the profiler is switched off.
    pub node: Option<NodeId>,
    /// The node of the innermost span. Under recursion it is above `node`.
    pub innermost: NodeId,
    /// The node of the innermost span that was open at the lane's previous launch too.
    pub holder: NodeId,
    /// Its start and end. The clock is read at the start only if the call may wait or is on a
    /// timeline.
    pub ticks: [u64; 2],
    /// Its end on CUPTI's clock, which the records use.
    pub returned: u64,
    pub is_drawn: bool,
    /// How many stays come with it. `CallLog::append` fills in this field and the next two.
    pub stays: u32,
    pub iteration: u64,
    pub iteration_began: u64,
}

/// The ticks between which a span was open. The second is `u64::MAX` if it still is.
#[derive(Clone, Copy)]
pub struct Stay {
    pub node: NodeId,
    pub ticks: [u64; 2],
}

/// The launches that found no room in a log, and the correlation ID of the latest.
#[derive(Default)]
pub struct TurnedAway {
    /// By iteration and node.
    pub counts: QuickMap<(u64, NodeId), u64>,
    pub latest: u32,
}

/// The calls that a profiler's logs had at some moment, and that were not settled then.
#[derive(Clone, Default)]
pub struct Awaited(Vec<(Arc<CallLog>, u64)>);

impl Inbox {
    pub fn new(info: Arc<ProfilerInfo>) -> Self {
        let (iteration, began, first_counted, logs, devices, figures) = Default::default();
        Self { info, iteration, began, first_counted, logs, devices, figures }
    }

    pub fn begin_epoch(&self, epoch: &Epoch) {
        self.iteration.store(epoch.period.iteration, Relaxed);
        self.began.store(epoch.iteration_began, Relaxed);
    }

    pub fn iteration(&self) -> u64 {
        self.iteration.load(Relaxed)
    }

    pub fn add_log(self: &Arc<Self>) -> Arc<CallLog> {
        let (tail, (in_call, settled)) = (Exchange::new(Box::default()), Default::default());
        let log = Arc::new(CallLog { inbox: Arc::clone(self), tail, in_call, settled });
        push_weak(&mut lock(&self.logs), &log);
        lock(&NEW_LOGS).push(Arc::clone(&log));
        log
    }

    /// The calls so far that are not settled. Any later call belongs to the iteration that is open
    /// now, or to a later one.
    pub fn awaited(&self) -> Awaited {
        let with_count = |log: Arc<CallLog>| {
            let appended = log.tail.lock().appended;
            (log.settled.load(Acquire) < appended).then_some((log, appended))
        };
        Awaited(lock(&self.logs).iter().filter_map(Weak::upgrade).filter_map(with_count).collect())
    }

    pub fn take_figures(&self) -> BTreeMap<u64, Tally> {
        mem::take(&mut lock(&self.figures))
    }
}

impl CallLog {
    /// Each of the `stays` comes after those that lie inside it.
    #[inline(always)]
    pub fn append(
        &self,
        call: Call,
        stays: impl Iterator<Item = Stay>,
        author: Option<&Arc<Author>>,
    ) {
        let mut held = self.tail.lock();
        let tail = &mut *held;
        // Read under the lock. If an iteration is just ending, it then either awaits this call, or
        // the call belongs to the next one.
        let (iteration, iteration_began) = (self.inbox.iteration(), self.inbox.began.load(Relaxed));
        if tail.calls.len() >= MOST_UNTAKEN || tail.stays.len() >= 4 * MOST_UNTAKEN {
            return tail.turned_away.add(iteration, call.node, call.correlation);
        }
        let before = tail.stays.len();
        for stay in stays {
            fetch_ahead(&mut tail.stays);
            tail.stays.push(stay);
        }
        let stays = (tail.stays.len() - before) as u32;
        fetch_ahead(&mut tail.calls);
        push_in_place(&mut tail.calls, || Call { stays, iteration, iteration_began, ..call });
        tail.appended += 1;
        if let Some(author) = author {
            tail.author = Some(Arc::clone(author));
        }
        let is_asleep = IS_ASLEEP.load(Relaxed) && IS_ASLEEP.swap(false, Relaxed);
        let needs_the_tracker = is_asleep || tail.calls.len() == MOST_UNTAKEN / 16;
        drop(held);
        if needs_the_tracker {
            buffers::wake_reader();
        }
    }

    pub fn leave_call(&self) {
        self.in_call.store(0, Release);
    }
}

impl Call {
    /// A call at `node` about which nothing else is known.
    pub fn bare(function: &'static Function, correlation: u32, node: NodeId) -> Self {
        Self {
            function,
            correlation,
            node: Some(node),
            innermost: node,
            holder: node,
            ticks: [0; 2],
            returned: 0,
            is_drawn: false,
            stays: 0,
            iteration: 0,
            iteration_began: 0,
        }
    }
}

impl TurnedAway {
    #[cold]
    fn add(&mut self, iteration: u64, node: Option<NodeId>, correlation: u32) {
        self.latest = correlation;
        if let Some(node) = node {
            *self.counts.entry((iteration, node)).or_default() += 1;
        }
    }
}

impl Awaited {
    /// Whether all have been settled. Their figures are then in the inbox.
    pub fn is_over(&mut self) -> bool {
        self.0.retain(|(log, count)| log.settled.load(Acquire) < *count);
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inbox_forgets_the_logs_of_lanes_that_have_gone() {
        let inbox = Arc::new(Inbox::new(Arc::new(ProfilerInfo::new(None, Some(|| 0)))));
        for _ in 0..1_000 {
            let log = inbox.add_log();
            lock(&NEW_LOGS).retain(|new| !Arc::ptr_eq(new, &log));
        }
        assert!(lock(&inbox.logs).len() < 10);
    }
}
