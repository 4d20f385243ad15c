//! Futures and intervals, which are *detached* from any stack. Each step of one may be on another lane.

use super::call::{Call, Pick};
use super::edges::{Position, Target};
use super::fast::FirstPoll;
use super::lane::{Lane, Link};
use super::notices::Notice;
use super::router::{Request, Route};
use super::stack::Role;
use crate::engine::gpu::DeviceSpan;
use crate::engine::model::{CallId, Ended, Kin, NodeId, Place, Token};
use crate::engine::output::{Shape, Slice, TIMELINE};
use crate::summary::Sample;
use crate::sys::settings;

const NOT_STARTED: u64 = u64::MAX;

/// A future or an interval that has begun. It is on no stack and tied to no thread.
pub struct Detached {
    pub place: Place,
    pub parent: NodeId,
    pub route: Route,
    pub work: [u64; 3],
    pub device: Option<DeviceSpan>,
    /// That of its polls so far, if it takes its CPU time.
    pub cpu: Option<u64>,
    /// A tick, or `NOT_STARTED` before a future's first poll.
    start: u64,
    /// As in its `Kin`. They are known only if a timeline was being written at its start.
    parent_call: CallId,
    line: CallId,
    /// Present until it has ended.
    notice: Option<Notice>,
}

/// A poll that has ended.
#[derive(Clone, Copy)]
pub struct Polled {
    pub end: u64,
    pub host: Sample,
}

impl Detached {
    /// Absent if the call is to be left alone.
    pub fn begin(lane: &mut Lane, request: Request<'_>, from: Position) -> Option<Self> {
        let (token, is_interval) = (Token::next(), from.node() == NodeId::INTERVALS);
        let route = lane.route(request, from, token, false)?;
        let device = lane.tracks.open.take(token);
        let (place, work) = (lane.router.cells[route.cell as usize].place, request.options.work);
        let parent = if is_interval { Link::default() } else { lane.link() };
        // Only one child at a time nests in its parent.
        let is_alone = parent.children.saturating_add_signed(lane.futures_begun) == 0;
        let line = if is_alone { parent.line } else { CallId::NONE };
        let takes_cpu = (request.options.cpu || *settings::TAKES_CPU) && route.pick == Pick::Timed;
        let cpu = (takes_cpu && !is_interval).then_some(0);
        Some(Self {
            place,
            parent: from.node(),
            route,
            work,
            device,
            cpu,
            start: NOT_STARTED,
            parent_call: parent.call,
            line,
            notice: Some(lane.pad.take(request.options.tag)),
        })
    }

    /// Takes a first poll off the stack, and takes over its future from the fast path. Absent if the poll
    /// is not on this lane.
    #[inline(always)]
    pub fn adopt(lane: &mut Lane, poll: &FirstPoll) -> Option<(Self, Polled)> {
        let (target, start, polled) = match lane.stack.pop_plain(poll.token, &lane.clock) {
            Some(ended) => (Target::of_word(ended.target), ended.start, Polled::of(ended)),
            None => {
                let (frame, call) = lane.pop_now(poll.token)?;
                (frame.target, frame.start, Polled { end: call.ticks[1], host: call.host })
            }
        };
        let Target { index: cell, children } = target;
        let mut future = Self {
            place: lane.router.cells[cell as usize].place,
            parent: poll.from.node(),
            route: Route { cell, children, pick: Pick::Timed, is_recursive: false },
            work: [0; 3],
            device: None,
            cpu: None,
            start: NOT_STARTED,
            parent_call: CallId::NONE,
            line: CallId::NONE,
            notice: Some(lane.pad.take(None)),
        };
        future.start_at(start);
        Some((future, polled))
    }

    /// Puts a poll on the stack, and returns the tick of its start. This many of the future's `children`
    /// are under way.
    #[inline(always)]
    pub fn resume(&mut self, lane: &mut Lane, token: Token, children: u64) -> u64 {
        // This poll may be the last.
        self.notice.iter().for_each(Notice::prefetch);
        let route = &mut self.route;
        route.cell = lane.router.cell_like(route.cell, Place::host(self.place.node));
        route.children = lane.carry_here(self.parent, route.children);
        let target = Target { index: route.cell, children: route.children };
        let is_plain = route.pick == Pick::Timed
            && !route.may_overlap()
            && self.place.stream.is_none()
            && self.cpu.is_none()
            && !TIMELINE.is_open();
        if !is_plain {
            return self.resume_any(lane, token, target, children);
        }
        let start = lane.push(token, Role::Plain, target, false);
        self.start_once(start);
        start
    }

    #[inline(never)]
    fn resume_any(&mut self, lane: &mut Lane, token: Token, target: Target, children: u64) -> u64 {
        if let Some(span) = self.device.take() {
            lane.tracks.open.push(token, || DeviceSpan { cell: target.index, ..span });
        }
        let role = Role::General { is_watched: self.route.may_overlap(), is_recursive: false };
        if self.cpu.is_some() {
            lane.cpu.begin(token, lane.router.claims.label_of(target.index));
        }
        let start = lane.push(token, role, target, false);
        self.start_once(start);
        if TIMELINE.is_open() {
            let Kin { own: call, line, .. } = self.kin();
            lane.links.push(token, || Link { call, line, children });
        }
        start
    }

    /// Takes a poll off the stack.
    #[inline(always)]
    pub fn suspend(&mut self, lane: &mut Lane, token: Token) -> Option<Polled> {
        match lane.stack.pop_plain(token, &lane.clock) {
            Some(ended) => Some(Polled::of(ended)),
            None => self.suspend_any(lane, token),
        }
    }

    #[inline(never)]
    fn suspend_any(&mut self, lane: &mut Lane, token: Token) -> Option<Polled> {
        let (_, poll) = lane.pop_now(token)?;
        self.cpu =
            self.cpu.and_then(|before| Some(before + lane.cpu.end(token)?.min(poll.host.length)));
        self.device = lane.tracks.open.take(token);
        if lane.links.take(token).is_some() && self.route.pick == Pick::Timed {
            let shape = if poll.shape == Shape::Span { Shape::Poll } else { poll.shape };
            let slice = Slice { ticks: poll.ticks, node: self.place.node, shape, flow: 0 };
            lane.draw(slice, Kin { parent: self.kin().own, ..Kin::default() });
        }
        Some(Polled { end: poll.ticks[1], host: poll.host })
    }

    /// Counts the call, and for a future the `busy` time of its polls.
    #[inline(always)]
    pub fn finish(&mut self, lane: &mut Lane, call: Call, busy: Option<Sample>) {
        let Self { place, route: Route { cell, pick, is_recursive, .. }, work, cpu, .. } = *self;
        let (cell, device) = (lane.router.cell_like(cell, place), self.device.take());
        let busy = busy.map(|busy| (lane.router.busy_cell(cell), busy));
        let (mut kin, notice) = (self.kin(), self.notice.take().inspect(Notice::take_down));
        // A future that was handed out of its parent may outlast that.
        if call.shape == Shape::Future && kin.line != kin.own && lane.link().line != kin.line {
            kin.line = kin.own;
        }
        let call = Call { pick, is_recursive, work, cpu, ..call };
        lane.count(cell, call, busy, device, (notice.as_ref(), kin));
        if let Some(notice) = notice {
            lane.pad.give_back(notice);
        }
    }

    /// Shows it as open since this tick.
    #[inline(always)]
    pub fn start_at(&mut self, tick: u64) {
        self.start = tick;
        if let Some(notice) = &self.notice {
            notice.post(self.place.node, tick);
        }
    }

    #[inline(always)]
    fn start_once(&mut self, tick: u64) {
        if self.start == NOT_STARTED {
            self.start_at(tick);
        }
    }

    /// The tick of its start.
    #[inline(always)]
    pub fn start(&self) -> u64 {
        self.start
    }

    #[inline(always)]
    fn kin(&self) -> Kin {
        let own = CallId::of(self.place.node, self.start);
        let line = if self.line == CallId::NONE { own } else { self.line };
        Kin { own, parent: self.parent_call, line }
    }
}

impl Polled {
    #[inline(always)]
    fn of(Ended { end, length, children, .. }: Ended) -> Self {
        let self_time = (length - children).into();
        Self { end, host: Sample { self_time, ..Sample::whole(length.into()) } }
    }
}
