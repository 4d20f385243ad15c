//! The recording side of device spans: one lane's state for each stream that it uses.

use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::anchor::{Anchor, Anchoring};
use super::pair::{Begun, OpenPair};
use super::reason_for;
use super::replay::Capture;
use crate::backend::Handle;
use crate::backend::headroom::{Boundary, Headroom};
use crate::backend::queue::{Event, Mark, Queue};
use crate::error::{Error, ErrorKind};
use crate::recorder::clock::Clock;
use crate::summary::untimed::Reason;
use crate::sys::hash::QuickMap;

/// No launch fits into this gap, so a span that starts so soon after another has ended can take
/// that one's end event as its start.
const SHARE_WITHIN_NANOS: u64 = 1_000;
/// Events are fetched from the stream's pool this many at a time.
const BATCH: usize = 16;

static ANY_TRACK: AtomicBool = AtomicBool::new(false);

pub fn any_span_had_a_stream() -> bool {
    ANY_TRACK.load(Relaxed)
}

#[derive(Default)]
pub struct Tracks {
    all: Vec<Track>,
    by_queue: QuickMap<u64, usize>,
    /// The index of the track that was used last.
    latest: usize,
    /// Present while a `GraphSpans` collects this thread's spans.
    pub capture: Option<Capture>,
}

struct Track {
    queue_id: u64,
    queue: Weak<Queue>,
    spare: Vec<Mark>,
    anchoring: Anchoring,
    last_end: Option<LastEnd>,
    /// Used if the queue is another one on each thread.
    own_headroom: Headroom,
}

struct LastEnd {
    mark: Mark,
    order: (u64, u64),
    /// When its record returned.
    tick: u64,
}

impl Tracks {
    /// Records the start of a span.
    #[inline(always)]
    pub fn begin(
        &mut self,
        stream: &Handle,
        order: (u64, u64),
        clock: &Clock,
    ) -> Result<Begun, Reason> {
        let (queue, now) = (stream.queue(), clock.now());
        let at = self.find(queue);
        let track = &mut self.all[at];
        if queue.quirks.synchronises && !stream.spans_may_wait() {
            return Err(Reason::Skipped);
        }
        let anchor =
            track.anchoring.fresh(clock, now).or_else(|| track.renew_anchor(queue, clock, now));
        let (start, is_in_graph) = match track.start(queue, order, clock, now) {
            Ok(start) => (start, false),
            Err(error) => (self.start_in_graph(at, stream, error)?, true),
        };
        Ok(Begun { start, anchor, entered: now, is_in_graph })
    }

    /// Records a start that met `error` in the graph that is being captured, if that is the cause.
    #[cold]
    fn start_in_graph(&mut self, at: usize, stream: &Handle, error: Error) -> Result<Mark, Reason> {
        let queue = stream.queue();
        let start = match &mut self.capture {
            Some(capture)
                if error.kind() == ErrorKind::Capturing && capture.order == queue.order() =>
            {
                capture.record(stream, &mut self.all[at].spare)
            }
            _ => Err(error),
        };
        start.map_err(|error| reason_for(queue, &error))
    }

    /// Records the end of a span, and returns the tick at which that was done.
    #[inline(always)]
    pub fn end(&mut self, open: &OpenPair, clock: &Clock) -> Result<(Mark, u64), Reason> {
        let queue = open.stream.queue();
        let at = self.find(queue);
        queue.expect_order(open.order()).map_err(|error| reason_for(queue, &error))?;
        if open.is_in_graph {
            return Ok((self.end_in_graph(at, open)?, clock.now()));
        }
        let track = &mut self.all[at];
        let end = track.record(queue, Boundary::End).map_err(|error| open.lose(&error))?;
        let tick = clock.now();
        track.last_end = Some(LastEnd { mark: Arc::clone(&end), order: open.order(), tick });
        Ok((end, tick))
    }

    #[cold]
    fn end_in_graph(&mut self, at: usize, open: &OpenPair) -> Result<Mark, Reason> {
        match &mut self.capture {
            Some(capture)
                if capture.holds(&open.start) && open.stream.queue().refuse_capture().is_err() =>
            {
                let spare = &mut self.all[at].spare;
                capture.record(&open.stream, spare).map_err(|error| open.lose(&error))
            }
            _ => Err(Reason::Captured),
        }
    }

    /// Takes back the start event of a span whose end could not be recorded.
    #[cold]
    pub fn abandon(&mut self, open: OpenPair) {
        let at = self.find(open.stream.queue());
        self.all[at].spare.extend(Event::reclaim(open.start));
    }

    /// Records an event that belongs to no span.
    pub fn record(&mut self, queue: &Arc<Queue>, boundary: Boundary) -> Result<Mark, Reason> {
        let at = self.find(queue);
        self.all[at].record(queue, boundary).map_err(|error| reason_for(queue, &error))
    }

    /// The index of the track of `queue`, which becomes the `latest`.
    #[inline]
    fn find(&mut self, queue: &Arc<Queue>) -> usize {
        if self.all.get(self.latest).is_none_or(|track| track.queue_id != queue.id) {
            self.latest = self.by_queue.get(&queue.id).copied().unwrap_or_else(|| self.add(queue));
        }
        self.latest
    }

    #[cold]
    fn add(&mut self, queue: &Arc<Queue>) -> usize {
        ANY_TRACK.store(true, Relaxed);
        if self.all.len() == self.all.capacity() {
            self.all.retain(|track| track.queue.strong_count() > 0);
            self.all.reserve(self.all.len());
            self.by_queue = self.all.iter().map(|track| track.queue_id).zip(0..).collect();
        }
        self.by_queue.insert(queue.id, self.all.len());
        self.all.push(Track {
            queue_id: queue.id,
            queue: Arc::downgrade(queue),
            spare: Vec::new(),
            anchoring: Anchoring::default(),
            last_end: None,
            own_headroom: Headroom::default(),
        });
        self.all.len() - 1
    }
}

impl Track {
    /// The event at which a span starts: the end of the one before, or else a new one.
    #[inline(always)]
    fn start(
        &mut self,
        queue: &Queue,
        order: (u64, u64),
        clock: &Clock,
        now: u64,
    ) -> Result<Mark, Error> {
        let is_near = |last: &mut LastEnd| {
            last.order == order && clock.between(last.tick, now) <= SHARE_WITHIN_NANOS
        };
        let Some(last) = self.last_end.take_if(is_near) else {
            return self.record(queue, Boundary::Start);
        };
        self.headroom(queue).check(queue, Boundary::Start)?;
        queue.refuse_capture()?;
        Ok(last.mark)
    }

    #[inline(always)]
    fn record(&mut self, queue: &Queue, boundary: Boundary) -> Result<Mark, Error> {
        self.forget_last_end();
        self.headroom(queue).check(queue, boundary)?;
        let mark = queue.record_new(&mut self.spare, BATCH)?;
        self.headroom(queue).count(queue, &mark);
        Ok(mark)
    }

    #[inline(never)]
    fn renew_anchor(&mut self, queue: &Queue, clock: &Clock, now: u64) -> Option<Anchor> {
        // A try takes time, so the latest end is no longer near.
        if self.anchoring.renew(queue, &mut self.spare, clock, now) {
            self.forget_last_end();
        }
        self.anchoring.usable(clock, now)
    }

    #[inline]
    fn forget_last_end(&mut self) {
        if let Some(last) = self.last_end.take() {
            self.spare.extend(Event::reclaim(last.mark));
        }
    }

    fn headroom<'a>(&'a self, queue: &'a Queue) -> &'a Headroom {
        if queue.quirks.per_thread { &self.own_headroom } else { &queue.headroom }
    }
}
