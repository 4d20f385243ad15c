//! The *tracker* pairs records with calls, and learns when a call has all of its records.
//!
//! An *orphan* is a record of no known call, such as work that the driver does of its own accord. A
//! call is *written off* if it is settled without the record that it should have.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use super::accounts::Accounts;
use super::call_log::{Call, Inbox, NEW_LOGS};
use super::feed::Feed;
use crate::backend::cupti::{Function, Purpose, Record, Work, buffers};
use crate::engine::model::NodeId;
use crate::engine::output::{Content, DriverCall, GpuWork, TIMELINE, timeline};
use crate::sys::{QuickMap, lock};

/// Past this many unsettled calls and records, the buffers that are out are no longer waited for.
const MOST_UNSETTLED: usize = 1 << 19;
/// A lane's calls wait this long for the records of other lanes on the same device. Without those,
/// another lane's work would be taken for a gap.
const LONGEST_FOR_OTHERS: Duration = Duration::from_millis(100);
/// A correlation ID at most this far below another is taken to be the earlier. They wrap.
const EARLIER: u32 = 1 << 28;

#[derive(Default)]
pub struct Tracker {
    feeds: Vec<Feed>,
    /// By correlation ID: the log of each unsettled launch, and its index there.
    launches: QuickMap<u32, (usize, u64)>,
    /// The records that came before their call had returned.
    records: Vec<Record>,
    /// The ID of the latest call that was written off. Its record, or an earlier one's, may yet
    /// come.
    written_off: Option<u32>,
    /// How many records were dropped and are not counted as lost yet.
    dropped: u64,
    /// Their calls were made before CUPTI borrowed the buffer with this number.
    dropped_before: u64,
    /// The launches that a log turned away, and whose records have not been seen. They count as lost
    /// already, so those records must not count again if they are dropped.
    turned_away: u64,
    /// Whether this round has met work without times.
    has_lost_work: bool,
    accounts: Accounts,
    batch: Vec<Settled>,
}

/// A record, with its feed and its call's place there.
struct Settled {
    feed: u32,
    call: u32,
    record: Record,
}

/// What CUPTI reports.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reports {
    All,
    CallsOnly,
    Nothing,
}

/// Which calls are settled whether or not they have their records.
#[derive(Clone, Copy)]
pub enum GiveUp<'a> {
    None,
    Of(&'a Inbox),
    All,
}

impl Tracker {
    pub fn is_idle(&self) -> bool {
        self.records.is_empty() && self.feeds.iter().all(|feed| feed.calls.is_empty())
    }

    /// To be called when records were not kept for a while. A new subscription has new IDs too.
    pub fn start_again(&mut self, is_new_subscription: bool) {
        self.accounts.forget_the_latest_work();
        self.turned_away = 0;
        self.written_off = self.written_off.filter(|_| !is_new_subscription);
    }

    /// Takes what has come, and settles what it can. CUPTI has `dropped` this many more records.
    pub fn advance(&mut self, dropped: u64, reports: Reports, give_up: GiveUp<'_>) {
        // In this order, each record's call is either under way or among those taken.
        let (state, also_dropped) = buffers::take(&mut self.records);
        self.feeds.extend(mem::take(&mut *lock(&NEW_LOGS)).into_iter().map(Feed::new));
        let may_return = self.feeds.iter().filter(|_| reports != Reports::Nothing);
        let under_way: Vec<_> = may_return.map(|it| it.log.in_call.load(Acquire)).collect();
        self.take_calls();
        for record in mem::take(&mut self.records) {
            match self.launches.get(&record.correlation) {
                Some(&(feed, index)) => self.feeds[feed].add_record(index, record),
                None if record.correlation != 0 && under_way.contains(&record.correlation) => {
                    self.records.push(record)
                }
                None => self.add_orphan(record),
            }
        }
        let next_buffer = buffers::state().next;
        if dropped + also_dropped > 0 {
            self.dropped += dropped + also_dropped;
            self.dropped_before = next_buffer;
        }
        let held = self.feeds.iter().map(|it| it.calls.len() + it.records.len() + it.stays.len());
        if held.sum::<usize>() > MOST_UNSETTLED {
            buffers::abandon_all();
        }

        let (mut counts, shared) = (Vec::with_capacity(self.feeds.len()), self.shared_devices());
        let is_doubtful = state.has_stragglers || reports == Reports::CallsOnly || self.dropped > 0;
        for at in 0..self.feeds.len() {
            let feed = &mut self.feeds[at];
            let mut settled = feed.count_settled(state.returned, next_buffer);
            // A call that has its record need not wait for the buffers that are out. Those may hold
            // another thread's work, which may itself be waiting for this thread.
            let has_company = feed.devices & shared != 0;
            if !has_company || feed.stuck_since.elapsed() > LONGEST_FOR_OTHERS {
                let answered = settled..settled + feed.count_answered(settled);
                for pending in feed.calls.range_mut(answered.clone()) {
                    pending.has_false_gaps = has_company;
                }
                settled = answered.end;
            }
            let count = match give_up {
                GiveUp::Of(inbox) if std::ptr::eq(inbox, &*feed.inbox) => feed.calls.len(),
                GiveUp::All => feed.calls.len(),
                _ => settled,
            };
            self.count_calls(at, count, if is_doubtful { 0 } else { settled });
            counts.push(count);
        }
        if self.dropped > 0 && state.returned >= self.dropped_before {
            self.count_other_drops(&counts);
        }
        self.count_records();
        if mem::take(&mut self.has_lost_work) {
            self.accounts.forget_the_latest_work();
        }
        self.accounts.deliver();
        for (feed, count) in self.feeds.iter_mut().zip(counts) {
            feed.retire(count);
        }
        self.forget_ended_lanes();
    }

    /// A bit for each device on which several lanes may have work that is not settled.
    fn shared_devices(&self) -> u128 {
        let busy = self.feeds.iter().filter(|feed| !feed.calls.is_empty());
        let devices = busy.map(|feed| if feed.devices == 0 { u128::MAX } else { feed.devices });
        let (mut seen, mut shared) = (0, 0);
        for own in devices {
            shared |= seen & own;
            seen |= own;
        }
        shared
    }

    fn take_calls(&mut self) {
        for (at, feed) in self.feeds.iter_mut().enumerate() {
            let (known, turned_away) = (feed.calls.len(), feed.take_calls());
            for ((iteration, node), count) in turned_away.counts {
                self.accounts.sheet(&feed.inbox, iteration).at(node).sums.lost += count;
                self.turned_away += count;
                self.has_lost_work = true;
            }
            write_off(&mut self.written_off, turned_away.latest);
            for (pending, index) in feed.calls.range_mut(known..).zip(feed.first + known as u64..) {
                let Call { correlation, function, .. } = pending.call;
                // The driver calls inside one call of the runtime share its ID, and so its records.
                if correlation != 0 && function.purpose.queues_work() {
                    let first = self.launches.entry(correlation).or_insert((at, index));
                    pending.has_record = *first != (at, index);
                }
            }
        }
    }

    /// Attaches a record of no known call to the nearest call, which decides its profiler and
    /// iteration.
    #[cold]
    fn add_orphan(&mut self, mut record: Record) {
        if self.written_off.is_some_and(|id| id.wrapping_sub(record.correlation) < EARLIER) {
            self.turned_away = self.turned_away.saturating_sub(1);
            return;
        }
        if record.graph_node != 0 {
            // Its replay has been settled without it.
            (record.start, record.end) = (0, 0);
        }
        let Some(feed) = self.feeds.iter_mut().max_by_key(|feed| (feed.calls.len(), feed.first))
        else {
            return;
        };
        if feed.calls.is_empty() {
            // There is no call to go with, so it gets one that does nothing.
            let node = lock(&feed.inbox.info.tree).outside();
            let call = Call::bare(Function::placeholder(), !record.correlation, node);
            feed.log.append(call, std::iter::empty(), None);
            self.take_calls();
            return self.add_orphan(record);
        }
        let is_before = |id: u32| record.correlation.wrapping_sub(id) < EARLIER;
        let at = feed.calls.partition_point(|it| is_before(it.call.correlation)).saturating_sub(1);
        feed.add_record(feed.first + at as u64, record);
    }

    /// Counts the waits and the losses of the first `count` calls of a feed, and puts their records
    /// into the batch. Any of them may lack records, but for the first `whole`.
    fn count_calls(&mut self, feed_at: usize, count: usize, whole: usize) {
        let feed = &mut self.feeds[feed_at];
        for at in 0..count {
            let pending = &mut feed.calls[at];
            let Call { function, correlation, node, iteration, ticks, is_drawn, .. } = pending.call;
            let (purpose, is_doubtful) = (function.purpose, at >= whole);
            let (is_lost, is_unsure) = match purpose {
                Purpose::Wait | Purpose::Capture => (false, false),
                Purpose::Kernel => (!pending.has_record, false),
                Purpose::Replay => {
                    (!pending.has_record && is_doubtful, !pending.has_record || is_doubtful)
                }
                // One of no bytes has no record.
                Purpose::Fill | Purpose::Copy | Purpose::AsyncCopy => {
                    (!pending.has_record && is_doubtful, false)
                }
            };
            if purpose.queues_work() {
                self.launches.remove(&correlation);
            }
            if is_lost || is_unsure {
                write_off(&mut self.written_off, correlation);
                pending.lacks_work = true;
            }
            self.has_lost_work |= pending.lacks_work;
            let (wait, is_captured) = (feed.pass(at), purpose == Purpose::Capture);
            let Some(node) = node else { continue };
            if is_lost || is_unsure || is_captured || wait.is_some() {
                let own = self.accounts.sheet(&feed.inbox, iteration).at(node);
                own.sums.lost += u64::from(is_lost);
                own.sums.doubts += u64::from(is_unsure);
                own.sums.captured += u64::from(is_captured);
                self.dropped = self.dropped.saturating_sub(is_lost.into());
                if let Some(wait) = wait {
                    own.sums.wait_calls += 1;
                    own.add_wait(&function.name, wait.nanos);
                }
            }
            if let Some(author) = feed.author.as_ref().filter(|_| is_drawn).cloned() {
                let pending = &mut feed.calls[at];
                pending.flow = if pending.has_record { timeline::new_id() } else { 0 };
                let call = DriverCall {
                    author,
                    name: Arc::clone(&function.name),
                    ticks,
                    flow: pending.flow,
                };
                timeline::send(&feed.inbox.info, iteration, Content::DriverCall(call));
            }
        }
        let (first, until) = (feed.first, feed.first + count as u64);
        let settled = feed.records.extract_if(.., |&mut (index, _)| count > 0 && index < until);
        self.batch.extend(settled.map(|(index, record)| Settled {
            feed: feed_at as u32,
            call: (index - first) as u32,
            record,
        }));
    }

    /// Counts the dropped records that no call is missing. They were inside replays, or were
    /// orphans.
    #[cold]
    fn count_other_drops(&mut self, counts: &[usize]) {
        self.has_lost_work = true;
        let counted = self.dropped.min(self.turned_away);
        (self.dropped, self.turned_away) = (self.dropped - counted, self.turned_away - counted);
        let calls =
            self.feeds.iter().zip(counts).flat_map(|(feed, &count)| {
                feed.calls.range(..count).map(move |it| (feed, it.call))
            });
        let is_replay = |call: &Call| call.function.purpose == Purpose::Replay;
        let (feed, iteration, node) = match calls.max_by_key(|(_, call)| is_replay(call)) {
            Some((feed, call)) => (feed, call.iteration, call.node.filter(|_| is_replay(&call))),
            None => {
                let Some(feed) = self.feeds.iter().max_by_key(|feed| feed.first) else { return };
                (feed, feed.inbox.iteration(), None)
            }
        };
        let sheet = self.accounts.sheet(&feed.inbox, iteration);
        sheet.at(node.unwrap_or(NodeId::ROOT)).sums.lost += mem::take(&mut self.dropped);
    }

    fn count_records(&mut self) {
        self.batch.sort_unstable_by_key(|settled| settled.record.start);
        for Settled { feed, call: at, record } in self.batch.drain(..) {
            let (feed_at, feed) = (feed as usize, &self.feeds[feed as usize]);
            let pending = &feed.calls[at as usize];
            let node = self.accounts.add(&record, pending, feed, &self.feeds);
            let Call { ticks, returned, is_drawn, iteration, correlation, .. } = pending.call;
            let is_first = !pending.has_begun && correlation == record.correlation;
            if let Some(node) = node.filter(|_| is_drawn && TIMELINE.is_open()) {
                let (name, bytes) = match record.work {
                    Work::Kernel(name) => (Arc::clone(&name.text), 0),
                    Work::Copy { is_pageable: true, bytes, .. } => {
                        ("copy (pageable)".into(), bytes)
                    }
                    Work::Copy { bytes, .. } => ("copy".into(), bytes),
                    Work::Fill => ("fill".into(), 0),
                };
                let work = GpuWork {
                    name,
                    node,
                    bytes,
                    device: record.device,
                    stream: record.stream,
                    call: ticks,
                    lag: record.start.wrapping_sub(returned) as i64,
                    length: record.end - record.start,
                    flow: if is_first { pending.flow } else { 0 },
                };
                timeline::send(&feed.inbox.info, iteration, Content::GpuWork(work));
            }
            self.feeds[feed_at].calls[at as usize].has_begun |= is_first && node.is_some();
        }
    }

    fn forget_ended_lanes(&mut self) {
        let has_ended = |feed: &Feed| {
            Arc::strong_count(&feed.log) == 1 && feed.log.tail.lock().appended == feed.first
        };
        while let Some(at) = self.feeds.iter().position(has_ended) {
            self.feeds.swap_remove(at);
            for (feed, _) in self.launches.values_mut() {
                if *feed == self.feeds.len() {
                    *feed = at;
                }
            }
        }
    }
}

fn write_off(latest: &mut Option<u32>, correlation: u32) {
    if correlation != 0 && latest.is_none_or(|id| id.wrapping_sub(correlation) >= EARLIER) {
        *latest = Some(correlation);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::output::ProfilerInfo;

    #[test]
    fn a_launch_that_is_turned_away_is_lost_once_though_its_record_is_dropped_too() {
        let inbox = Arc::new(Inbox::new(Arc::new(ProfilerInfo::new(None, Some(|| 0)))));
        let (log, mut tracker) = (inbox.add_log(), Tracker::default());
        lock(&NEW_LOGS).retain(|new| !Arc::ptr_eq(new, &log));
        tracker.feeds.push(Feed::new(Arc::clone(&log)));
        for id in 1..=100_000 {
            log.append(Call::bare(Function::placeholder(), id, NodeId::ROOT), [].into_iter(), None);
        }
        tracker.take_calls();
        let turned_away = 100_000 - tracker.feeds[0].calls.len() as u64;
        assert!(turned_away > 0);

        tracker.dropped = turned_away + 7;
        tracker.count_other_drops(&[0]);
        assert_eq!(tracker.accounts.sheet(&inbox, 0).at(NodeId::ROOT).sums.lost, turned_away + 7);
    }
}
