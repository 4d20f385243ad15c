//! A span that has ended on the host and waits for its device time.

use std::prelude::rust_2024::*;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::pair::Pair;
use super::reason_for;
use super::replay::Replay;
use crate::backend::Handle;
use crate::backend::erased::Reading;
use crate::backend::queue::Mark;
use crate::recorder::output::timeline::{self, Execution, Launch, Placement};
use crate::recorder::tally::Tally;
use crate::recorder::tree::Place;
use crate::summary::measures::add_work;
use crate::summary::stats::{Sample, Stats};
use crate::summary::untimed::Reason;

pub struct Pending {
    place: Place,
    work: [u64; 3],
    source: Source,
    /// Present if it is to go on the timeline.
    launch: Option<Box<Launch>>,
}

enum Source {
    /// With the nanoseconds from the pair's anchor to the host entering and leaving the span.
    Pair(Pair, [u64; 2]),
    /// One of the spans inside a graph.
    Replay(Arc<Replay>, usize),
}

/// Whether a finished span waits for children that sit in another lane's backlog.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    ForChildren,
    None,
}

/// What became of a pending span.
pub struct Outcome {
    place: Place,
    work: [u64; 3],
    time: Result<Sample, Reason>,
    synchronised: bool,
    misses_a_child: bool,
    /// The nanoseconds from the anchor to the device's start, the host's start and the host's end.
    timeline: Option<[u64; 3]>,
}

impl Pending {
    /// The host was `inside` the span between these nanoseconds after its anchor.
    #[inline(always)]
    pub fn of_pair(
        place: Place,
        work: [u64; 3],
        launch: Option<Box<Launch>>,
        pair: Pair,
        inside: [u64; 2],
    ) -> Self {
        Self { place, work, launch, source: Source::Pair(pair, inside) }
    }

    pub fn of_replay(
        place: Place,
        work: [u64; 3],
        launch: Option<Box<Launch>>,
        replay: Arc<Replay>,
        index: usize,
    ) -> Self {
        Self { place, work, launch, source: Source::Replay(replay, index) }
    }

    /// Spans with the same value finish in the order in which they ended.
    pub fn order(&self) -> (u64, u64) {
        match &self.source {
            Source::Pair(pair, _) => pair.order(),
            Source::Replay(replay, _) => replay.order,
        }
    }

    /// The event to wait for.
    pub fn end(&self) -> (Handle, Mark) {
        match &self.source {
            Source::Pair(pair, _) => (pair.stream.clone(), Arc::clone(&pair.end)),
            Source::Replay(replay, _) => (replay.stream.clone(), Arc::clone(&replay.after)),
        }
    }

    pub fn awaits_children(&self) -> bool {
        matches!(&self.source, Source::Pair(pair, _) if pair.awaits_children())
    }

    /// The outcome, if the device has finished or failed. It never waits.
    #[inline(always)]
    pub fn poll(&self) -> Option<Outcome> {
        let Self { place, work, .. } = *self;
        let outcome = |time| Outcome {
            place,
            work,
            time,
            synchronised: false,
            misses_a_child: false,
            timeline: None,
        };
        let (pair, [entered, left]) = match &self.source {
            Source::Pair(pair, host) => (pair, *host),
            Source::Replay(replay, index) => return replay.poll(*index).map(outcome),
        };
        let queue = pair.stream.queue();
        let (length, began) = match queue.read(pair.anchor.as_ref(), &pair.start, &pair.end) {
            Ok(None) => return None,
            Ok(Some(Reading { length, began })) => (Ok(length), began),
            Err(error) => (Err(reason_for(queue, &error)), None),
        };
        let time = pair.split(length);
        Some(Outcome {
            synchronised: queue.quirks.synchronises,
            misses_a_child: pair.start.misses_a_child.load(Ordering::Relaxed),
            timeline: began.map(|began| [began, entered, left]),
            ..outcome(time)
        })
    }

    /// Puts the span on the timeline, if there is one and the device gave a time.
    #[inline]
    pub fn trace(&self, iteration: u64, outcome: &Outcome) {
        if let (Some(launch), Ok(sample)) = (&self.launch, outcome.time) {
            let lag = outcome.timeline.map(|[began, entered, _]| began.wrapping_sub(entered));
            self.trace_execution(iteration, launch, sample.length, lag);
        }
    }

    fn trace_execution(&self, iteration: u64, launch: &Launch, length: u64, lag: Option<u64>) {
        let (stream, placement) = match &self.source {
            Source::Pair(pair, _) => (&pair.stream, lag.map(|lag| Placement::Lag(lag as i64))),
            Source::Replay(replay, index) => {
                let Some(offset) = replay.offset_of(*index) else { return };
                (&replay.stream, Some(Placement::InGraph(offset)))
            }
        };
        let (stream, order) = (Arc::clone(stream.name()), self.order());
        let (launch, placement) = (Launch::clone(launch), placement.unwrap_or(Placement::Unknown));
        timeline::execution(iteration, Execution { launch, stream, order, placement, length });
    }

    /// See [`Pair::recycle`].
    #[inline(always)]
    pub fn recycle(self, free: &mut Vec<Mark>) -> Option<Handle> {
        match self.source {
            Source::Pair(pair, _) => Some(pair.recycle(free)),
            Source::Replay(..) => None,
        }
    }
}

impl Outcome {
    #[inline(always)]
    pub fn add_to(&self, tally: &mut Tally) {
        let details = &mut *tally.at(self.place).measures.details;
        let sample = match self.time {
            Ok(sample) => sample,
            Err(reason) => return details.lost[reason as usize] += 1,
        };
        Stats::add(&mut details.device, sample);
        details
            .device
            .iter_mut()
            .for_each(|device| device.0.self_is_estimate |= self.misses_a_child);
        add_work(&mut details.device_work, self.work);
        details.synchronised += u64::from(self.synchronised);
        if let Some([began, entered, left]) = self.timeline {
            let ended = began.saturating_add(sample.length);
            let (at_start, at_end) = (began.saturating_sub(entered), ended.saturating_sub(left));
            details.lag.add(left.saturating_sub(entered), sample.length, at_start, at_end);
        }
    }
}
