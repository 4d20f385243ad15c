//! Spans inside a graph. Their events are nodes of it, so each replay overwrites the last one's.

use std::prelude::rust_2024::*;
use std::sync::{Arc, Mutex, OnceLock};

use super::pair::Pair;
use super::reason_for;
use crate::backend::Handle;
use crate::backend::queue::Mark;
use crate::error::Error;
use crate::recorder::output::timeline;
use crate::recorder::tree::Place;
use crate::summary::stats::Sample;
use crate::summary::untimed::Reason;
use crate::sys::lock;

/// The spans of one graph, in the order in which they ended.
pub struct Capture {
    /// Only spans on this stream get nodes. On a side branch, a node after its join would leave the
    /// branch unjoined and fail the capture.
    pub order: (u64, u64),
    pub spans: Vec<(Place, [u64; 3], Pair)>,
    /// Every event in the graph, even of a span that did not end inside it. While it is held here,
    /// it cannot return to the pool.
    pub events: Vec<Mark>,
}

/// One launch of a graph.
pub struct Replay {
    pub stream: Handle,
    pub order: (u64, u64),
    /// Ordinary events around the launch. The graph's own may still show an earlier replay.
    before: Mark,
    pub after: Mark,
    capture: Arc<Capture>,
    times: Mutex<Times>,
    /// For the timeline: the nanoseconds from `before` to the start of each span.
    offsets: OnceLock<Vec<Option<u64>>>,
}

enum Times {
    Unread,
    Read(Vec<Result<Sample, Reason>>),
    Lost(Reason),
}

impl Capture {
    pub fn new(stream: &Handle) -> Self {
        Self { order: stream.queue().order(), spans: Vec::new(), events: Vec::new() }
    }

    pub fn holds(&self, mark: &Mark) -> bool {
        self.events.iter().rev().any(|own| Arc::ptr_eq(own, mark))
    }

    pub fn record(&mut self, stream: &Handle, spare: &mut Vec<Mark>) -> Result<Mark, Error> {
        let mark = stream.queue().take(spare)?;
        stream.queue().record_in_graph(&mark)?;
        self.events.push(Arc::clone(&mark));
        Ok(mark)
    }
}

impl Replay {
    pub fn new(stream: Handle, capture: Arc<Capture>, before: Mark, after: Mark) -> Self {
        let order = stream.queue().order();
        let (times, offsets) = (Mutex::new(Times::Unread), OnceLock::new());
        Self { stream, order, before, after, capture, times, offsets }
    }

    /// The time of span `index`, if the replay has finished or is lost.
    pub fn poll(&self, index: usize) -> Option<Result<Sample, Reason>> {
        let mut times = lock(&self.times);
        self.read(&mut times);
        match &*times {
            Times::Unread => None,
            Times::Read(times) => Some(times[index]),
            Times::Lost(reason) => Some(Err(*reason)),
        }
    }

    pub fn offset_of(&self, index: usize) -> Option<u64> {
        self.offsets.get()?[index]
    }

    /// Frees the graph's events for the next replay: their times are read now or never.
    pub fn close(&self) {
        let mut times = lock(&self.times);
        self.read(&mut times);
        if matches!(*times, Times::Unread) {
            *times = Times::Lost(Reason::Dropped);
        }
    }

    fn read(&self, times: &mut Times) {
        if !matches!(times, Times::Unread) {
            return;
        }
        let queue = self.stream.queue();
        let lost = |error: Error| reason_for(queue, &error);
        let spans = &self.capture.spans;
        let read_all = || {
            let length = |pair: &Pair| {
                queue.elapsed(&pair.start, &pair.end).map(|length| length.as_nanos() as u64)
            };
            let read =
                spans.iter().map(|(_, _, pair)| pair.split(length(pair).map_err(lost))).collect();
            // If the launch failed, or the graph was launched again behind devspan's back, its
            // events lie outside these two, and one of the times is negative.
            for (_, _, pair) in spans.first().into_iter().chain(spans.last()) {
                queue.elapsed(&self.before, &pair.start)?;
                queue.elapsed(&pair.start, &self.after)?;
            }
            if timeline::is_on() {
                let offsets = spans.iter().map(|(_, _, pair)| {
                    Some(queue.elapsed(&self.before, &pair.start).ok()?.as_nanos() as u64)
                });
                self.offsets.get_or_init(|| offsets.collect());
            }
            Ok(Times::Read(read))
        };
        match queue.is_finished(&self.after) {
            Ok(false) => {}
            finished => {
                *times = finished
                    .and_then(|_| read_all())
                    .unwrap_or_else(|error| Times::Lost(lost(error)))
            }
        }
    }
}
