//! A *lane* is one thread's recorder for one profiler.
//!
//! The methods named `try_` are its *fast path*, for a span without options on warm caches. They
//! decline anything else before they have changed anything, and leave it to the *general path*.

use std::sync::{Arc, Mutex, Weak};

use super::call::{Call, Detached};
use super::cells::Timing;
use super::cpu::CpuTimes;
use super::edges::{Edge, EdgeKey, Edges, Position, Rule, Target};
use super::idle::IdleLanes;
use super::launcher::{Launcher, Surroundings};
use super::notices::{Notice, Pad};
use super::recording::Recording;
use super::router::{Pick, Request, Route, Router};
use super::sampler::Sampler;
use super::stack::{Closed, Frame, Role, Stack};
use crate::backend::cupti::Function;
use crate::backend::{Choice, Scope, ambient, current};
use crate::engine::activity::service;
use crate::engine::gpu::{DeviceSpan, End, Tracks};
use crate::engine::model::{
    ByToken, CallId, Clock, Kin, NameId, NodeId, Place, Switches, Title, Token,
};
use crate::engine::model::{nvtx, switches};
use crate::engine::output::{Author, Detail, RUN_FILE, Shape, Slice, TIMELINE, timeline};
use crate::site::Site;
use crate::summary::{Reason, SHORT_GAP_NANOS, Sample};
use crate::sys::{process, settings};

#[repr(C, align(128))] // What every span touches comes first, and shares no cache line.
pub struct Lane {
    /// The switches under which the fast path may be taken, if any.
    fast_under: Switches,
    stack: Stack,
    pub clock: Clock,
    pub router: Router,
    /// Present while a timeline is being written.
    author: Option<Arc<Author>>,

    pub recording: Arc<Recording>,
    /// It is gone when the profiler is.
    pub home: Weak<Mutex<IdleLanes<Lane>>>,
    /// The switches and the routing that it has caught up with.
    switches: Switches,
    routing_version: u64,
    options: ByToken<OpenOptions>,
    pad: Pad,
    cpu: CpuTimes,
    /// While a timeline is written: the future of each poll, and the parent that each context carries.
    links: ByToken<Link>,
    pub tracks: Tracks,
    /// Present once its thread has called the driver while activity was on.
    pub launcher: Option<Box<Launcher>>,
    /// The timed futures that began during the innermost poll, less those that ended.
    pub futures_begun: i64,
}

/// What the calls that begin in a frame learn of their parent.
#[derive(Clone, Copy, Default)]
pub struct Link {
    pub call: CallId,
    /// A future's line on the timeline, and its children that were under way when this poll began.
    pub line: CallId,
    pub children: u64,
}

/// In place of a cell, it marks the visit of a context.
const JOB: u32 = u32::MAX;

/// What names one call.
type Identity<'a> = (Option<&'a Notice>, Kin);

/// The cell of a future's polls, and their time.
type Busy = (u32, Sample);

/// What the options of an open span need at its end.
struct OpenOptions {
    pick: Pick,
    work: [u64; 3],
    /// Present if it is timed and has a tag.
    notice: Option<Notice>,
    _held: (Option<Scope>, Option<nvtx::Pushed>),
}

impl Lane {
    pub fn new(recording: Arc<Recording>, home: Weak<Mutex<IdleLanes<Lane>>>) -> Self {
        let buffer = recording.add_lane();
        Self {
            fast_under: Switches::NEVER,
            stack: Stack::new(Arc::clone(&buffer.board)),
            clock: recording.info.clock,
            router: Router::new(Arc::clone(&recording.info), buffer),
            cpu: CpuTimes::default(),
            pad: Pad::new(Arc::clone(&recording.notices)),
            links: ByToken(Vec::new()),
            author: None,
            tracks: Tracks::new(Arc::clone(&recording.logs), Arc::clone(&recording.info)),
            recording,
            home,
            switches: Switches::NEVER,
            routing_version: 0,
            options: ByToken(Vec::new()),
            launcher: None,
            futures_begun: 0,
        }
    }

    /// Whether the fast path may open spans while the switches stand like this.
    #[inline(always)]
    pub fn is_fast(&self, switches: Switches) -> bool {
        self.fast_under == switches
    }

    /// Where the next span's parent is.
    #[inline(always)]
    pub fn position(&mut self) -> Position {
        self.stack.top().target.children
    }

    pub fn is_idle(&self) -> bool {
        self.stack.is_empty() && self.tracks.capture.is_none()
    }

    /// The cached edge from here to `site`, for a call without a key.
    #[inline(always)]
    fn known_edge(&mut self, site: &'static Site) -> Option<Edge> {
        let key = EdgeKey::new(site, self.position(), NameId::NONE);
        self.router.edges.find(key).ok().copied()
    }

    /// Opens a span that is always timed.
    #[inline(always)]
    pub fn try_enter(&mut self, site: &'static Site) -> Option<Token> {
        let edge = self.known_edge(site).filter(|edge| edge.rule == Rule::All)?;
        let (frame, slot, push) = self.stack.next()?;
        let token = Token::next();
        (frame.token, frame.target) = (token, edge.target);
        (frame.role, frame.children) = (Role::Plain, 0);
        push();
        let start = self.clock.counter();
        frame.start = start;
        slot.show(edge.target.index, start);
        Some(token)
    }

    /// Like `try_enter`, for a span on the thread's current stream.
    #[inline(always)]
    pub fn try_enter_on_stream(&mut self, site: &'static Site) -> Option<Token> {
        let target = self.known_edge(site).filter(|edge| edge.rule == Rule::All)?.target;
        let (Choice::Stream(stream), false) = (current::choice(), self.stack.is_full()) else {
            return None;
        };
        let (token, index) = (Token::next(), self.router.cell_on(&stream, target.index));
        let begin = self.tracks.around(&stream, None::<fn(u32) -> bool>);
        self.tracks.begin(stream, begin, (token, index, site));
        let role = Role::General { is_watched: false, is_recursive: false };
        self.push(token, role, Target { index, ..target }, true);
        Some(token)
    }

    /// The target and the sampler of `site`, if its next call is to be passed over.
    #[inline(always)]
    pub fn try_pass_over(&mut self, site: &'static Site) -> Option<(Target, &mut Sampler)> {
        let edge = self.known_edge(site)?;
        if !matches!(edge.rule, Rule::Sampled | Rule::None) || self.stack.is_full() {
            return None;
        }
        let sampler = self.router.samplers.get_mut(edge.target.index as usize)?;
        (sampler.to_pass_over > 0).then_some((edge.target, sampler))
    }

    /// Closes the innermost span, if that is the one of `token`, is plain or passed over, and began
    /// in this iteration. `TRACED` says whether a timeline is being written.
    #[inline(always)]
    pub fn try_exit<const TRACED: bool>(&mut self, token: Token) -> Option<()> {
        let ([parent, frame], pop) = self.stack.parent_and_top()?;
        if frame.token != token {
            return None;
        } else if !matches!(frame.role, Role::Plain) {
            let sampler = self.router.samplers.get(frame.target.index as usize);
            sampler.filter(|_| frame.role == Role::PassedOver)?.counter.add_one();
            parent.children = parent.children.wrapping_add(frame.children);
            pop();
            return Some(());
        }
        let end = self.clock.counter();
        let length =
            self.clock.short_time_between(frame.start, end).filter(|&it| it >= frame.children)?;
        let mut buffer = self.router.buffer.current.hold()?;
        if frame.start < buffer.plain_from || !buffer.cells.is_ready() {
            return None;
        }
        pop();
        parent.children = parent.children.wrapping_add(length);
        let (cell, children) = (frame.target.index, frame.children as u32);
        buffer.cells.add_short(Timing { cell, length: length as u32, children, ended: end });
        if TRACED && let Some(author) = &self.author {
            let (ticks, node) = ([frame.start, end], frame.target.children.node());
            buffer.slices.add(author, Slice { ticks, node, shape: Shape::Span, flow: 0 });
        }
        Some(())
    }

    /// Opens any span. Absent if there is nothing to close.
    #[inline(always)]
    pub fn enter(&mut self, request: Request<'_>) -> Option<Token> {
        let (site, options, from) = (request.site, request.options, self.position());
        let token = Token::next();
        let scope = options.stream.map(|stream| Scope::enter(Choice::of(stream.cloned())));
        let Some(route) = self.route(request, from, token, true) else {
            // The children of a span that is filtered out still belong on its stream.
            let _held = (Some(scope?), None);
            self.options.push(token, || OpenOptions {
                pick: Pick::Timed,
                work: [0; 3],
                notice: None,
                _held,
            });
            self.visit(token, from);
            return Some(token);
        };
        let (Route { cell, children, pick, is_recursive }, work) = (route, options.work);
        let is_on_stream = self.router.cells[cell as usize].place.stream.is_some();
        let is_tagged = options.tag.is_some() && pick == Pick::Timed;
        let takes_cpu = (options.cpu || *settings::TAKES_CPU) && pick == Pick::Timed;
        let has_options =
            scope.is_some() || takes_cpu || is_tagged || work != [0; 3] || nvtx::is_attached();
        if has_options || (is_on_stream && pick != Pick::Timed) {
            let _held = (scope, Title(site.label, options.key).push());
            let notice = is_tagged.then(|| self.pad.take(options.tag));
            self.options.push(token, || OpenOptions { pick, work, notice, _held });
        }
        let (role, index) = match (pick, route.may_overlap(), has_options || is_on_stream) {
            (Pick::PassedOver { sampler, .. }, _, false) => (Role::PassedOver, sampler),
            (_, false, false) => (Role::Plain, cell),
            (_, is_watched, _) => (Role::General { is_watched, is_recursive }, cell),
        };
        if takes_cpu {
            self.cpu.begin(token, self.router.claims.label_of(cell));
        }
        let start =
            self.push(token, role, Target { index, children }, pick == Pick::Timed && !is_tagged);
        if is_tagged
            && let Some((_, OpenOptions { notice: Some(notice), .. })) = self.options.0.last()
        {
            notice.post(self.router.cells[cell as usize].place.node, start);
        }
        Some(token)
    }

    /// Closes a span of any kind, wherever it is on the stack. False if it is not on this lane.
    #[inline(always)]
    pub fn exit(&mut self, token: Token) -> bool {
        let end = self.clock.now();
        // A span that has no more than a stream is compiled apart, with what is known of it.
        if !self.options.may_have(token)
            && matches!(self.stack.top().role, Role::General { .. })
            && let Some((frame, call)) = self.stack.close_innermost(token, end, &self.clock)
        {
            self.note_if_long(&frame, &call);
            let device = self.tracks.open.take(token);
            self.count(frame.target.index, call, None, device, Identity::default());
            return true;
        }
        self.exit_any(token, end)
    }

    #[inline(never)]
    fn exit_any(&mut self, token: Token, end: u64) -> bool {
        let Some((frame, mut call)) = self.pop(token, end) else { return false };
        let notice = self.options.take(token).and_then(|options| {
            (call.pick, call.work, call.cpu) = (options.pick, options.work, self.cpu.end(token));
            options.notice.inspect(Notice::take_down)
        });
        let (index, device) = (frame.target.index, self.tracks.open.take(token));
        match frame.role {
            Role::PassedOver => self.router.samplers[index as usize].counter.add_one(),
            Role::Visit => self.end_visit(&frame, end),
            _ => self.count(index, call, None, device, (notice.as_ref(), Kin::default())),
        }
        notice.into_iter().for_each(|notice| self.pad.give_back(notice));
        true
    }

    /// Closes every span, for a thread that ends the process inside them.
    pub fn exit_all(&mut self) {
        while !self.stack.is_empty() {
            let token = self.stack.top().token;
            self.exit_any(token, self.clock.now());
        }
    }

    /// Makes `position` the parent of the spans that follow, until `token` exits.
    pub fn visit(&mut self, token: Token, position: Position) {
        let children = self.carry_here(position.node(), position);
        self.stack.push(token, Role::Visit, Target { index: 0, children });
    }

    /// Like `visit`, for a job whose `parent` call is on another thread.
    pub fn visit_under(&mut self, token: Token, position: Position, parent: CallId) {
        self.visit(token, position);
        self.stack.top().target.index = JOB;
        if parent != CallId::NONE {
            self.links.push(token, || Link { call: parent, ..Link::default() });
            self.stack.top().start = self.clock.now();
        }
    }

    fn end_visit(&mut self, frame: &Frame, end: u64) {
        // A job that is run while another of the same parent waits is in that one's time.
        let parent = frame.target.children.node();
        let is_around = |it: &Frame| it.target.index == JOB && it.target.children.node() == parent;
        if frame.target.index == JOB
            && frame.children > 0
            && parent > NodeId::OVERFLOW
            && !self.stack.frames().iter().any(is_around)
        {
            let (cell, lane) = (
                self.router.cell(Place::host(parent), false),
                Arc::as_ptr(&self.router.buffer).addr(),
            );
            self.router
                .buffer
                .current
                .write(|it| it.extras(cell).details.jobs.add(lane, frame.children.into()));
        }
        let ticks = [frame.start, end];
        if let Some(Link { call: parent, .. }) = self.links.take(frame.token) {
            let slice = Slice { ticks, node: NodeId::ROOT, shape: Shape::Visit, flow: 0 };
            self.draw(slice, Kin { parent, ..Kin::default() });
        }
    }

    /// The innermost call, if a timeline is being written.
    pub fn link(&self) -> Link {
        let of = |frame: &Frame| match self.links.0.iter().rfind(|it| it.0 == frame.token) {
            Some(&(_, link)) => Some(link),
            None => frame.is_timed().then(|| {
                let node = self.router.cells[frame.target.index as usize].place.node;
                Link { call: CallId::of(node, frame.start), ..Link::default() }
            }),
        };
        let innermost = || self.stack.frames().iter().rev().find_map(of);
        TIMELINE.is_open().then(innermost).flatten().unwrap_or_default()
    }

    fn draw(&mut self, slice: Slice, kin: Kin) {
        if let Some(author) = self.author().cloned() {
            let detail = Detail { kin, tag: None };
            self.router.buffer.current.write(|it| it.slices.add_detailed(&author, slice, detail));
        }
    }

    /// Opens a frame, which `is_shown` on the board, and returns its start. The clock is read last, so set-up is not in the span.
    #[inline(always)]
    pub fn push(&mut self, token: Token, role: Role, target: Target, is_shown: bool) -> u64 {
        self.stack.push(token, role, target);
        if matches!(role, Role::General { is_watched: true, .. }) {
            self.stack.watch_open_spans(&mut self.router.claims);
        }
        let (frame, slot) = self.stack.top_and_slot();
        if !matches!(role, Role::PassedOver) {
            frame.start = self.clock.now();
        }
        if is_shown {
            slot.show(target.index, frame.start);
        }
        frame.start
    }

    #[inline(always)]
    fn pop(&mut self, token: Token, end: u64) -> Option<Closed> {
        let innermost = self.stack.close_innermost(token, end, &self.clock);
        let closed = innermost.or_else(|| self.stack.close(token, end, &mut self.router.claims));
        closed.inspect(|(frame, call)| self.note_if_long(frame, call))
    }

    #[inline(always)]
    fn note_if_long(&mut self, frame: &Frame, call: &Call) {
        if let Some(launcher) = &mut self.launcher
            && call.host.length >= SHORT_GAP_NANOS
            && frame.is_timed()
        {
            launcher.add_stay(frame.target.children.node(), call.ticks);
        }
    }

    /// Begins a future or an interval.
    pub fn begin(&mut self, request: Request<'_>, from: Position) -> Option<Detached> {
        let token = Token::next();
        let (route, device) =
            (self.route(request, from, token, false)?, self.tracks.open.take(token));
        let (place, work) = (self.router.cells[route.cell as usize].place, request.options.work);
        let parent = if from.node() == NodeId::INTERVALS { Link::default() } else { self.link() };
        // Only one child at a time nests in its parent.
        let is_alone = parent.children.saturating_add_signed(self.futures_begun) == 0;
        let line = if is_alone { parent.line } else { CallId::NONE };
        let kin = Kin { own: CallId::NONE, parent: parent.call, line };
        let takes_cpu = (request.options.cpu || *settings::TAKES_CPU) && route.pick == Pick::Timed;
        let cpu = (takes_cpu && from.node() != NodeId::INTERVALS).then_some(0);
        let notice = Some(self.pad.take(request.options.tag)).inspect(|it| it.set_kin(kin));
        Some(Detached { place, parent: from.node(), route, work, device, cpu, notice })
    }

    /// Puts a poll of `future` on the stack, and returns the tick of its start. This many of its
    /// `children` are under way.
    pub fn resume(&mut self, token: Token, future: &mut Detached, children: u64) -> u64 {
        let route = &mut future.route;
        route.cell = self.router.cell(Place::host(future.place.node), false);
        route.children = self.carry_here(future.parent, route.children);
        if let Some(span) = future.device.take() {
            self.tracks.open.push(token, || DeviceSpan { cell: route.cell, ..span });
        }
        let role = Role::General { is_watched: route.may_overlap(), is_recursive: false };
        let target = Target { index: route.cell, children: route.children };
        if future.cpu.is_some() {
            self.cpu.begin(token, self.router.claims.label_of(target.index));
        }
        let start = self.push(token, role, target, false);
        if future.kin().own == CallId::NONE {
            future.start_at(start);
        }
        if TIMELINE.is_open() {
            self.links.push(token, || Link {
                call: future.kin().own,
                line: future.kin().line,
                children,
            });
        }
        start
    }

    /// Takes a poll of `future` off the stack.
    pub fn suspend(&mut self, token: Token, future: &mut Detached) -> Option<Call> {
        let (_, poll) = self.pop(token, self.clock.now())?;
        future.cpu =
            future.cpu.and_then(|before| Some(before + self.cpu.end(token)?.min(poll.host.length)));
        future.device = self.tracks.open.take(token);
        if self.links.take(token).is_some() && future.route.pick == Pick::Timed {
            let shape = if poll.shape == Shape::Span { Shape::Poll } else { poll.shape };
            let slice = Slice { ticks: poll.ticks, node: future.place.node, shape, flow: 0 };
            self.draw(slice, Kin { parent: future.kin().own, ..Kin::default() });
        }
        Some(poll)
    }

    /// Ends a future or an interval, which may have begun on another lane.
    pub fn finish(&mut self, detached: &mut Detached, call: Call, busy: Option<Sample>) {
        let Detached { place, route: Route { pick, is_recursive, .. }, work, .. } = *detached;
        let busy = busy.map(|busy| (self.router.cell(place, true), busy));
        let (cell, device) = (self.router.cell(place, false), detached.device.take());
        let (mut kin, notice) = (detached.kin(), detached.notice.take().inspect(Notice::take_down));
        // A future that was handed out of its parent may outlast that.
        if call.shape == Shape::Future && self.link().line != kin.line {
            kin.line = kin.own;
        }
        let call = Call { pick, is_recursive, work, cpu: detached.cpu, ..call };
        self.count(cell, call, busy, device, (notice.as_ref(), kin));
        notice.into_iter().for_each(|notice| self.pad.give_back(notice));
    }

    /// `position`, which was reached from `parent` on some thread, as this lane is to go on with it.
    fn carry_here(&mut self, parent: NodeId, position: Position) -> Position {
        let here = self.position();
        position.away(!self.stack.is_empty() && (here.is_away() || here.node() != parent))
    }

    /// Routes a call, and records its start on its stream. Absent if the call is to be left alone.
    #[inline(always)]
    fn route(
        &mut self,
        request: Request<'_>,
        from: Position,
        token: Token,
        may_be_thinned: bool,
    ) -> Option<Route> {
        let Request { site, options, .. } = self.refresh().then_some(request)?;
        let may_be_thinned = may_be_thinned && options.tag.is_none();
        let mut route = self.router.route(
            request,
            from.captured(self.tracks.capture.is_some()),
            may_be_thinned,
        )?;
        if self.stack.is_full() {
            let cell = self.router.cell(Place::host(NodeId::OVERFLOW), false);
            self.router.buffer.current.write(|buffer| buffer.extras(cell).calls_without_time += 1);
            return None;
        }
        if let Some((stream, _entered)) = current::stream_of_span(site.host_only, options.stream) {
            route.cell = self.router.cell_on(&stream, route.cell);
            if route.pick == Pick::Timed {
                let is_alike = |other| self.router.claims.share_a_label(other, route.cell);
                let around =
                    || self.tracks.around(&stream, route.may_overlap().then_some(is_alike));
                let begin = (from.node() != NodeId::INTERVALS).then(around).unwrap_or_default();
                self.tracks.begin(stream, begin, (token, route.cell, site));
            }
        }
        Some(route)
    }

    /// Records the end of a call on its stream, and counts it.
    #[inline(always)]
    fn count(
        &mut self,
        cell: u32,
        call: Call,
        busy: Option<Busy>,
        device: Option<DeviceSpan>,
        (notice, kin): Identity<'_>,
    ) {
        let tagged = notice.filter(|notice| notice.has_a_tag());
        let (place, is_timed) = (self.router.cells[cell as usize].place, call.pick == Pick::Timed);
        let is_traced = is_timed && self.author().is_some();
        let (stamp, left) = match &device {
            Some(span) => self.tracks.end(span, || call.end_of(span, place)),
            None => (Err(Reason::Skipped), None),
        };
        let Some(mut buffer) = self.router.buffer.current.hold() else { return };
        if is_timed {
            buffer.add(cell, call.host, call.ticks[1], tagged);
            if let Some((cell, busy)) = busy {
                buffer.add(cell, busy, call.ticks[1], None);
            }
        }
        if !call.is_plain(&buffer) {
            call.count_extras(&mut buffer, cell, &mut self.router.claims);
        }
        let flow = if is_traced && stamp.is_ok() { timeline::new_id() } else { 0 };
        if let Some(author) = self.author.as_ref().filter(|_| is_traced) {
            let slice = Slice { ticks: call.ticks, node: place.node, shape: call.shape, flow };
            match notice {
                Some(it) => {
                    buffer.slices.add_detailed(author, slice, Detail { kin, tag: it.tag() })
                }
                None => buffer.slices.add(author, slice),
            }
        }
        if place.stream.is_none() {
            return;
        }
        let ([started, ended], period) = (call.ticks, buffer.epoch.period);
        let before = device.as_ref().map_or(0, |span| started.saturating_sub(span.entered));
        let (extras, left) = (buffer.extras(cell), left.unwrap_or(ended));
        extras.overhead += self.clock.between(ended, left.saturating_add(before));
        match (stamp, device) {
            (Ok(stamp), Some(span)) => {
                let end = End { period, left, flow, ..call.end_of(&span, place) };
                // The buffer is held until then, so that the collector finds both or neither.
                self.tracks.append(&span.stream, stamp, end, || drop(buffer));
                current::hand_back(span.stream);
            }
            (stamp, _device) => {
                extras.details.lost[stamp.err().unwrap_or(Reason::Skipped) as usize] += 1;
                // Letting go of a stream can take long, and the collector waits for the buffer.
                drop(buffer);
            }
        }
    }

    #[inline(always)]
    pub fn launcher(&mut self) -> &mut Launcher {
        self.launcher.get_or_insert_with(|| Launcher::new(&self.recording))
    }

    /// Notes a driver call that is returning.
    #[inline(always)]
    pub fn leave_driver(&mut self, function: &'static Function, id: u32, has_succeeded: bool) {
        let (is_drawn, is_on) = (self.author().is_some(), self.recording.is_on());
        let author = self.author.as_ref().filter(|_| is_drawn && is_on);
        let around =
            Surroundings { frames: self.stack.frames(), cells: &self.router.cells, author, is_on };
        if let Some(launcher) = &mut self.launcher {
            launcher.exit(function, id, has_succeeded, around);
        }
    }

    /// Present while a timeline is being written. A lane that has only polled or ended other
    /// threads' futures has not seen the settings yet.
    #[inline(always)]
    pub fn author(&mut self) -> Option<&Arc<Author>> {
        if !TIMELINE.is_open() {
            return None;
        }
        self.refresh();
        self.author.as_ref()
    }

    /// Catches up with the settings, and says whether the profiler is switched on.
    #[inline(always)]
    fn refresh(&mut self) -> bool {
        let (switches, is_on) = (Switches::read(), self.recording.is_on());
        if self.switches != switches {
            self.catch_up(switches, is_on);
        }
        is_on
    }

    #[cold]
    fn catch_up(&mut self, switches: Switches, is_on: bool) {
        let routing_version = switches::routing_version();
        if std::mem::replace(&mut self.routing_version, routing_version) != routing_version {
            self.router.edges = Edges::new();
        }
        // The lane may have changed threads.
        let own = self.author.take().filter(|author| author.thread == process::thread_number());
        let new = || Author::this_thread(&self.recording.info);
        self.author = TIMELINE.is_open().then(|| own.unwrap_or_else(new));

        // The launcher must hear of long spans, and the fast path pays nothing for declining them.
        let clock = self.recording.info.clock;
        self.clock = if service::is_on() { clock.short_until(SHORT_GAP_NANOS) } else { clock };

        if let Some(file) = RUN_FILE.own().filter(|_| is_on) {
            file.note_recording();
        }

        let needs_more = *settings::TAKES_CPU
            || nvtx::is_attached()
            || ambient::is_set()
            || process::thread_is_ending();
        let is_fast = is_on && self.clock.is_counter() && !needs_more;
        self.switches = switches;
        self.fast_under = if is_fast { switches } else { Switches::NEVER };
    }

    /// Sends the next span down the general path, which catches up with the settings.
    pub fn forget_settings(&mut self) {
        (self.switches, self.fast_under) = (Switches::NEVER, Switches::NEVER);
    }
}
