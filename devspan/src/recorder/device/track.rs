//! The recording side of device spans: one lane's state for each stream that it uses.

use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::anchor::Anchoring;
use super::pair::{OpenPair, Pair};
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
    by_queue: QuickMap<u64, Track>,
    /// Present while a `GraphSpans` collects this thread's spans.
    pub capture: Option<Capture>,
}

struct Track {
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
    /// Records the start of a span that the host entered at tick `now`.
    pub fn begin(&mut self, stream: Handle, clock: &Clock, now: u64) -> Result<OpenPair, Reason> {
        let queue = stream.queue();
        let track = track_of(&mut self.by_queue, queue);
        if queue.quirks.synchronises && !stream.spans_may_wait() {
            return Err(Reason::Skipped);
        }
        let order = queue.order();
        let took_time = track.anchoring.renew(queue, &mut track.spare, clock, now);
        let is_near = |last: &mut LastEnd| {
            !took_time && last.order == order && clock.between(last.tick, now) <= SHARE_WITHIN_NANOS
        };
        let start = match track.last_end.take_if(is_near) {
            Some(last) => (track.headroom(queue).check(queue, Boundary::Start))
                .and_then(|()| queue.refuse_capture())
                .map(|()| last.mark),
            None => track.record(queue, Boundary::Start),
        };
        let (start, is_in_graph) = match (start, &mut self.capture) {
            (Err(error), Some(capture))
                if error.kind() == ErrorKind::Capturing && capture.order == order =>
            {
                (capture.record(&stream, &mut track.spare), true)
            }
            (start, _) => (start, false),
        };
        let start = start.map_err(|error| reason_for(queue, &error))?;
        let anchor = track.anchoring.latest(clock, now);
        Ok(OpenPair { stream, order, start, is_in_graph, parent: None, outer_call: None, anchor })
    }

    /// Records the end of a span, and returns the tick at which that was done.
    pub fn end(&mut self, open: OpenPair, clock: &Clock) -> Result<(Pair, u64), Reason> {
        let queue = open.stream.queue();
        let track = track_of(&mut self.by_queue, queue);
        queue.expect_order(open.order).map_err(|error| reason_for(queue, &error))?;
        let end = match &mut self.capture {
            _ if !open.is_in_graph => track.record(queue, Boundary::End),
            Some(capture) if capture.holds(&open.start) && queue.refuse_capture().is_err() => {
                capture.record(&open.stream, &mut track.spare)
            }
            _ => return Err(Reason::Captured),
        };
        let end = match end {
            Ok(end) => end,
            Err(error) => {
                let reason = reason_for(queue, &error);
                open.parent.iter().for_each(|parent| parent.miss_a_child());
                track.spare.extend(Event::reclaim(open.start));
                return Err(reason);
            }
        };
        let tick = clock.now();
        if !open.is_in_graph {
            track.last_end = Some(LastEnd { mark: Arc::clone(&end), order: open.order, tick });
        }
        Ok((Pair::new(open, end), tick))
    }

    /// Records an event that belongs to no span.
    pub fn record(&mut self, queue: &Arc<Queue>, boundary: Boundary) -> Result<Mark, Reason> {
        let track = track_of(&mut self.by_queue, queue);
        track.record(queue, boundary).map_err(|error| reason_for(queue, &error))
    }
}

impl Track {
    fn record(&mut self, queue: &Queue, boundary: Boundary) -> Result<Mark, Error> {
        self.spare.extend(self.last_end.take().and_then(|last| Event::reclaim(last.mark)));
        self.headroom(queue).check(queue, boundary)?;
        let mark = queue.record_new(&mut self.spare, BATCH)?;
        self.headroom(queue).count(queue, &mark);
        Ok(mark)
    }

    fn headroom<'a>(&'a self, queue: &'a Queue) -> &'a Headroom {
        if queue.quirks.per_thread { &self.own_headroom } else { &queue.headroom }
    }
}

fn track_of<'a>(tracks: &'a mut QuickMap<u64, Track>, queue: &Arc<Queue>) -> &'a mut Track {
    if !tracks.contains_key(&queue.id) {
        ANY_TRACK.store(true, Relaxed);
        if tracks.len() == tracks.capacity() {
            tracks.retain(|_, track| track.queue.strong_count() > 0);
        }
    }
    tracks.entry(queue.id).or_insert_with(|| Track {
        queue: Arc::downgrade(queue),
        spare: Vec::new(),
        anchoring: Anchoring::default(),
        last_end: None,
        own_headroom: Headroom::default(),
    })
}
