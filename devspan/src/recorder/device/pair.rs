//! The two events of one span.

use std::prelude::rust_2024::*;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::anchor::Anchor;
use super::reason_for;
use crate::backend::Handle;
use crate::backend::queue::{Event, Mark};
use crate::error::Error;
use crate::summary::stats::Sample;
use crate::summary::untimed::Reason;

/// A span whose start event has been recorded.
pub struct OpenPair {
    pub stream: Handle,
    /// The second half of its [`order`](Self::order).
    thread: u64,
    pub start: Mark,
    /// The start of the nearest enclosing span on this stream,
    parent: Option<Mark>,
    /// and of the nearest one that has the same label too.
    outer_call: Option<Mark>,
    anchor: Option<Mark>,
    /// The anchor's time on the host's clock.
    pub anchor_tick: u64,
    /// The tick at which its start event began to be recorded.
    pub entered: u64,
    /// Its events are nodes of a graph that is being captured.
    pub is_in_graph: bool,
}

/// What recording a start gives. The fields are those of an [`OpenPair`].
pub struct Begun {
    pub start: Mark,
    pub anchor: Option<Anchor>,
    pub entered: u64,
    pub is_in_graph: bool,
}

/// A span with both events recorded. The other fields are those of an [`OpenPair`].
pub struct Pair {
    pub stream: Handle,
    thread: u64,
    pub start: Mark,
    pub end: Mark,
    parent: Option<Mark>,
    outer_call: Option<Mark>,
    pub anchor: Option<Mark>,
}

impl OpenPair {
    #[inline(always)]
    pub fn new(
        stream: Handle,
        (_, thread): (u64, u64),
        begun: Begun,
        parent: Option<Mark>,
        outer_call: Option<Mark>,
    ) -> Self {
        let Begun { start, anchor, entered, is_in_graph } = begun;
        let anchor_tick = anchor.as_ref().map_or(0, |anchor| anchor.host_tick);
        let anchor = anchor.map(|anchor| anchor.mark);
        Self {
            stream,
            thread,
            start,
            parent,
            outer_call,
            anchor,
            anchor_tick,
            entered,
            is_in_graph,
        }
    }

    /// See [`Queue::order`](crate::backend::queue::Queue::order).
    pub fn order(&self) -> (u64, u64) {
        (self.stream.queue().id, self.thread)
    }

    /// How the span counts, now that its end has met `error`.
    #[cold]
    pub fn lose(&self, error: &Error) -> Reason {
        self.parent.iter().for_each(|parent| parent.miss_a_child());
        reason_for(self.stream.queue(), error)
    }
}

impl Pair {
    #[inline(always)]
    pub fn new(open: OpenPair, end: Mark) -> Self {
        let OpenPair { stream, thread, start, parent, outer_call, anchor, .. } = open;
        if let Some(parent) = &parent {
            parent.children_due.fetch_add(1, Relaxed);
        }
        Self { stream, thread, start, end, parent, outer_call, anchor }
    }

    pub fn order(&self) -> (u64, u64) {
        (self.stream.queue().id, self.thread)
    }

    /// Whether children that ended on other threads have yet to report.
    pub fn awaits_children(&self) -> bool {
        self.start.children_due.load(Acquire) > 0
    }

    /// Tells the enclosing spans of its `length`, and splits that with its children and recursive
    /// calls, which have done the same.
    #[inline]
    pub fn split(&self, length: Result<u64, Reason>) -> Result<Sample, Reason> {
        let Self { start, parent, outer_call, .. } = self;
        let take = |sum: &AtomicU64| if sum.load(Relaxed) == 0 { 0 } else { sum.swap(0, Relaxed) };
        let (children, repeats) = (take(&start.children), take(&start.repeats));
        // Of a span that failed, the parts that were measured still count.
        if let Some(parent) = parent {
            if length.is_err() {
                parent.miss_a_child();
            }
            parent.children.fetch_add(length.unwrap_or(children), Relaxed);
        }
        if let Some(outer) = outer_call {
            outer.repeats.fetch_add(length.unwrap_or(repeats), Relaxed);
        }
        length.map(|length| Sample {
            length,
            total: length.saturating_sub(repeats),
            self_time: length.saturating_sub(children),
        })
    }

    /// Moves the events that nothing else refers to into `free`, and returns their stream.
    #[inline(always)]
    pub fn recycle(self, free: &mut Vec<Mark>) -> Handle {
        let Self { stream, start, end, parent, outer_call, anchor, .. } = self;
        let mut release = |mark| Event::reclaim(mark).map(|mark| free.push(mark));
        release(start);
        release(end);
        if let Some(parent) = parent {
            parent.children_due.fetch_sub(1, AcqRel);
            release(parent);
        }
        outer_call.map(&mut release);
        anchor.map(release);
        stream
    }
}
