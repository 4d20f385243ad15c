//! The fast path: a span without options, on warm caches.
//!
//! Nothing here calls a function or can panic. Whatever is out of the ordinary is declined before
//! anything has changed, and left to the general path.

use super::Lane;
use super::edges::{EdgeKey, Rule};
use super::stack::{Kind, Token};
use crate::recorder::control;
use crate::recorder::tree::NameId;
use crate::site::Site;

/// What came of trying to close a span quickly.
pub enum Exit {
    Done,
    /// It is off the stack, but the bank needs a new cell or page: call `count_popped`.
    Uncounted {
        length: u64,
    },
    /// It is off the stack, and a timeline wants it: call `count_and_trace_popped`.
    Traced {
        length: u64,
        end: u64,
    },
    Declined,
}

impl Lane {
    /// Opens a span. With `UNTIMED`, one that sampling leaves untimed.
    #[inline(always)]
    pub fn try_enter<const UNTIMED: bool>(
        &mut self,
        site: &'static Site,
        token: Token,
    ) -> Option<()> {
        if self.quick_under != control::version() {
            return None;
        }
        let ([parent, frame], push) = self.stack.top_and_next()?;
        let edge = self.edges.find(EdgeKey {
            site: site.address(),
            from: parent.position,
            name: NameId::NONE,
        })?;
        frame.slot = edge.slot;
        if UNTIMED && edge.rule == Rule::Sampled {
            self.slots.get_mut(edge.slot as usize)?.sampler.pass_over()?;
            (frame.kind, frame.position) = (Kind::PassedOver, edge.to.untimed());
        } else if UNTIMED && edge.rule == Rule::None {
            (frame.kind, frame.position) = (Kind::Untimed, edge.to);
        } else if !UNTIMED && edge.rule == Rule::All {
            (frame.kind, frame.position, frame.children) = (Kind::Timed, edge.to, 0);
        } else {
            return None;
        }
        frame.token = token;
        push();
        if !UNTIMED {
            frame.start = self.clock.counter();
        }
        Some(())
    }

    /// Closes the innermost span, if that is the plain one of `token`.
    #[inline(always)]
    pub fn try_exit(&mut self, token: Token) -> Exit {
        let Some(([parent, frame], pop)) = self.stack.parent_and_top() else {
            return Exit::Declined;
        };
        if frame.token != token {
            return Exit::Declined;
        }
        if frame.kind != Kind::Timed {
            let counter =
                self.slots.get(frame.slot as usize).and_then(|slot| slot.counter.as_ref());
            let counted = counter.and_then(|counter| counter.add_one(frame.kind as usize));
            return counted.map(|()| pop()).map_or(Exit::Declined, |()| Exit::Done);
        }
        let end = self.clock.counter();
        let Some(length) = self
            .clock
            .short_time_between(frame.start, end)
            .filter(|&length| length >= frame.children)
        else {
            return Exit::Declined;
        };
        pop();
        parent.children = parent.children.wrapping_add(length);
        if self.author.is_some() {
            return Exit::Traced { length, end };
        }
        match self.mailbox.bank.write(|bank| bank.try_add(frame.slot, length, frame.children)) {
            Some(None) => Exit::Uncounted { length },
            _ => Exit::Done,
        }
    }
}
