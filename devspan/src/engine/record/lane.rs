//! A *lane* is one thread's recorder for one profiler.
//!
//! This is its *general path*, which takes any span. `fast` has shorter ways for the common ones, and
//! `detached` has futures and intervals.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};

use super::call::{Call, Pick};
use super::cpu::CpuTimes;
use super::edges::{Edges, Position, Target};
use super::idle::IdleLanes;
use super::launcher::{Launcher, Surroundings};
use super::notices::{Notice, Pad};
use super::recording::Recording;
use super::router::{Request, Route, Router};
use super::stack::{Closed, Frame, Role, Stack};
use crate::backend::cupti::Function;
use crate::backend::{Choice, Scope, ambient, current};
use crate::engine::activity::service;
use crate::engine::gpu::{DeviceSpan, End, Tracks};
use crate::engine::model::{ByToken, CallId, Clock, Kin, NodeId, Place, Switches, Title, Token};
use crate::engine::model::{nvtx, switches};
use crate::engine::output::{Author, Detail, RUN_FILE, Shape, Slice, TIMELINE, timeline};
use crate::summary::{Reason, SHORT_GAP_NANOS, Sample};
use crate::sys::{process, settings};

#[repr(C, align(128))] // What every span touches comes first, and shares no cache line.
pub struct Lane {
    /// The switches under which the fast path may be taken, if any.
    fast_under: Switches,
    pub(super) stack: Stack,
    pub clock: Clock,
    pub router: Router,

    pub recording: Arc<Recording>,
    /// Its profiler, and where that keeps the lanes of threads that have ended.
    pub owner: Weak<dyn Any + Send + Sync>,
    pub home: Weak<Mutex<IdleLanes<Lane>>>,
    /// The switches and the routing that it has caught up with.
    switches: Switches,
    routing_version: u64,
    options: ByToken<OpenOptions>,
    pub(super) pad: Pad,
    pub(super) cpu: CpuTimes,
    /// While a timeline is written: the future of each poll, and the parent that each context carries.
    pub(super) links: ByToken<Link>,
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
    pub fn new(
        recording: Arc<Recording>,
        owner: Weak<dyn Any + Send + Sync>,
        home: Weak<Mutex<IdleLanes<Lane>>>,
    ) -> Self {
        let buffer = recording.add_lane();
        Self {
            fast_under: Switches::NEVER,
            stack: Stack::new(buffer.board()),
            clock: recording.info.clock,
            router: Router::new(Arc::clone(&recording.info), buffer),
            cpu: CpuTimes::default(),
            pad: Pad::new(Arc::clone(&recording.notices)),
            links: ByToken(Vec::new()),
            tracks: Tracks::new(Arc::clone(&recording.logs), Arc::clone(&recording.info)),
            recording,
            owner,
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
    pub fn position(&self) -> Position {
        self.stack.top().target.children
    }

    pub fn is_idle(&self) -> bool {
        self.stack.is_empty() && self.tracks.capture.is_none()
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
        if has_options {
            let _held = (scope, Title(site.label, options.key).push());
            let notice = is_tagged.then(|| self.pad.take(options.tag));
            self.options.push(token, || OpenOptions { pick, work, notice, _held });
        }
        let (role, index) = match (pick, route.may_overlap(), has_options) {
            (Pick::PassedOver { is_own_choice }, _, false) => {
                let sampler = self.router.counting(cell, is_own_choice);
                self.router.samplers[sampler as usize].counter.charge_the_general_path();
                (Role::PassedOver, sampler)
            }
            (_, false, false) if !is_on_stream => (Role::Plain, cell),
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
            && matches!(self.stack.top().role(), Role::General { .. })
            && let Some((frame, call)) = self.stack.close_innermost(token, end, &self.clock)
        {
            self.note_if_long(&frame, &call);
            let device = self.tracks.open.take(token);
            self.count(frame.target.index, call, None, device, Identity::default());
            return true;
        }
        self.exit_any(token, Some(end))
    }

    /// Like `exit`, for a span that ended at an unknown time. It is counted, but not timed.
    pub fn abandon(&mut self, token: Token) -> bool {
        self.tracks.abandon(token);
        self.exit_any(token, None)
    }

    #[inline(never)]
    fn exit_any(&mut self, token: Token, known_end: Option<u64>) -> bool {
        let end = known_end.unwrap_or_else(|| self.clock.now());
        let Some((frame, mut call)) = self.pop(token, end) else { return false };
        let notice = self.options.take(token).and_then(|options| {
            (call.pick, call.work, call.cpu) = (options.pick, options.work, self.cpu.end(token));
            options.notice.inspect(Notice::take_down)
        });
        if known_end.is_none() && call.pick == Pick::Timed {
            call.pick = Pick::PassedOver { is_own_choice: false };
        }
        let (index, device) = (frame.target.index, self.tracks.open.take(token));
        match frame.role() {
            Role::PassedOver => self.router.samplers[index as usize].counter.add_one_with_a_frame(),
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
            self.exit_any(token, Some(self.clock.now()));
        }
    }

    /// Makes `position` the parent of the spans that follow, until `token` exits.
    pub fn visit(&mut self, token: Token, position: Position) {
        self.push_visit(token, position, 0);
    }

    fn push_visit(&mut self, token: Token, position: Position, index: u32) {
        let children = self.carry_here(position.node(), position);
        self.stack.push(token, Role::Visit, Target { index, children });
    }

    /// Like `visit`, for a job whose `parent` call is on another thread.
    pub fn visit_under(&mut self, token: Token, position: Position, parent: CallId) {
        self.push_visit(token, position, JOB);
        if parent != CallId::NONE {
            self.links.push(token, || Link { call: parent, ..Link::default() });
            self.stack.start_top(self.clock.now(), false);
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
            let (cell, lane) =
                (self.router.cell(Place::host(parent), false), self.router.buffer.id());
            self.router
                .buffer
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

    pub(super) fn draw(&mut self, slice: Slice, kin: Kin) {
        if let Some(author) = self.author().cloned() {
            let detail = Detail { kin, tag: None };
            self.router.buffer.write(|it| it.slices.add_detailed(&author, slice, detail));
        }
    }

    /// Opens a frame, which `is_shown` on the board, and returns its start. The clock is read last, so set-up is not in the span.
    #[inline(always)]
    pub fn push(&mut self, token: Token, role: Role, target: Target, is_shown: bool) -> u64 {
        self.stack.push(token, role, target);
        if matches!(role, Role::General { is_watched: true, .. }) {
            self.stack.watch_open_spans(&mut self.router.claims);
        }
        let start = if matches!(role, Role::PassedOver) { 0 } else { self.clock.now() };
        self.stack.start_top(start, is_shown);
        start
    }

    #[inline(never)]
    pub(super) fn pop_now(&mut self, token: Token) -> Option<Closed> {
        self.pop(token, self.clock.now())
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

    /// `position`, which was reached from `parent` on some thread, as this lane is to go on with it.
    #[inline(always)]
    pub(super) fn carry_here(&mut self, parent: NodeId, position: Position) -> Position {
        let here = self.position();
        position.away(!self.stack.is_empty() && (here.is_away() || here.node() != parent))
    }

    /// Routes a call, and records its start on its stream. Absent if the call is to be left alone.
    #[inline(always)]
    pub(super) fn route(
        &mut self,
        request: Request<'_>,
        from: Position,
        token: Token,
        may_be_thinned: bool,
    ) -> Option<Route> {
        let Request { site, options, .. } = self.refresh().then_some(request)?;
        let is_exempt = !may_be_thinned || options.tag.is_some();
        let from_here = from.exempt(is_exempt).captured(self.tracks.capture.is_some());
        let mut route = self.router.route(request, from_here)?;
        if self.stack.is_full() {
            let cell = self.router.cell(Place::host(NodeId::OVERFLOW), false);
            self.router.buffer.write(|buffer| buffer.extras(cell).calls_without_time += 1);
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
    pub(super) fn count(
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
        let Some(mut buffer) = self.router.buffer.hold() else { return };
        if is_timed {
            buffer.add(cell, call.host, call.ticks[1], tagged);
            if let Some((cell, busy)) = busy {
                buffer.add(cell, busy, call.ticks[1], None);
            }
        }
        if !call.is_plain(&buffer) {
            let claim = call.own_until.map(|_| self.router.claims.of(cell));
            call.count_extras(&mut buffer, cell, &self.clock, claim);
        }
        let flow = if is_traced && stamp.is_ok() { timeline::new_id() } else { 0 };
        if let Some(author) = self.router.buffer.author().filter(|_| is_traced) {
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
        let author = self.router.buffer.author().filter(|_| is_drawn && is_on);
        let around =
            Surroundings { frames: self.stack.frames(), router: &self.router, author, is_on };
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
        self.router.buffer.author()
    }

    /// Catches up with the settings, and says whether the profiler is switched on.
    #[inline(always)]
    pub fn refresh(&mut self) -> bool {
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
            self.stack.forget_sites();
        }
        // The lane may have changed threads.
        let own = self.router.buffer.author().filter(|it| it.thread == process::thread_number());
        let new = || Author::this_thread(&self.recording.info);
        let author = TIMELINE.is_open().then(|| own.cloned().unwrap_or_else(new));
        self.router.buffer.set_author(author);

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
