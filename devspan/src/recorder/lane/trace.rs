//! A lane's share of the timeline. Without one, `author` is absent and all of this does nothing.

use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::Lane;
use super::stack::Frame;
use crate::recorder::output::timeline::{self, Author, Launch, Shape, Slice};
use crate::recorder::tree::NodeId;
use crate::summary::event::Record;
use crate::sys::{lock, process};

impl Lane {
    /// Follows the setting, and the lane's change of hands.
    pub(super) fn refresh_author(&mut self) {
        let own = self.author.take().filter(|author| author.thread == process::thread_number());
        let new = || Author::this_thread(&self.shared.source);
        self.author = timeline::is_on().then(|| own.unwrap_or_else(new));
    }

    /// Adds a plain span or a poll that has just left the stack.
    #[inline]
    pub(super) fn trace_popped(&mut self, frame: Frame, end: u64, shape: Shape) {
        if self.is_tracing() && !frame.target.children.is_untimed() {
            let node = self.slots[frame.target.index as usize].place.node;
            let shape = self.shape_of_popped(frame, shape);
            self.trace(Slice { ticks: [frame.start, end], node, shape, flow: 0 });
        }
    }

    /// `shape`, unless a span that began inside `frame` is still open.
    #[inline]
    pub(super) fn shape_of_popped(&mut self, frame: Frame, shape: Shape) -> Shape {
        if self.stack.top().token > frame.token { Shape::Overlapping } else { shape }
    }

    /// A lane that has only polled or ended other threads' futures has not seen the settings yet.
    #[inline]
    pub(super) fn is_tracing(&mut self) -> bool {
        timeline::is_on() && {
            self.refresh();
            self.author.is_some()
        }
    }

    pub(super) fn trace(&self, slice: Slice) {
        if let Some(author) = &self.author {
            self.mailbox.bank.write(|bank| bank.log.add(author, slice));
        }
    }

    /// What a pending span needs to find its place later. The fields are those of a [`Launch`].
    pub(super) fn launch(
        &self,
        node: NodeId,
        start: u64,
        ticks: [u64; 2],
        flow: u64,
    ) -> Box<Launch> {
        Box::new(Launch { source: Arc::clone(&self.shared.source), node, start, ticks, flow })
    }

    pub fn trace_record(&mut self, name: &str, record: Record) {
        if self.is_tracing()
            && let Some(author) = &self.author
        {
            let iteration = lock(&self.shared.roster).iteration;
            timeline::note(author, iteration, self.clock.now(), name, record);
        }
    }
}
