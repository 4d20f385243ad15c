//! A *lane* is one thread's recorder for one profiler.
//!
//! The methods named `try_` are its *fast path*, for a span without options on warm caches. They
//! decline anything else before they have changed anything, and leave it to the *general path*.

use std::sync::{Arc, Mutex, Weak};

use super::call::{Call, Ending, OpenCall};
use super::cells::Timing;
use super::claims::Claim;
use super::edges::{EdgeKey, Edges, Position, Rule, Target};
use super::recording::Recording;
use super::router::{Pick, Route, Router};
use super::sampler::Sampler;
use super::stack::{Closed, Kind, Stack};
use super::token::{Token, Tokens};
use crate::backend::Handle;
use crate::backend::cuda::ambient;
use crate::backend::current::{self, Choice, Scope};
use crate::engine::gpu::entry::{self, Entry, Period};
use crate::engine::gpu::track::{DeviceSpan, Tracks};
use crate::engine::model::clock::Clock;
use crate::engine::model::nvtx::{self, Title};
use crate::engine::model::switches::{self, Switches};
use crate::engine::model::tree::{NameId, NodeId, Place};
use crate::engine::output::timeline::{self, Author, Shape, Slice, TIMELINE};
use crate::site::{Mute, Options, Site};
use crate::summary::stats::Sample;
use crate::summary::untimed::Reason;
use crate::sys::process;

/// The lanes of threads that have ended. Reusing them bounds memory by the threads alive at once.
#[allow(clippy::vec_box)] // They are handed out as boxes.
pub type IdleLanes = Mutex<Vec<Box<Lane>>>;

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
    pub home: Weak<IdleLanes>,
    /// The switches and the filter that it has caught up with.
    switches: Switches,
    filter_version: u64,
    /// Those of the frames of kind `Call`, in the same order.
    calls: Vec<OpenCall>,
    visited_streams: Vec<(Token, Scope)>,
    pub tracks: Tracks,
    /// The timed futures that began during the innermost poll, less those that ended.
    pub futures_begun: i64,
}

impl Lane {
    pub fn new(recording: Arc<Recording>, home: Weak<IdleLanes>) -> Self {
        Self {
            fast_under: Switches::NEVER,
            stack: Stack::new(),
            clock: recording.info.clock,
            router: Router::new(Arc::clone(&recording.info), recording.add_lane()),
            author: None,
            tracks: Tracks::new(Arc::clone(&recording.logs), Arc::clone(&recording.info)),
            recording,
            home,
            switches: Switches::NEVER,
            filter_version: 0,
            calls: Vec::new(),
            visited_streams: Vec::new(),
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

    /// Opens a span that is always timed.
    #[inline(always)]
    pub fn try_enter(&mut self, site: &'static Site, tokens: &mut Tokens) -> Option<Token> {
        let key = EdgeKey::new(site, self.position(), NameId::NONE);
        let edge = self.router.edges.find(key).ok().filter(|edge| edge.rule == Rule::All)?;
        let (frame, push) = self.stack.next()?;
        let token = tokens.next();
        (frame.token, frame.kind, frame.target, frame.children) =
            (token, Kind::Plain, edge.target, 0);
        push();
        frame.start = self.clock.counter();
        Some(token)
    }

    /// The target and the sampler of `site`, if its next call is to be passed over.
    #[inline(always)]
    pub fn try_pass_over(&mut self, site: &'static Site) -> Option<(Target, &mut Sampler)> {
        let key = EdgeKey::new(site, self.position(), NameId::NONE);
        let edge = self.router.edges.find(key).ok()?;
        if !matches!(edge.rule, Rule::Sampled | Rule::None) || self.stack.is_full() {
            return None;
        }
        let sampler = self.router.samplers.get_mut(edge.target.index as usize)?;
        (sampler.to_pass_over > 0).then_some((edge.target, sampler))
    }

    /// Closes the innermost span, if that is the plain one of `token` and began in this iteration.
    /// `TRACED` says whether a timeline is being written.
    #[inline(always)]
    pub fn try_exit<const TRACED: bool>(&mut self, token: Token) -> Option<()> {
        let ([parent, frame], pop) = self.stack.parent_and_top()?;
        if frame.token != token || !matches!(frame.kind, Kind::Plain) {
            return None;
        }
        let end = self.clock.counter();
        let length =
            self.clock.short_time_between(frame.start, end).filter(|&it| it >= frame.children)?;
        let mut buffer = self.router.buffer.current.hold()?;
        if frame.start < buffer.epoch.iteration_began {
            return None;
        }
        buffer.cells.try_add(Timing {
            cell: frame.target.index,
            length,
            children: frame.children,
        })?;
        pop();
        parent.children = parent.children.wrapping_add(length);
        if TRACED && let Some(author) = &self.author {
            let (ticks, node) = ([frame.start, end], frame.target.children.node());
            buffer.slices.add(author, Slice { ticks, node, shape: Shape::Span, flow: 0 });
        }
        Some(())
    }

    /// Closes the innermost span, if that is the one of `token` and was passed over.
    #[inline(always)]
    pub fn try_exit_passed_over(&mut self, token: Token) -> Option<()> {
        let ([_, frame], pop) = self.stack.parent_and_top()?;
        if frame.token != token || !matches!(frame.kind, Kind::PassedOver) {
            return None;
        }
        let sampler = self.router.samplers.get(frame.target.index as usize)?;
        pop();
        sampler.counter.add_one();
        Some(())
    }

    /// Opens any span. False if there is nothing to close.
    #[inline(always)]
    pub fn enter(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        options: &Options<'_>,
        token: Token,
    ) -> bool {
        let scope = options.stream.map(|stream| Scope::enter(Choice::of(stream.cloned())));
        let from = self.position();
        let Some(route) = self.route(site, mute, from, options) else {
            // The children of a span that is filtered out still belong on its stream.
            let Some(scope) = scope else { return false };
            self.visit(token, from);
            self.visited_streams.push((token, scope));
            return true;
        };
        let (stream, _entered) = current::stream_of_span(site.host_only, options.stream).unzip();
        let is_watched = route.may_overlap();
        let (kind, index) = match route.pick {
            _ if stream.is_some()
                || scope.is_some()
                || options.work != [0; 3]
                || nvtx::is_attached() =>
            {
                let call = self.begin_call(site, from, route, stream, options.work);
                let _range = Title(site.label, options.key).push();
                self.calls.push(OpenCall { token, call, _stream: scope, _range });
                (Kind::Call { is_watched }, route.cell)
            }
            Pick::PassedOver { sampler, .. } => (Kind::PassedOver, sampler),
            Pick::Timed if is_watched => {
                (Kind::Watched { is_recursive: route.is_recursive }, route.cell)
            }
            Pick::Timed => (Kind::Plain, route.cell),
        };
        self.push(token, kind, Target { index, children: route.children });
        true
    }

    /// Closes a span of any kind, wherever it is on the stack. False if it is not on this lane.
    pub fn exit(&mut self, token: Token) -> bool {
        let Some(closed) = self.pop(token) else { return false };
        let Closed { frame, sample, end, own_until, was_buried } = closed;
        let cell = frame.target.index;
        let shape = if was_buried { Shape::Overlapping } else { Shape::Span };
        match frame.kind {
            Kind::PassedOver => self.router.samplers[cell as usize].counter.add_one(),
            Kind::Visit => self.visited_streams.retain(|&(own, _)| own != token),
            Kind::Call { is_watched } => {
                self.raise_call(token);
                let ending = Ending { ticks: [frame.start, end], host: sample, polls: None, shape };
                self.end_call(&ending, is_watched.then_some(own_until));
            }
            Kind::Plain | Kind::Watched { .. } => {
                self.trace(
                    self.router.cells[cell as usize].place.node,
                    [frame.start, end],
                    shape,
                    0,
                );
                let Some(mut buffer) = self.router.buffer.current.hold() else { return true };
                buffer.add(cell, sample);
                let mut alone = Claim::default();
                let claim =
                    if frame.is_watched() { self.router.claims.of(cell) } else { &mut alone };
                let earlier = claim.earlier(
                    sample.total,
                    [frame.start, own_until],
                    &buffer.epoch,
                    &self.clock,
                );
                let is_recursive = frame.kind == Kind::Watched { is_recursive: true };
                if is_recursive || earlier.calls > 0 {
                    let extras = buffer.extras(cell);
                    extras.weight.recursive += u64::from(is_recursive);
                    extras.earlier.merge(earlier);
                }
            }
        }
        true
    }

    /// Makes `position` the parent of the spans that follow, until `token` exits.
    pub fn visit(&mut self, token: Token, position: Position) {
        let children = self.carry_here(position.node(), position);
        self.stack.push(token, Kind::Visit, Target { index: 0, children }, &mut self.router.claims);
    }

    /// Opens a frame, and returns its start. The clock is read last, so set-up is not in the span.
    #[inline(always)]
    pub fn push(&mut self, token: Token, kind: Kind, target: Target) -> u64 {
        let frame = self.stack.push(token, kind, target, &mut self.router.claims);
        if !matches!(kind, Kind::PassedOver) {
            frame.start = self.clock.now();
        }
        frame.start
    }

    #[inline(always)]
    fn pop(&mut self, token: Token) -> Option<Closed> {
        self.stack.close(token, self.clock.now(), &self.clock, &mut self.router.claims)
    }

    /// Begins a call that is on no stack yet.
    pub fn begin(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        from: Position,
        options: &Options<'_>,
    ) -> Option<Call> {
        let route = self.route(site, mute, from, options)?;
        let (stream, _entered) = current::stream_of_span(site.host_only, options.stream).unzip();
        Some(self.begin_call(site, from, route, stream, options.work))
    }

    /// Puts a poll of `call` on the stack. Returns the cell of its node, and the tick of its start.
    pub fn resume(&mut self, token: Token, mut call: Call, title: Title<'_>) -> (u32, u64) {
        let route = &mut call.route;
        route.cell = self.router.cell(Place::host(call.place.node), false);
        route.children = self.carry_here(call.parent, route.children);
        let (is_watched, Route { cell, children, .. }) = (route.may_overlap(), *route);
        self.calls.push(OpenCall { token, call, _stream: None, _range: title.push() });
        (cell, self.push(token, Kind::Call { is_watched }, Target { index: cell, children }))
    }

    /// Takes a poll off the stack. Returns the call, the poll's times and the tick of its end.
    pub fn suspend(&mut self, token: Token) -> Option<(Call, Sample, u64)> {
        let Closed { frame, sample, end, was_buried, .. } = self.pop(token)?;
        self.raise_call(token);
        let call = self.calls.pop()?.call;
        if call.is_timed() {
            let shape = if was_buried { Shape::Overlapping } else { Shape::Poll };
            self.trace(call.place.node, [frame.start, end], shape, 0);
        }
        Some((call, sample, end))
    }

    /// Ends a call that is on no stack, and may have begun on another lane.
    pub fn finish(&mut self, mut call: Call, ending: &Ending) {
        call.route.cell = self.router.cell(Place::host(call.place.node), false);
        self.calls.push(OpenCall { token: Token::ROOT, call, _stream: None, _range: None });
        self.end_call(ending, None);
    }

    /// `position`, which was reached from `parent` on some thread, as this lane is to go on with it.
    fn carry_here(&mut self, parent: NodeId, position: Position) -> Position {
        let here = self.position();
        position.away(!self.stack.is_empty() && (here.is_away() || here.node() != parent))
    }

    /// Absent if the call is to be left alone.
    #[inline(always)]
    fn route(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        from: Position,
        options: &Options<'_>,
    ) -> Option<Route> {
        if !self.refresh() {
            return None;
        }
        let route = self.router.route(site, mute, from, options.key)?;
        if self.stack.is_full() {
            let cell = self.router.cell(Place::host(NodeId::OVERFLOW), false);
            self.router.buffer.current.write(|buffer| buffer.extras(cell).calls_without_time += 1);
            return None;
        }
        Some(route)
    }

    #[inline(always)]
    fn begin_call(
        &mut self,
        site: &'static Site,
        from: Position,
        route: Route,
        stream: Option<Handle>,
        work: [u64; 3],
    ) -> Call {
        let (place, parent) = (self.router.place(route.cell, stream.as_ref()), from.node());
        let device = match stream {
            Some(stream) if route.pick == Pick::Timed => {
                self.begin_on_device(stream, parent, route)
            }
            _ => Err(Reason::Skipped),
        };
        Call { site, place, parent, route, work, device }
    }

    #[inline(always)]
    fn begin_on_device(
        &mut self,
        stream: Handle,
        parent: NodeId,
        route: Route,
    ) -> Result<DeviceSpan, Reason> {
        let queue = stream.queue().id();
        // An interval has no parent.
        let around = if parent == NodeId::INTERVALS { &mut [] } else { &mut self.calls[..] };
        let links = |capture| {
            let mut in_log = around.iter().rev().filter_map(|OpenCall { call, .. }| {
                let id = call.device.as_ref().ok()?.id;
                (id.queue == queue && id.capture == capture).then_some((call.route.cell, id.entry))
            });
            let is_alike =
                |&(cell, _): &(u32, u64)| self.router.claims.share_a_label(cell, route.cell);
            let parent = in_log.clone().next();
            let outer = if route.may_overlap() { in_log.find(is_alike) } else { None };
            [parent, outer].map(|span| span.map(|(_, entry)| entry))
        };
        self.tracks.begin(stream, queue, &self.clock, links).inspect_err(|&reason| {
            let mut spans = around.iter_mut().rev().filter_map(|it| it.call.device.as_mut().ok());
            if let Some(parent) = spans.find(|span| span.id.queue == queue) {
                parent.misses_a_child |= reason != Reason::Captured;
            }
        })
    }

    /// Makes the call of `token` the last of the `calls`.
    #[inline(always)]
    fn raise_call(&mut self, token: Token) {
        if self.calls.last().is_some_and(|last| last.token != token)
            && let Some(at) = self.calls.iter().rposition(|open| open.token == token)
        {
            self.calls[at..].rotate_left(1);
        }
    }

    /// Takes off the last of the `calls`, records its end event and counts it. A watched call comes with its `own_until`.
    #[inline(always)]
    fn end_call(&mut self, ending: &Ending, watched_until: Option<u64>) {
        let ([start, end], has_author) = (ending.ticks, self.author().is_some());
        let Some((OpenCall { call, .. }, outer)) = self.calls.split_last() else { return };
        let is_traced = call.is_timed() && has_author;
        let flow = if is_traced && call.device.is_ok() { timeline::new_id() } else { 0 };
        let recorded = match &call.device {
            Ok(span) if span.id.capture == 0 => {
                self.tracks.end(span, &self.clock).map(|it| (span, it))
            }
            Ok(span) => Err(self
                .tracks
                .end_in_graph(span, call.end(span, ending, end, Period::default(), 0))),
            Err(reason) => Err(*reason),
        };
        let cell = self.router.cell_beside(call.route.cell, call.place);
        let busy = ending.polls.filter(|_| call.is_timed());
        let busy = busy.map(|(busy, _)| (self.router.cell(call.place, true), busy));

        let Some(mut buffer) = self.router.buffer.current.hold() else { return };
        let epoch = buffer.epoch;
        if let Some((cell, busy)) = busy {
            buffer.add(cell, busy);
        }
        if let Some(author) = self.author.as_ref().filter(|_| is_traced) {
            let flow = if recorded.is_ok() { flow } else { 0 };
            let slice =
                Slice { ticks: ending.ticks, node: call.place.node, shape: ending.shape, flow };
            buffer.slices.add(author, slice);
        }
        let extras = call.count(&mut buffer, cell, ending, self.clock.floor);
        if call.is_timed() && (watched_until.is_some() || start < epoch.iteration_began) {
            let mut alone = Claim::default();
            let claim =
                if watched_until.is_some() { self.router.claims.of(cell) } else { &mut alone };
            let ticks = [start, watched_until.unwrap_or(end)];
            extras.earlier.merge(claim.earlier(ending.host.total, ticks, &epoch, &self.clock));
        }
        match recorded {
            Ok((span, (track, stamp, left))) => {
                extras.overhead +=
                    self.clock.between(span.entered, start) + self.clock.between(end, left);
                // While the buffer is held, so that the collector finds both or neither.
                let kind = entry::Kind::End(call.end(span, ending, left, Period::of(&epoch), flow));
                track.log.append(Entry { stamp, kind }, &span.stream);
                drop(buffer);
                track.resolve_if_unread(outer.is_empty(), epoch.number, left, &self.clock);
            }
            Err(reason) => extras.lost[reason as usize] += u64::from(call.place.stream.is_some()),
        }
        self.calls.truncate(outer.len());
    }

    fn trace(&mut self, node: NodeId, ticks: [u64; 2], shape: Shape, flow: u64) {
        if let (true, Some(author)) = (self.author().is_some(), &self.author) {
            let slice = Slice { ticks, node, shape, flow };
            self.router.buffer.current.write(|buffer| buffer.slices.add(author, slice));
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
        let filter_version = switches::filter_version();
        if std::mem::replace(&mut self.filter_version, filter_version) != filter_version {
            self.router.edges = Edges::new();
        }
        // The lane may have changed threads.
        let own = self.author.take().filter(|author| author.thread == process::thread_number());
        let new = || Author::this_thread(&self.recording.info);
        self.author = TIMELINE.is_open().then(|| own.unwrap_or_else(new));

        let needs_more = nvtx::is_attached() || ambient::is_set() || process::thread_is_ending();
        let is_fast = is_on && self.clock.is_counter() && !needs_more;
        (self.switches, self.fast_under) =
            (switches, if is_fast { switches } else { Switches::NEVER });
    }

    /// Sends the next span down the general path, which catches up with the settings.
    pub fn forget_settings(&mut self) {
        (self.switches, self.fast_under) = (Switches::NEVER, Switches::NEVER);
    }
}
