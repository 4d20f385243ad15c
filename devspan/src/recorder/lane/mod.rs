//! One thread's recorder for one profiler. This file is the path of a plain span.

mod call;
pub mod edges;
mod names;
mod routes;
mod slot;

use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::clock::Clock;
use super::control;
use super::device::Tracks;
use super::mailbox::Mailbox;
use super::nvtx;
use super::session::Shared;
use super::tree::{NameId, Place};
use crate::backend::cuda::ambient;
use crate::backend::current::Scope;
use crate::site::Site;
use crate::summary::stats::Sample;
use crate::sys::hash::QuickMap;
use crate::sys::process;
pub use call::{Call, Ending, OpenCall};
use edges::{Edge, EdgeKey, Edges, Position, Rule};
use names::Names;
use slot::Slot;

/// The most spans open on one thread. Deeper calls are counted in the overflow row, untimed.
const MOST_OPEN_SPANS: usize = 65_536;

/// Identifies an open span on its thread. It is never 0.
pub type Token = u64;

#[repr(C, align(128))] // What every span touches comes first, and shares no cache line.
pub struct Lane {
    /// The version of the settings under which spans are plain, or 0 while they are not.
    plain_under: u64,
    pub position: Position,
    /// A running sum of self times. What it grows by during a call is the time of the children.
    claimed: u64,
    pub clock: Clock,
    frames: Vec<Frame>,
    edges: Edges,
    slots: Vec<Slot>,
    mailbox: Arc<Mailbox>,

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
    /// A running sum of the time that completed futures spent between their polls.
    pub awaited: u64,
}

/// An open span.
#[derive(Clone, Copy)]
pub struct Frame {
    token: Token,
    pub start: u64,
    /// The two running sums as they were at the start.
    lane_claimed: u64,
    slot_claimed: u64,
    slot: u32,
    from: Position,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Sampling passed it over.
    PassedOver = 0,
    /// Sampling passed over a span above it.
    Untimed = 1,
    Timed,
    /// It has options, a stream or an NVTX range.
    Call,
    /// No span: it only sets the position.
    Visit,
}

impl Lane {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            plain_under: 0,
            position: Position::ROOT,
            claimed: 0,
            clock: shared.clock,
            frames: Vec::with_capacity(64),
            edges: Edges::new(),
            slots: Vec::new(),
            mailbox: shared.add_mailbox(),
            shared,
            version: 0,
            filter_version: 0,
            slot_ids: QuickMap::default(),
            names: Names::default(),
            calls: Vec::new(),
            visited_streams: Vec::new(),
            tracks: Tracks::default(),
            device_spans: 0,
            awaited: 0,
        }
    }

    /// Opens a span without options, unless that needs anything but warm caches.
    #[inline(always)]
    pub fn try_enter(&mut self, site: &'static Site, token: Token) -> bool {
        if self.plain_under != control::version() || self.frames.len() >= MOST_OPEN_SPANS {
            return false;
        }
        let key = EdgeKey { site: site.address(), from: self.position, name: NameId::NONE };
        let Some(&edge) = self.edges.find(key) else { return false };
        let Some((kind, to)) = self.choose(&edge) else { return false };
        self.push(token, kind, edge.slot, to);
        if kind == Kind::Timed {
            self.start_clock();
        }
        true
    }

    /// Closes the innermost span, if that is the plain one that `token` stands for.
    #[inline(always)]
    pub fn try_exit(&mut self, token: Token) -> bool {
        match self.frames.last() {
            Some(&frame) if frame.token == token && (frame.kind as u8) <= Kind::Timed as u8 => {
                self.frames.pop();
                self.position = frame.from;
                self.count(frame);
                true
            }
            _ => false,
        }
    }

    /// Closes a span of any kind, wherever it is on the stack. False if it is not on this lane.
    pub fn exit(&mut self, token: Token) -> bool {
        let Some(frame) = self.remove(token) else { return false };
        match frame.kind {
            Kind::Call => self.exit_call(frame),
            Kind::Visit => {
                drop(self.visited_streams.extract_if(.., |&mut (own, _)| own == token).next())
            }
            _ => self.count(frame),
        }
        true
    }

    /// Makes `position` the parent of the spans that follow, and keeps `stream`, until `token` exits.
    pub fn visit(&mut self, token: Token, position: Position, stream: Option<Scope>) {
        self.visited_streams.extend(stream.map(|stream| (token, stream)));
        self.push(token, Kind::Visit, 0, position);
    }

    pub fn is_idle(&self) -> bool {
        self.frames.is_empty() && self.tracks.capture.is_none()
    }

    /// Catches up with the settings, and says whether the profiler is switched on.
    pub fn refresh(&mut self) -> bool {
        let version = control::version();
        let is_on = self.shared.is_on();
        if self.version != version {
            let filter_version = control::filter_version();
            if std::mem::replace(&mut self.filter_version, filter_version) != filter_version {
                self.edges = Edges::new();
            }
            let is_plain =
                is_on && !(nvtx::is_attached() || ambient::is_set() || process::thread_is_ending());
            (self.version, self.plain_under) = (version, if is_plain { version } else { 0 });
        }
        is_on
    }

    /// Sends the next span down the slow path, which calls `refresh`.
    pub fn forget_settings(&mut self) {
        (self.version, self.plain_under) = (0, 0);
    }

    /// How to treat this call, and the position of its children.
    #[inline(always)]
    fn choose(&mut self, edge: &Edge) -> Option<(Kind, Position)> {
        if edge.rule == Rule::All {
            return Some((Kind::Timed, edge.to));
        }
        match edge.rule {
            Rule::Filtered => None,
            Rule::None => Some((Kind::Untimed, edge.to)),
            _ if self.slots[edge.slot as usize].sampler.picks() => Some((Kind::Timed, edge.to)),
            _ => Some((Kind::PassedOver, edge.to.untimed())),
        }
    }

    #[inline(always)]
    fn push(&mut self, token: Token, kind: Kind, slot: u32, to: Position) {
        self.frames.push(Frame {
            token,
            start: 0,
            lane_claimed: self.claimed,
            slot_claimed: self.slots.get(slot as usize).map_or(0, |slot| slot.claimed),
            slot,
            from: std::mem::replace(&mut self.position, to),
            kind,
        });
    }

    /// Last of all, so that a span is not charged for its own set-up.
    #[inline(always)]
    fn start_clock(&mut self) -> u64 {
        let now = self.clock.now();
        if let Some(frame) = self.frames.last_mut() {
            frame.start = now;
        }
        now
    }

    /// Spans end out of order when futures that hold them interleave.
    fn remove(&mut self, token: Token) -> Option<Frame> {
        let at = self.frames.iter().rposition(|frame| frame.token == token)?;
        let frame = self.frames.remove(at);
        *self.frames.get_mut(at).map_or(&mut self.position, |above| &mut above.from) = frame.from;
        Some(frame)
    }

    #[inline(always)]
    fn count(&mut self, frame: Frame) {
        let slot = &mut self.slots[frame.slot as usize];
        if frame.kind != Kind::Timed {
            return slot
                .counter
                .iter()
                .for_each(|counter| counter.add_one(frame.kind as usize & 1));
        }
        let length = self.clock.since(frame.start);
        let sample = frame.claim(length, &mut self.claimed, &mut slot.claimed);
        self.mailbox.bank.write(|bank| bank.add(&mut slot.account, sample));
    }
}

impl Frame {
    /// Splits a call's `length` by what the running sums have grown, and claims the rest.
    #[inline(always)]
    fn claim(&self, length: u64, lane_sum: &mut u64, slot_sum: &mut u64) -> Sample {
        let rest = |sum: &mut u64, at_start: u64| {
            let rest = length.saturating_sub(sum.wrapping_sub(at_start));
            *sum = sum.wrapping_add(rest);
            rest
        };
        Sample {
            length,
            total: rest(slot_sum, self.slot_claimed),
            self_time: rest(lane_sum, self.lane_claimed),
        }
    }
}
