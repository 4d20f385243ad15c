//! The two events of one span.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::anchor::Anchor;
use crate::backend::Handle;
use crate::backend::queue::Mark;
use crate::error::Error;
use crate::summary::stats::Sample;

/// A span whose start event has been recorded.
pub struct OpenPair {
    pub stream: Handle,
    /// See [`Queue::order`](crate::backend::queue::Queue::order).
    pub order: (u64, u64),
    pub start: Mark,
    /// Its events are nodes of a graph that is being captured.
    pub is_in_graph: bool,
    /// The start of the nearest enclosing span on this stream,
    pub parent: Option<Mark>,
    /// and of the nearest one that has the same label too.
    pub outer_call: Option<Mark>,
    pub anchor: Option<Anchor>,
}

/// A span with both events recorded.
pub struct Pair {
    pub open: OpenPair,
    pub end: Mark,
}

impl Pair {
    pub fn new(open: OpenPair, end: Mark) -> Self {
        if let Some(parent) = &open.parent {
            parent.children_due.fetch_add(1, Relaxed);
        }
        Self { open, end }
    }

    /// Whether children that ended on other threads have yet to report.
    pub fn awaits_children(&self) -> bool {
        self.open.start.children_due.load(Acquire) > 0
    }

    /// Reads the finished events, and tells the enclosing spans. Children are measured first.
    pub fn measure(&self) -> Result<Sample, Error> {
        let OpenPair { stream, start, parent, outer_call, .. } = &self.open;
        let (children, repeats) = (start.children.swap(0, Relaxed), start.repeats.swap(0, Relaxed));
        let length =
            stream.queue().elapsed(start, &self.end).map(|length| length.as_nanos() as u64);
        // Of a span that failed, the parts that were measured still count.
        if let Some(parent) = parent {
            if length.is_err() {
                parent.miss_a_child();
            }
            parent.children.fetch_add(*length.as_ref().unwrap_or(&children), Relaxed);
        }
        if let Some(outer) = outer_call {
            outer.repeats.fetch_add(*length.as_ref().unwrap_or(&repeats), Relaxed);
        }
        length.map(|length| Sample {
            length,
            total: length.saturating_sub(repeats),
            self_time: length.saturating_sub(children),
        })
    }

    /// Returns the events to their pool.
    pub fn recycle(self) {
        let OpenPair { stream, start, parent, outer_call, anchor, .. } = self.open;
        if let Some(parent) = &parent {
            parent.children_due.fetch_sub(1, AcqRel);
        }
        let others = [parent, outer_call, anchor.map(|anchor| anchor.mark)].into_iter().flatten();
        stream.queue().give_back([start, self.end].into_iter().chain(others));
    }
}
