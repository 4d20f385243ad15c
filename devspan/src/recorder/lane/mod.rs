//! One thread's recorder for one profiler. `quick` is its fast path, and this is the general one.

mod call;
pub mod edges;
mod names;
mod quick;
mod routes;
mod slot;
mod stack;
mod trace;

use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::clock::Clock;
use super::control;
use super::device::Tracks;
use super::mailbox::Mailbox;
use super::nvtx;
use super::output::timeline::{Author, Shape};
use super::session::Shared;
use super::tree::Place;
use crate::backend::cuda::ambient;
use crate::backend::current::Scope;
use crate::summary::stats::Sample;
use crate::sys::hash::QuickMap;
use crate::sys::process;
pub use call::{Call, Ending, OpenCall};
use edges::{Edge, Edges, Position, Rule};
use names::Names;
pub use quick::Exit;
use slot::Slot;
pub use stack::Token;
use stack::{Frame, Kind, Stack};

#[repr(C, align(128))] // What every span touches comes first, and shares no cache line.
pub struct Lane {
    /// The version of the settings under which the fast path may be taken, or 0 while it may not.
    quick_under: u64,
    stack: Stack,
    edges: Edges,
    mailbox: Arc<Mailbox>,
    pub clock: Clock,
    slots: Vec<Slot>,
    /// Present while a timeline is being written.
    author: Option<Arc<Author>>,

    pub shared: Arc<Shared>,
    version: u64,
    filter_version: u64,
    slot_ids: QuickMap<(Place, bool), u32>,
    names: Names,
    /// What the frames of kind `Call` need besides.
    calls: Vec<(Token, OpenCall)>,
    visited_streams: Vec<(Token, Scope)>,
    pub tracks: Tracks,
    device_spans: u64,
    /// The tick at which it last looked for finished events because time had passed.
    looked_at: u64,
    /// The timed futures that began during the innermost poll, less those that ended.
    pub futures_begun: i64,
}

impl Lane {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            quick_under: 0,
            stack: Stack::new(),
            edges: Edges::new(),
            mailbox: shared.add_mailbox(),
            clock: shared.clock,
            slots: Vec::new(),
            author: None,
            shared,
            version: 0,
            filter_version: 0,
            slot_ids: QuickMap::default(),
            names: Names::default(),
            calls: Vec::new(),
            visited_streams: Vec::new(),
            tracks: Tracks::default(),
            device_spans: 0,
            looked_at: 0,
            futures_begun: 0,
        }
    }

    /// Where the next span's parent is.
    pub fn position(&mut self) -> Position {
        self.stack.top().position
    }

    /// Closes a span of any kind, wherever it is on the stack. False if it is not on this lane.
    pub fn exit(&mut self, token: Token) -> bool {
        let end = self.clock.now();
        let Some((frame, sample)) = self.pop(token, end) else { return false };
        match frame.kind {
            Kind::Timed | Kind::Watched => {
                self.count(frame.slot, sample, frame.kind == Kind::Watched && frame.is_recursive);
                self.trace_popped(&frame, end, Shape::Span);
            }
            Kind::PassedOver | Kind::Untimed => {
                let counter = self.slots[frame.slot as usize].counter.as_ref();
                counter.and_then(|counter| counter.add_one(frame.kind as usize));
            }
            Kind::Call => self.exit_call(&frame, sample, end),
            Kind::Visit => self.visited_streams.retain(|&(own, _)| own != token),
        }
        true
    }

    /// Completes [`Exit::Uncounted`].
    pub fn count_popped(&mut self, length: u64) {
        let &Frame { slot, children, .. } = self.stack.popped();
        self.count(slot, Sample { length, total: length, self_time: length - children }, false);
    }

    /// Makes `position` the parent of the spans that follow, and keeps `stream`, until `token` exits.
    pub fn visit(&mut self, token: Token, position: Position, stream: Option<Scope>) {
        self.visited_streams.extend(stream.map(|stream| (token, stream)));
        self.stack.push(token, Kind::Visit, 0, position);
    }

    pub fn is_idle(&self) -> bool {
        self.stack.is_empty() && self.tracks.capture.is_none()
    }

    /// Catches up with the settings, and says whether the profiler is switched on.
    fn refresh(&mut self) -> bool {
        let version = control::version();
        let is_on = self.shared.is_on();
        if self.version != version {
            let filter_version = control::filter_version();
            if std::mem::replace(&mut self.filter_version, filter_version) != filter_version {
                self.edges = Edges::new();
            }
            self.refresh_author();
            let needs_more =
                nvtx::is_attached() || ambient::is_set() || process::thread_is_ending();
            let is_quick = is_on && self.clock.is_counter() && !needs_more;
            (self.version, self.quick_under) = (version, if is_quick { version } else { 0 });
        }
        is_on
    }

    /// Sends the next span down the general path, which calls `refresh`.
    pub fn forget_settings(&mut self) {
        (self.version, self.quick_under) = (0, 0);
    }

    /// Whether to time this call, and the position of its children.
    fn choose(&mut self, edge: &Edge) -> Option<(Kind, Position)> {
        match edge.rule {
            Rule::Filtered => None,
            Rule::None => Some((Kind::Untimed, edge.to)),
            Rule::Sampled if !self.slots[edge.slot as usize].sampler.picks() => {
                Some((Kind::PassedOver, edge.to.untimed()))
            }
            Rule::All | Rule::Recursive | Rule::Sampled => Some((Kind::Timed, edge.to)),
        }
    }

    /// Opens a frame. The clock is read last, so that a span is not charged for its own set-up.
    fn push(
        &mut self,
        token: Token,
        kind: Kind,
        slot: u32,
        to: Position,
        is_recursive: bool,
    ) -> u64 {
        let state = &mut self.slots[slot as usize];
        let kind = if kind == Kind::Timed && is_recursive { Kind::Watched } else { kind };
        // The outermost call took the fast path, since it could not know of the recursion.
        if is_recursive
            && state.watching == 0
            && let Some(outer) = self.stack.innermost_timed(slot)
        {
            (outer.kind, outer.claimed_before) = (Kind::Watched, state.claimed);
            outer.is_recursive = false;
            state.watching += 1;
        }
        state.watching += u32::from(matches!(kind, Kind::Watched | Kind::Call));
        let frame = self.stack.push(token, kind, slot, to);
        (frame.claimed_before, frame.is_recursive) = (state.claimed, is_recursive);
        frame.start = self.clock.now();
        frame.start
    }

    /// Closes a frame at tick `end`, and splits its time with its children and recursive calls.
    fn pop(&mut self, token: Token, end: u64) -> Option<(Frame, Sample)> {
        let (frame, parent) = self.stack.remove(token)?;
        let length = match frame.kind {
            Kind::Visit => frame.children,
            _ if frame.position.is_untimed() => 0,
            _ => self.clock.between(frame.start, end),
        };
        parent.children = parent.children.wrapping_add(length);
        let mut sample =
            Sample { length, total: length, self_time: length.saturating_sub(frame.children) };
        if matches!(frame.kind, Kind::Watched | Kind::Call) {
            let slot = &mut self.slots[frame.slot as usize];
            sample.total = length.saturating_sub(slot.claimed.wrapping_sub(frame.claimed_before));
            slot.claimed = slot.claimed.wrapping_add(sample.total);
            slot.watching -= 1;
        }
        Some((frame, sample))
    }

    fn count(&mut self, slot: u32, sample: Sample, is_recursive: bool) {
        let account = &self.slots[slot as usize].account;
        self.mailbox.bank.write(|bank| {
            bank.add(account, sample);
            if is_recursive {
                bank.extras(account).recursive += 1;
            }
        });
    }
}
