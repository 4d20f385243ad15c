//! The reading side of a stream's log.
//!
//! It takes entries into its *backlog*, learns how many of them the device has *reached*, and
//! *resolves* those into device times. It never waits for the device.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::batches::{Batches, TakeBatch};
use super::entry::{End, Entry, Kind, Replay, Stamp, reason_for};
use super::walk::{Outcome, Walk};
use crate::backend::{DeviceEvent, Handle, Occupancy, Queue};
use crate::engine::model::Period;
use crate::engine::output::{Content, Execution, Placement, ProfilerInfo, timeline};
use crate::summary::{Reason, Sample};

#[derive(Default)]
pub struct Resolver {
    /// Keeps the stream alive while there is a backlog.
    pub stream: Option<Handle>,
    pub backlog: VecDeque<Entry>,
    /// The ID of the backlog's first entry.
    pub first: u64,
    /// How many of the backlog's entries the device has reached.
    pub reached: usize,
    /// The queue's count of records when the device was last seen to have moved on.
    pub moved_at: u64,
    is_stuck: bool,
    /// The batches know of the entries below this ID.
    noted: u64,
    pub batches: Batches,
    walk: Walk,
}

/// The profiler, the queue and the thread that a log's entries belong to.
pub struct LogInfo {
    pub info: Arc<ProfilerInfo>,
    pub occupancy: Arc<Occupancy>,
    /// 0, unless it is a per-thread stream.
    pub thread: u64,
}

impl Resolver {
    /// Tells the batches of the unresolved entries that they do not know of yet, and hands them
    /// over.
    pub fn hand_over(&mut self, epoch: u64, take: &mut TakeBatch<'_>) {
        let known = self.noted.saturating_sub(self.first);
        for (entry, id) in self.backlog.range(known as usize..).zip(self.first + known..) {
            if let Some(period) = entry.period() {
                self.batches.of(period).until = id + 1;
            }
        }
        self.noted = self.first + self.backlog.len() as u64;
        self.batches.hand_over(epoch, self.first, take);
    }

    /// Learns how far the device has got. It asks about the newest entry first, and bisects if that
    /// has not finished.
    pub fn catch_up(&mut self, queue: &Queue, occupancy: &Occupancy) {
        let (before, mut low, mut high) = (self.reached, self.reached, self.backlog.len());
        let mut surely_reached = self.first;
        // A device that had not moved the last time is first asked whether it has now.
        let mut guesses = self.is_stuck.then_some(low).into_iter().chain(high.checked_sub(1));
        while low < high {
            let at = guesses.next().unwrap_or(low.midpoint(high));
            let (entry, id) = (&mut self.backlog[at], self.first + at as u64);
            if !is_reached(entry, queue) {
                high = at;
                continue;
            }
            low = at + 1;
            if entry.queued_event().is_some() {
                let follows = entry.stamp.follows;
                surely_reached = surely_reached.max(follows + u64::from(follows == id));
            }
        }
        // Entries that other threads recorded at the same time may be later on the stream.
        self.reached = before.max((surely_reached - self.first) as usize);
        while self.reached < low && is_reached(&mut self.backlog[self.reached], queue) {
            self.reached += 1;
        }
        let passed = self.backlog.range(before..self.reached).rev();
        let newest = passed.map(|entry| entry.stamp.number).find(|&number| number > 0);
        self.is_stuck = self.reached == before && before < self.backlog.len();
        if let Some(number) = newest {
            occupancy.reached.fetch_max(number, Relaxed);
            self.moved_at = occupancy.recorded.load(Relaxed);
        }
    }

    /// Resolves up to `most` finished entries.
    pub fn resolve(&mut self, most: usize, about: &LogInfo) {
        let Some(stream) = self.stream.take() else { return };
        let (queue, began) = (&**stream.queue(), about.info.clock.now());
        let count = queue.batch(|| {
            self.catch_up(queue, &about.occupancy);
            let mut count = self.reached.min(most);
            // A span's two entries take less work together.
            let last = self.backlog.get(count.wrapping_sub(1));
            count -= usize::from(last.is_some_and(|last| matches!(last.kind, Kind::Begin(_))));
            self.walk_over(count, queue, about);
            count
        });
        let resolved = self.backlog.make_contiguous()[..count].iter_mut();
        queue.give_back(resolved.filter_map(|entry| entry.stamp.event.take()));
        self.backlog.drain(..count);
        queue.give_back(self.walk.used.drain(..));
        (self.first, self.reached) = (self.first + count as u64, self.reached - count);
        self.batches.spent += about.info.clock.since(began);
        self.stream = (!self.backlog.is_empty()).then_some(stream);
    }

    fn walk_over(&mut self, count: usize, queue: &Queue, about: &LogInfo) {
        let (after_all, Self { backlog, walk, batches, .. }) = (self.first + count as u64, self);
        let mut entries = &backlog.make_contiguous()[..count];
        while let [Entry { stamp, kind: Kind::Replay(replay) }, rest @ ..] =
            walk.over(entries, after_all - entries.len() as u64, queue, |end, outcome| {
                batches.add(end, &outcome, queue, &about.info.clock);
                if end.flow != 0 {
                    draw(end, outcome, false, about);
                }
            })
        {
            entries = rest;
            walk_graph(replay, stamp, queue, |end, outcome| {
                draw(end, outcome, true, about);
                let covered = if walk.is_inside_a_span() { 0 } else { outcome.covered };
                let outcome = Outcome { after_anchor: None, covered, ..outcome };
                batches.add(end, &outcome, queue, &about.info.clock);
            });
            walk.used.push(replay.before.clone());
        }
    }

    /// The events to wait for until the entries of `iteration`, or all, can be resolved.
    pub fn awaited(&self, iteration: Option<u64>) -> Vec<DeviceEvent> {
        let is_meant = |period: Period| iteration.is_none_or(|it| it == period.iteration);
        let meant = self.backlog.iter().rposition(|entry| entry.period().is_some_and(is_meant));
        let needed = self.backlog.range(..meant.map_or(0, |last| last + 1));
        let newest = needed.clone().rfind(|entry| entry.queued_event().is_some());
        let covered = newest.map_or(0, |entry| entry.stamp.follows.saturating_sub(self.first));
        needed.skip(covered as usize).filter_map(Entry::queued_event).cloned().collect()
    }

    /// Whether it holds nothing that a later entry could refer to.
    pub fn is_idle(&self) -> bool {
        self.backlog.is_empty() && self.batches.all.is_empty() && !self.walk.is_inside_a_span()
    }
}

/// An event that the device fails to answer for has no time, and nothing waits for it.
fn is_reached(entry: &mut Entry, queue: &Queue) -> bool {
    let answer = entry.queued_event().map_or(Ok(true), |event| queue.device.is_finished(event));
    if let Err(error) = &answer {
        reason_for(queue, error);
        entry.stamp.event = None;
    }
    answer.unwrap_or(true)
}

/// Reports the spans of a graph, in the replay that ended at `after`.
#[cold]
fn walk_graph(
    replay: &Replay,
    after: &Stamp,
    queue: &Queue,
    mut report: impl FnMut(&End, Outcome),
) {
    let Replay { capture, before, launched, period, .. } = replay;
    // If the launch failed, or the graph was launched again behind devspan's back, its events lie
    // outside these two, and one of the times is negative.
    let check = |after: DeviceEvent| {
        let ends = capture.entries.first().into_iter().chain(capture.entries.last());
        for event in ends.filter_map(Entry::queued_event) {
            let times = queue
                .device
                .elapsed(before, event)
                .and_then(|_| queue.device.elapsed(event, &after));
            times.map_err(|error| reason_for(queue, &error))?;
        }
        Ok(())
    };
    let is_read = match replay.is_overtaken.load(Relaxed) {
        true => Err(Reason::Dropped),
        false => after.event.clone().ok_or(Reason::Failed).and_then(check),
    };
    let stamp = Stamp::uncounted(Some(before.clone()), 0);
    let mut entries = vec![Entry { stamp, kind: Kind::Anchor(*launched) }];
    entries.extend(capture.entries.iter().cloned());
    if is_read.is_err() {
        for entry in &mut entries {
            entry.stamp.event = None;
        }
    }
    Walk::default().over(&entries, capture.first, queue, |end, outcome| {
        let ([entered, started, left], time) = ([*launched; 3], is_read.and(outcome.time));
        report(
            &End { period: *period, entered, started, left, ..*end },
            Outcome { time, ..outcome },
        );
    });
}

#[cold]
fn draw(
    end: &End,
    outcome: Outcome,
    is_in_graph: bool,
    &LogInfo { ref info, thread, .. }: &LogInfo,
) {
    let Ok(Sample { length, .. }) = outcome.time else { return };
    let placement = match (outcome.after_anchor, outcome.lags(end, &info.clock)) {
        (Some(began), _) if is_in_graph => Placement::InGraph(began.nanos),
        (_, lags) => lags.map_or(Placement::Unknown, |[lag, _]| Placement::Lag(lag)),
    };
    let (End { place, started, flow, .. }, recorded) = (*end, [end.entered, end.left]);
    let execution = Execution { place, thread, started, recorded, flow, placement, length };
    timeline::send(info, end.period.iteration, Content::Execution(execution));
}
