//! Futures and intervals, which are *detached* from any stack. Each step of one may be on another lane.

use super::call::{Call, Pick};
use super::edges::{Position, Target};
use super::fast::FirstPoll;
use super::lane::{Lane, Link};
use super::notices::Notice;
use super::router::{Request, Route};
use super::stack::Role;
use crate::engine::gpu::DeviceSpan;
use crate::engine::model::{CallId, Kin, NodeId, Place, Token};
use crate::engine::output::{Shape, Slice, TIMELINE};
use crate::summary::Sample;
use crate::sys::settings;

/// A future or an interval that has begun. It is on no stack and tied to no thread.
pub struct Detached {
    pub place: Place,
    pub parent: NodeId,
    pub route: Route,
    pub work: [u64; 3],
    pub device: Option<DeviceSpan>,
    /// That of its polls so far, if it takes its CPU time.
    pub cpu: Option<u64>,
    /// Present until it has ended.
    pub notice: Option<Notice>,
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
        let notice = lane.pad.take(request.options.tag);
        notice.set_kin(Kin { own: CallId::NONE, parent: parent.call, line });
        Some(Self { place, parent: from.node(), route, work, device, cpu, notice: Some(notice) })
    }

    /// Takes over a future from the fast path, while its first poll is still on the stack. It also gives
    /// the tick of its start. Absent if the poll is not on this lane.
    #[inline(always)]
    pub fn adopt(lane: &mut Lane, poll: &FirstPoll) -> Option<(Self, u64)> {
        let frame = lane.stack.hide(poll.token)?;
        let Target { index: cell, children } = frame.target;
        let notice = lane.pad.take(None);
        notice.set_kin(Kin::default());
        let future = Self {
            place: lane.router.cells[cell as usize].place,
            parent: poll.from.node(),
            route: Route { cell, children, pick: Pick::Timed, is_recursive: false },
            work: [0; 3],
            device: None,
            cpu: None,
            notice: Some(notice),
        };
        future.start_at(frame.start);
        Some((future, frame.start))
    }

    /// Puts a poll on the stack, and returns the tick of its start. This many of the future's `children`
    /// are under way.
    pub fn resume(&mut self, lane: &mut Lane, token: Token, children: u64) -> u64 {
        let route = &mut self.route;
        route.cell = lane.router.cell_like(route.cell, Place::host(self.place.node));
        route.children = lane.carry_here(self.parent, route.children);
        if let Some(span) = self.device.take() {
            lane.tracks.open.push(token, || DeviceSpan { cell: route.cell, ..span });
        }
        let role = Role::General { is_watched: route.may_overlap(), is_recursive: false };
        let target = Target { index: route.cell, children: route.children };
        if self.cpu.is_some() {
            lane.cpu.begin(token, lane.router.claims.label_of(target.index));
        }
        let start = lane.push(token, role, target, false);
        if self.kin().own == CallId::NONE {
            self.start_at(start);
        }
        if TIMELINE.is_open() {
            let Kin { own: call, line, .. } = self.kin();
            lane.links.push(token, || Link { call, line, children });
        }
        start
    }

    /// Takes a poll off the stack, which ended at tick `end`.
    #[inline]
    pub fn suspend(&mut self, lane: &mut Lane, token: Token, end: u64) -> Option<Call> {
        let (_, poll) = lane.pop(token, end)?;
        self.cpu =
            self.cpu.and_then(|before| Some(before + lane.cpu.end(token)?.min(poll.host.length)));
        self.device = lane.tracks.open.take(token);
        if lane.links.take(token).is_some() && self.route.pick == Pick::Timed {
            let shape = if poll.shape == Shape::Span { Shape::Poll } else { poll.shape };
            let slice = Slice { ticks: poll.ticks, node: self.place.node, shape, flow: 0 };
            lane.draw(slice, Kin { parent: self.kin().own, ..Kin::default() });
        }
        Some(poll)
    }

    /// Counts the call, and for a future the `busy` time of its polls.
    pub fn finish(&mut self, lane: &mut Lane, call: Call, busy: Option<Sample>) {
        let Self { place, route: Route { cell, pick, is_recursive, .. }, work, cpu, .. } = *self;
        let (cell, device) = (lane.router.cell_like(cell, place), self.device.take());
        let busy = busy.map(|busy| (lane.router.busy_cell(cell), busy));
        let (mut kin, notice) = (self.kin(), self.notice.take().inspect(Notice::take_down));
        // A future that was handed out of its parent may outlast that.
        if call.shape == Shape::Future && lane.link().line != kin.line {
            kin.line = kin.own;
        }
        let call = Call { pick, is_recursive, work, cpu, ..call };
        lane.count(cell, call, busy, device, (notice.as_ref(), kin));
        if let Some(notice) = notice {
            lane.pad.give_back(notice);
        }
    }

    /// Shows it as open since this tick.
    #[inline]
    pub fn start_at(&self, tick: u64) {
        let Some(notice) = &self.notice else { return };
        notice.post(self.place.node, tick);
        let (own, kin) = (CallId::of(self.place.node, tick), notice.kin());
        notice.set_kin(Kin {
            own,
            line: if kin.line == CallId::NONE { own } else { kin.line },
            ..kin
        });
    }

    /// Its parent is known only if a timeline was being written at its start.
    #[inline]
    pub fn kin(&self) -> Kin {
        self.notice.as_ref().map(Notice::kin).unwrap_or_default()
    }
}
