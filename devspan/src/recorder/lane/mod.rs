//! One thread's recorder for one profiler. `quick` is its fast path, and this is the general one.

mod call;
pub mod edges;
mod ending;
mod names;
mod quick;
mod routes;
mod sampler;
mod slot;
mod stack;
mod token;
mod trace;

use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::clock::Clock;
use super::control::{self, Switches};
use super::device::Tracks;
use super::mailbox::Mailbox;
use super::mailbox::bank::Account;
use super::nvtx;
use super::output::timeline::{Author, Shape};
use super::session::Shared;
use crate::backend::cuda::ambient;
use crate::backend::current::Scope;
use crate::summary::stats::Sample;
use crate::sys::hash::QuickMap;
use crate::sys::process;
pub use call::Call;
use call::OpenCall;
use edges::{Edges, Position, Target};
pub use ending::Ending;
use names::Names;
pub use quick::UntimedCalls;
use sampler::Sampler;
use slot::Slot;
use stack::{Frame, Kind, Stack};
pub use token::{Token, Tokens};

#[repr(C, align(128))] // What every span touches comes first, and shares no cache line.
pub struct Lane {
    /// The switches under which the fast path may be taken, if any.
    quick_under: Switches,
    stack: Stack,
    edges: Edges,
    mailbox: Arc<Mailbox>,
    pub clock: Clock,
    samplers: Vec<Sampler>,
    /// Present while a timeline is being written.
    author: Option<Arc<Author>>,

    pub shared: Arc<Shared>,
    /// The switches that it has caught up with.
    switches: Switches,
    filter_version: u64,
    slots: Vec<Slot>,
    slot_ids: QuickMap<Account, u32>,
    names: Names,
    /// What the frames of kind `Call` need besides.
    calls: Vec<OpenCall>,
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
            quick_under: Switches::NEVER,
            stack: Stack::new(),
            edges: Edges::new(),
            mailbox: shared.add_mailbox(),
            clock: shared.clock,
            samplers: Vec::new(),
            author: None,
            shared,
            switches: Switches::NEVER,
            filter_version: 0,
            slots: Vec::new(),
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
    #[inline(always)]
    pub fn position(&mut self) -> Position {
        self.stack.top().target.children
    }

    /// Closes a span of any kind, wherever it is on the stack. False if it is not on this lane.
    pub fn exit(&mut self, token: Token) -> bool {
        let end = self.clock.now();
        let Some((frame, sample)) = self.pop(token, end) else { return false };
        match frame.kind {
            Kind::Timed | Kind::Watched => {
                self.count(
                    frame.target.index,
                    sample,
                    frame.kind == Kind::Watched && frame.is_recursive,
                );
                self.trace_popped(frame, end, Shape::Span);
            }
            Kind::Untimed => self.samplers[frame.target.index as usize].untimed.add_one(),
            Kind::Call => self.exit_call(frame, sample, end),
            Kind::Visit => self.visited_streams.retain(|&(own, _)| own != token),
        }
        true
    }

    /// Opens a plain span that is not timed.
    #[inline]
    pub fn push_untimed(&mut self, token: Token, target: Target) {
        self.stack.push(token, Kind::Untimed, target);
    }

    /// Makes `position` the parent of the spans that follow, and keeps `stream`, until `token` exits.
    pub fn visit(&mut self, token: Token, position: Position, stream: Option<Scope>) {
        self.visited_streams.extend(stream.map(|stream| (token, stream)));
        self.stack.push(token, Kind::Visit, Target { index: 0, children: position });
    }

    pub fn is_idle(&self) -> bool {
        self.stack.is_empty() && self.tracks.capture.is_none()
    }

    /// Catches up with the settings, and says whether the profiler is switched on.
    #[inline]
    fn refresh(&mut self) -> bool {
        let (switches, is_on) = (Switches::read(), self.shared.is_on());
        if self.switches != switches {
            self.catch_up(switches, is_on);
        }
        is_on
    }

    #[cold]
    fn catch_up(&mut self, switches: Switches, is_on: bool) {
        let filter_version = control::filter_version();
        if std::mem::replace(&mut self.filter_version, filter_version) != filter_version {
            self.edges = Edges::new();
        }
        self.refresh_author();
        let needs_more = nvtx::is_attached() || ambient::is_set() || process::thread_is_ending();
        let is_quick = is_on && self.clock.is_counter() && !needs_more;
        self.switches = switches;
        self.quick_under = if is_quick { switches } else { Switches::NEVER };
    }

    /// Sends the next span down the general path, which calls `refresh`.
    pub fn forget_settings(&mut self) {
        (self.switches, self.quick_under) = (Switches::NEVER, Switches::NEVER);
    }

    /// Opens a frame. The clock is read last, so that a span is not charged for its own set-up.
    #[inline(always)]
    fn push(&mut self, token: Token, kind: Kind, target: Target, is_recursive: bool) -> u64 {
        let slot = target.index;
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
        let frame = self.stack.push(token, kind, target);
        (frame.claimed_before, frame.is_recursive) = (state.claimed, is_recursive);
        frame.start = self.clock.now();
        frame.start
    }

    /// Closes a frame at tick `end`, and splits its time with its children and recursive calls.
    #[inline(always)]
    fn pop(&mut self, token: Token, end: u64) -> Option<(Frame, Sample)> {
        let (frame, parent) = self.stack.remove(token)?;
        let length = match frame.kind {
            Kind::Visit => frame.children,
            _ if frame.target.children.is_untimed() => 0,
            _ => self.clock.between(frame.start, end),
        };
        parent.children = parent.children.wrapping_add(length);
        let mut sample =
            Sample { length, total: length, self_time: length.saturating_sub(frame.children) };
        if matches!(frame.kind, Kind::Watched | Kind::Call) {
            let slot = &mut self.slots[frame.target.index as usize];
            sample.total = length.saturating_sub(slot.claimed.wrapping_sub(frame.claimed_before));
            slot.claimed = slot.claimed.wrapping_add(sample.total);
            slot.watching -= 1;
        }
        Some((frame, sample))
    }

    fn count(&mut self, slot: u32, sample: Sample, is_recursive: bool) {
        self.mailbox.bank.write(|bank| {
            bank.add(slot, sample);
            if is_recursive {
                bank.extras(slot).recursive += 1;
            }
        });
    }
}
