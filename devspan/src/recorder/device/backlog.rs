//! One lane's pending spans, in the order in which they will finish.

use std::collections::VecDeque;
use std::prelude::rust_2024::*;

use super::pending::{Outcome, Patience, Pending};
use crate::backend::Handle;
use crate::backend::queue::Mark;
use crate::sys::hash::QuickMap;

#[derive(Default)]
pub struct Backlog {
    /// A queue per stream, so that a slow stream does not hold up the others. Each span has its
    /// iteration beside it.
    queues: QuickMap<(u64, u64), VecDeque<(u64, Pending)>>,
    /// Events on their way back to a pool, which is then locked once for many.
    free: Vec<Mark>,
    len: usize,
    newly_added: u64,
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Empties `spans`.
    pub fn append(&mut self, iteration: u64, spans: &mut Vec<Pending>) {
        self.len += spans.len();
        self.newly_added += spans.len() as u64;
        let mut spans = spans.drain(..);
        while let Some(order) = spans.as_slice().first().map(Pending::order) {
            let run = spans.as_slice().iter().take_while(|span| span.order() == order).count();
            let run = spans.by_ref().take(run).map(|span| (iteration, span));
            self.queues.entry(order).or_default().extend(run);
        }
    }

    /// How many spans were added since the last call.
    pub fn take_newly_added(&mut self) -> u64 {
        std::mem::take(&mut self.newly_added)
    }

    /// Reports and removes up to `most` finished spans of each stream. It never waits.
    pub fn settle(
        &mut self,
        most: usize,
        patience: Patience,
        mut report: impl FnMut(u64, Outcome),
    ) {
        let is_crowded = self.queues.len() > 16;
        self.queues.retain(|_, queue| {
            let mut stream = None;
            for _ in 0..most {
                let Some((iteration, span)) = queue.front() else { break };
                if patience == Patience::ForChildren && span.awaits_children() {
                    break;
                }
                let Some(outcome) = span.poll() else { break };
                span.trace(*iteration, &outcome);
                report(*iteration, outcome);
                stream =
                    queue.pop_front().and_then(|(_, span)| span.recycle(&mut self.free)).or(stream);
                self.len -= 1;
            }
            stream.inspect(|stream| stream.queue().refill(self.free.drain(..)));
            // An empty queue keeps its memory for the next spans, unless streams come and go.
            !(is_crowded && queue.is_empty())
        });
    }

    /// Whether a stream is held up by a span whose children have not reported.
    pub fn awaits_children(&self) -> bool {
        self.queues.values().filter_map(VecDeque::front).any(|(_, span)| span.awaits_children())
    }

    /// Each stream's last event of `iteration`, or its last event of all.
    pub fn last_events(&self, iteration: Option<u64>) -> impl Iterator<Item = (Handle, Mark)> {
        self.queues.values().filter_map(move |queue| {
            let wanted =
                |(own, _): &&(u64, Pending)| iteration.is_none_or(|iteration| iteration == *own);
            Some(queue.iter().rfind(wanted)?.1.end())
        })
    }
}
