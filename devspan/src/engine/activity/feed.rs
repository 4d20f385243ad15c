//! A *feed* holds what the tracker has taken from one lane's call log and not yet settled: the
//! calls, their stays, and the records that have come for them. A call's *index* is its place among
//! all calls of that lane.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::time::Instant;

use super::call_log::{Call, CallLog, Inbox, Stay, TurnedAway};
use crate::backend::cupti::{Purpose, Record, Work};
use crate::engine::model::NodeId;
use crate::engine::output::Author;

pub struct Feed {
    pub log: Arc<CallLog>,
    /// A copy of `log.inbox`. Reading that for each record would take its cache line from the
    /// launching thread.
    pub inbox: Arc<Inbox>,
    pub author: Option<Arc<Author>>,
    pub calls: VecDeque<Pending>,
    /// The index of the first of `calls`, and since when that has been the first.
    pub first: u64,
    pub stuck_since: Instant,
    pub stays: VecDeque<Stay>,
    /// How many `stays` have been taken from the front.
    first_stay: u64,
    /// Each with the index of its call.
    pub records: Vec<(u64, Record)>,
    /// A bit for each device that it has had records of.
    pub devices: u128,
    /// Oldest first.
    marks: VecDeque<Mark>,
    /// The lane's waits since its latest launch.
    wait: Option<Wait>,
    /// Whether some work of that launch has no times.
    has_lost_work: bool,
    /// An emptied vector, for the log to go on with.
    spare: Vec<Call>,
}

/// The calls below the index `until` are settled once CUPTI's buffers below the number `buffer` are
/// back.
struct Mark {
    buffer: u64,
    until: u64,
}

/// A driver call that is not settled.
pub struct Pending {
    pub call: Call,
    /// The index of its first stay.
    first_stay: u64,
    pub has_record: bool,
    pub has_waited: bool,
    /// Whether some of its work has no times.
    pub lacks_work: bool,
    /// The waits since the launch before.
    pub after: Option<Wait>,
    /// Whether work without a record may have run just before its own, and would be taken for a
    /// gap.
    pub has_false_gaps: bool,
    /// Whether its earliest record has been counted.
    pub has_begun: bool,
    /// The ID of its arrow on the timeline, or 0.
    pub flow: u64,
}

/// Some waits in a row: the node of the latest, and the nanoseconds of all.
#[derive(Clone, Copy)]
pub struct Wait {
    pub node: NodeId,
    pub nanos: u64,
}

impl Feed {
    pub fn new(log: Arc<CallLog>) -> Self {
        Self {
            inbox: Arc::clone(&log.inbox),
            log,
            author: None,
            calls: VecDeque::new(),
            first: 0,
            stuck_since: Instant::now(),
            stays: VecDeque::new(),
            first_stay: 0,
            records: Vec::new(),
            devices: 0,
            marks: VecDeque::new(),
            wait: None,
            has_lost_work: false,
            spare: Vec::new(),
        }
    }

    /// Takes the log's new calls. Gives those that found no room there.
    pub fn take_calls(&mut self) -> TurnedAway {
        let mut next_stay = self.first_stay + self.stays.len() as u64;
        let mut tail = self.log.tail.lock();
        mem::swap(&mut self.spare, &mut tail.calls);
        self.stays.extend(tail.stays.drain(..));
        let (author, turned_away) = (tail.author.take(), mem::take(&mut tail.turned_away));
        drop(tail);
        self.author = author.or(self.author.take());
        if self.calls.is_empty() {
            self.stuck_since = Instant::now();
        }
        self.calls.extend(self.spare.drain(..).map(|call| {
            let first_stay = next_stay;
            next_stay += u64::from(call.stays);
            Pending {
                call,
                first_stay,
                has_record: false,
                has_waited: call.function.always_waits,
                lacks_work: false,
                after: None,
                has_false_gaps: false,
                has_begun: false,
                flow: 0,
            }
        }));
        turned_away
    }

    /// How many of its first calls have all their records. CUPTI's buffers below the number
    /// `returned` are back, and all calls so far have their records in buffers below the number
    /// `next`.
    pub fn count_settled(&mut self, returned: u64, next: u64) -> usize {
        let end = self.first + self.calls.len() as u64;
        match self.marks.back_mut() {
            Some(latest) if latest.buffer == next => latest.until = end,
            latest if latest.as_ref().map_or(self.first, |it| it.until) == end => {}
            _ => self.marks.push_back(Mark { buffer: next, until: end }),
        }
        let passed = self.marks.partition_point(|mark| mark.buffer <= returned);
        let until = self.marks.drain(..passed).next_back().map_or(0, |mark| mark.until);
        until.saturating_sub(self.first) as usize
    }

    /// How many calls after the first `settled` need not wait for a buffer, because they can have
    /// only one record and that has come.
    pub fn count_answered(&self, settled: usize) -> usize {
        let is_answered = |pending: &&Pending| match pending.call.function {
            it if it.purpose == Purpose::Replay || it.name.ends_with("BatchAsync") => false,
            it => pending.has_record || !it.purpose.queues_work(),
        };
        self.calls.range(settled..).take_while(is_answered).count()
    }

    pub fn add_record(&mut self, index: u64, record: Record) {
        let pending = &mut self.calls[(index - self.first) as usize];
        if pending.call.correlation == record.correlation {
            pending.has_record = true;
            pending.lacks_work |= !record.has_times();
            if let Work::Copy { is_pageable, is_pinned, .. } = record.work {
                pending.has_waited |= match pending.call.function.purpose {
                    Purpose::Copy => is_pageable || is_pinned,
                    purpose => is_pageable && purpose == Purpose::AsyncCopy,
                };
            }
        }
        self.devices |= 1 << (record.device % u128::BITS);
        self.records.push((index, record));
    }

    /// Notes in call `at` the waits and the lost work since the launch before it, and gives its own
    /// wait. Calls must come in order.
    pub fn pass(&mut self, at: usize) -> Option<Wait> {
        let Pending { call, after, has_waited, lacks_work, has_false_gaps, .. } =
            &mut self.calls[at];
        if call.function.purpose.queues_work() {
            *after = self.wait.take();
            *has_false_gaps |= mem::replace(&mut self.has_lost_work, *lacks_work);
        }
        let node = call.node.filter(|_| *has_waited)?;
        let nanos = self.inbox.info.clock.between(call.ticks[0], call.ticks[1]);
        self.wait = Some(Wait { node, nanos: nanos + self.wait.map_or(0, |wait| wait.nanos) });
        Some(Wait { node, nanos })
    }

    pub fn stays_before(&self, pending: &Pending) -> impl Iterator<Item = &Stay> + Clone {
        let first = (pending.first_stay - self.first_stay) as usize;
        self.stays.range(first..first + pending.call.stays as usize)
    }

    /// Forgets its first `count` calls, whose figures are in the inbox.
    pub fn retire(&mut self, count: usize) {
        let stays: usize = self.calls.drain(..count).map(|it| it.call.stays as usize).sum();
        self.stays.drain(..stays);
        (self.first, self.first_stay) = (self.first + count as u64, self.first_stay + stays as u64);
        if count > 0 {
            self.stuck_since = Instant::now();
        }
        self.log.settled.store(self.first, Release);
    }
}
