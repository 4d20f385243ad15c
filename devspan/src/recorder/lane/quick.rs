//! The fast path: a span without options, on warm caches.
//!
//! Whatever is out of the ordinary is declined before anything has changed, and left to the general
//! path.

use super::Lane;
use super::edges::{Edge, EdgeKey, Rule};
use super::stack::{Frame, Kind, Token, Tokens};
use crate::recorder::control::Switches;
use crate::recorder::mailbox::cells::Lap;
use crate::recorder::output::timeline::{Shape, Slice};
use crate::recorder::tree::NameId;
use crate::site::Site;

impl Lane {
    /// Whether spans may be opened here while the switches stand like this.
    #[inline(always)]
    pub fn is_quick(&self, switches: Switches) -> bool {
        self.quick_under == switches
    }

    /// Opens a span that is always timed.
    #[inline(always)]
    pub fn try_enter(&mut self, site: &'static Site, tokens: &mut Tokens) -> Option<Token> {
        let clock = self.clock;
        let frame = self.try_push(site, tokens, Kind::Timed, |edge| edge.rule == Rule::All)?;
        frame.children = 0;
        frame.start = clock.counter();
        Some(frame.token)
    }

    /// Opens a span that sampling leaves untimed.
    #[inline(always)]
    pub fn try_enter_untimed(&mut self, site: &'static Site, tokens: &mut Tokens) -> Option<Token> {
        self.try_push(site, tokens, Kind::Untimed, Edge::pass_over).map(|frame| frame.token)
    }

    #[inline(always)]
    fn try_push(
        &mut self,
        site: &'static Site,
        tokens: &mut Tokens,
        kind: Kind,
        is_of_kind: impl FnOnce(&mut Edge) -> bool,
    ) -> Option<&mut Frame> {
        let key = EdgeKey::new(site, self.position(), NameId::NONE);
        let edge = self.edges.find(key).ok()?;
        let (frame, push) = self.stack.next()?;
        if !is_of_kind(edge) {
            return None;
        }
        (frame.token, frame.kind, frame.target) = (tokens.next(), kind, edge.target);
        push();
        Some(frame)
    }

    /// Closes the innermost span, if that is the plain and timed one of `token`. `TRACED` says
    /// whether a timeline is expected to want it.
    #[inline(always)]
    pub fn try_exit<const TRACED: bool>(&mut self, token: Token) -> Option<()> {
        let ([parent, frame], pop) = self.stack.parent_and_top()?;
        if frame.token != token || frame.kind != Kind::Timed || self.author.is_some() != TRACED {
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
