//! The fast path: a span without options, on warm caches.
//!
//! Whatever is out of the ordinary is declined before anything has changed, and left to the general
//! path.

use super::Lane;
use super::edges::{EdgeKey, Rule, Target};
use super::sampler::Sampler;
use super::stack::Kind;
use super::token::{Token, Tokens};
use crate::recorder::control::Switches;
use crate::recorder::mailbox::cells::Lap;
use crate::recorder::mailbox::counter::Counter;
use crate::recorder::output::timeline::{Shape, Slice};
use crate::recorder::tree::NameId;
use crate::site::Site;

/// All that it takes to count calls of one site under the innermost span without timing them.
pub struct UntimedCalls<'a> {
    pub target: Target,
    pub to_pass_over: &'a mut u32,
    pub counter: &'a Counter,
}

impl Lane {
    /// Whether spans may be opened here while the switches stand like this.
    #[inline(always)]
    pub fn is_quick(&self, switches: Switches) -> bool {
        self.quick_under == switches
    }

    /// Opens a span that is always timed.
    #[inline(always)]
    pub fn try_enter(&mut self, site: &'static Site, tokens: &mut Tokens) -> Option<Token> {
        let key = EdgeKey::new(site, self.position(), NameId::NONE);
        let edge = self.edges.find(key).ok().filter(|edge| edge.rule == Rule::All)?;
        let (frame, push) = self.stack.next()?;
        let token = tokens.next();
        (frame.token, frame.kind, frame.target, frame.children) =
            (token, Kind::Timed, edge.target, 0);
        push();
        frame.start = self.clock.counter();
        Some(token)
    }

    /// The next calls of `site`, if they go untimed.
    #[inline(always)]
    pub fn untimed_calls(&mut self, site: &'static Site) -> Option<UntimedCalls<'_>> {
        let key = EdgeKey::new(site, self.position(), NameId::NONE);
        let edge = self.edges.find(key).ok()?;
        if !matches!(edge.rule, Rule::Sampled | Rule::None) || self.stack.is_full() {
            return None;
        }
        let target = edge.target;
        let Sampler { to_pass_over, untimed, .. } = self.samplers.get_mut(target.index as usize)?;
        (*to_pass_over > 0).then_some(UntimedCalls { target, to_pass_over, counter: untimed })
    }

    /// Closes the innermost span, if that is the plain and timed one of `token`. `TRACED` says
    /// whether a timeline is being written.
    #[inline(always)]
    pub fn try_exit<const TRACED: bool>(&mut self, token: Token) -> Option<()> {
        let ([parent, frame], pop) = self.stack.parent_and_top()?;
        if frame.token != token || frame.kind != Kind::Timed {
            return None;
        }
        let end = self.clock.counter();
        let length = self
            .clock
            .short_time_between(frame.start, end)
            .filter(|&length| length >= frame.children)?;
        pop();
        parent.children = parent.children.wrapping_add(length);
        let lap = Lap { account: frame.target.index, length, children: frame.children };
        if let Some(mut bank) = self.mailbox.bank.hold() {
            if TRACED && let Some(author) = &self.author {
                let (ticks, node) = ([frame.start, end], frame.target.children.node());
                bank.log.add(author, Slice { ticks, node, shape: Shape::Span, flow: 0 });
            }
            bank.cells.add(lap);
        }
        Some(())
    }

    /// Closes the innermost span, if that is the plain and untimed one of `token`.
    #[inline(always)]
    pub fn try_exit_untimed(&mut self, token: Token) -> Option<()> {
        let ([_, frame], pop) = self.stack.parent_and_top()?;
        if frame.token != token || frame.kind != Kind::Untimed {
            return None;
        }
        let sampler = self.samplers.get(frame.target.index as usize)?;
        pop();
        sampler.untimed.add_one();
        Some(())
    }
}
