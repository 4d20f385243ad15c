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
    len: usize,
    newly_added: u64,
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn extend(&mut self, iteration: u64, spans: impl Iterator<Item = Pending>) {
        for span in spans {
            self.queues.entry(span.order()).or_default().push_back((iteration, span));
            self.len += 1;
            self.newly_added += 1;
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
            for _ in 0..most {
                let Some((iteration, span)) = queue.front() else { break };
                if patience == Patience::ForChildren && span.awaits_children() {
                    break;
                }
                let Some(outcome) = span.poll() else { break };
                span.trace(*iteration, &outcome);
                report(*iteration, outcome);
                queue.pop_front().into_iter().for_each(|(_, span)| span.recycle());
                self.len -= 1;
            }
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
