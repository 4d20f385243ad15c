//! Calls that outlast a stack frame: intervals, and futures, whose span is a *task*.
//!
//! A task is on a lane's stack during each *poll*, and *waits* between them. A wait is its own if no
//! child future is under way. Recursive tasks wait at the same time as the outermost one around them,
//! so that one counts the waits of all.

use std::mem::{self, ManuallyDrop};
use std::sync::Arc;
use std::task::Poll;

use super::access::{self, Here};
use super::environment;
use crate::backend::{Choice, Handle, Scope};
use crate::engine::model::{Clock, NodeId, Place, Pushed, Started, Switches, Title, Token};
use crate::engine::output::Shape;
use crate::engine::profiler::ProfilerRef;
use crate::engine::record::fast::{self, FirstPoll, OuterCounts};
use crate::engine::record::{Call, Detached, Lane, Pick, Position, Request, Variant};
use crate::site::{Key, Mute, Options, Site};
use crate::summary::Sample;

/// The span of one future, from its first poll to its completion or its drop.
pub struct Task {
    site: &'static Site,
    mute: &'static Mute,
    stream: Option<Option<Handle>>,
    key: Option<Key<Box<str>>>,
    state: State,
}

#[allow(clippy::large_enum_variant)] // A box would be an allocation per call.
enum State {
    /// It has a variant if its first poll may take the fast path.
    Unpolled {
        work: [u64; 3],
        cpu: bool,
        tag: Option<Key<Box<str>>>,
        variant: Option<Variant>,
    },
    Running(Running),
    Over,
}

struct Running {
    profiler: ProfilerRef,
    call: Detached,
    /// The start of the first poll and the end of the latest.
    ticks: [u64; 2],
    polls: u64,
    /// The sum of its polls.
    busy: Sample,
    /// The futures that began in its polls and have not ended.
    children: u64,
    /// The recursive tasks inside it that have no such child.
    waiting: u64,
    own_waits: u64,
}

/// Ends a poll, even one that panics.
struct Polling<'a> {
    task: &'a mut Task,
    /// At most one of these is present.
    first: Option<FirstPoll>,
    general: ManuallyDrop<Option<GeneralPoll>>,
    is_ready: bool,
}

/// A poll on the general path.
struct GeneralPoll {
    /// Absent if it is not recorded.
    resumed: Option<Resumed>,
    _stream: Option<Scope>,
}

struct Resumed {
    token: Token,
    /// Present if the thread had to enter the future's profiler.
    entered: Option<Token>,
    outer: OuterCounts,
    _range: Option<Pushed>,
}

impl Task {
    #[inline(always)]
    pub fn new(site: &'static Site, mute: &'static Mute, options: Options<'_>) -> Self {
        let owned = |key: Option<Key<&str>>| Some(key?.map(|&text| text.into()));
        Self {
            site,
            mute,
            stream: options.stream.map(Option::<&Handle>::cloned),
            key: owned(options.key),

            state: State::Unpolled {
                work: options.work,
                cpu: options.cpu,
                tag: owned(options.tag),
                variant: Variant::without_a_name(options.key)
                    .filter(|_| !options.has_more_than_a_key()),
            },
        }
    }

    #[inline]
    pub fn poll<T>(&mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let first = match self.state {
            State::Unpolled { variant: Some(variant), .. } => self.begin_first_poll(variant),
            _ => None,
        };
        let general = ManuallyDrop::new(first.is_none().then(|| self.begin_poll()));
        let mut polling = Polling { task: self, first, general, is_ready: false };
        let result = poll();
        polling.is_ready = result.is_ready();
        result
    }

    #[inline(never)]
    fn begin_first_poll(&self, variant: Variant) -> Option<FirstPoll> {
        let (site, switches) = (self.site, Switches::glimpse());
        let begin = |lane: &mut _, thread: &_| fast::begin_first_poll(lane, thread, site, variant);
        if switches.rule_out(site, self.mute) {
            None
        } else if let Some(mut vouched) = Here::find().vouched_under(switches) {
            vouched.with(begin)
        } else if access::needs_a_stream(site) {
            None
        } else {
            access::with_fast_lane(switches, begin)
        }
    }

    #[inline(never)]
    fn end_first_poll(&mut self, poll: &FirstPoll, is_ready: bool) {
        let end = |lane: &mut Lane| fast::end_only_poll(lane, poll);
        let end = || match Here::find().vouched() {
            Some(mut vouched) => vouched.with(|lane, _| end(lane)),
            None => access::with_lane(end),
        };
        if is_ready && end().is_some() {
            self.state = State::Over;
        } else {
            self.adopt(poll, is_ready);
        }
    }

    #[inline(never)]
    fn adopt(&mut self, poll: &FirstPoll, is_ready: bool) {
        self.state = State::Over;
        access::with_locks(|it| it.busy_lanes().any(|lane| self.state.adopt(lane, poll)));
        if is_ready {
            self.finish(Shape::Future);
        }
    }

    #[inline(never)]
    fn begin_poll(&mut self) -> GeneralPoll {
        let _stream = self.stream.clone().map(|stream| Scope::enter(Choice::of(stream)));
        GeneralPoll { resumed: self.resume(), _stream }
    }

    #[inline(never)]
    fn end_poll(&mut self, poll: GeneralPoll, is_ready: bool) {
        if let (Some(resumed), State::Running(running)) = (poll.resumed, &mut self.state) {
            access::with_locks(|thread| {
                if let Some(lane) = thread.lane_of(&running.profiler) {
                    running.end_poll(lane, resumed.token, resumed.outer, lane.clock.now());
                }
                resumed.entered.and_then(|token| thread.leave_profiler(token));
            });
        }
        if is_ready {
            self.finish(Shape::Future);
        }
    }

    fn resume(&mut self) -> Option<Resumed> {
        let key = self.key.as_ref().map(|key| key.map(|text| &**text));
        if let State::Unpolled { work, cpu, ref tag, .. } = self.state {
            let tag = tag.as_ref().map(|tag| tag.map(|text| &**text));
            let options =
                Options { stream: self.stream.as_ref().map(Option::as_ref), key, tag, work, cpu };
            self.state = Running::begin(self.site, self.mute, None, &options)
                .map_or(State::Over, State::Running);
        }
        let State::Running(running) = &mut self.state else { return None };
        if running.profiler.is_inherited() {
            return None;
        }
        access::with_locks(|thread| {
            let is_current = Arc::ptr_eq(thread.profiler(), &running.profiler);
            let entered = (!is_current).then(|| thread.enter_profiler(running.profiler.clone()));
            let (token, lane) = (Token::next(), thread.current_lane());
            let _range = Title(self.site.label, key).push();
            let start = running.call.resume(lane, token, running.children);
            running.wait_until(start, &lane.clock);
            let begins = running.polls == 0 && running.call.route.pick == Pick::Timed;
            let waiting = &mut lane.router.cells[running.call.route.cell as usize].waiting;
            let outer = OuterCounts {
                begun: mem::take(&mut lane.futures_begun) + i64::from(begins),
                waiting: mem::take(waiting) - running.counts_as_waiting(),
            };
            Resumed { token, entered, outer, _range }
        })
    }

    fn finish(&mut self, shape: Shape) {
        if let State::Running(running) = &mut self.state
            && running.polls > 0
        {
            access::with_locks(|thread| {
                thread.lane_of(&running.profiler).map(|it| running.finish(it, shape))
            });
        }
        self.state = State::Over;
    }
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        if matches!(self.state, State::Running(_)) {
            self.finish(Shape::CancelledFuture);
        }
    }
}

impl Drop for Polling<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(first) = &self.first {
            self.task.end_first_poll(first, self.is_ready);
        } else if let Some(general) = self.general.take() {
            self.task.end_poll(general, self.is_ready);
        }
    }
}

impl State {
    /// Takes over from the fast path, and ends the first poll. False if the poll is not on this lane.
    #[inline(always)]
    fn adopt(&mut self, lane: &mut Lane, poll: &FirstPoll) -> bool {
        let end = lane.clock.now();
        let Some((call, start)) = Detached::adopt(lane, poll) else { return false };
        let Some(profiler) = lane.owner.upgrade().and_then(|it| it.downcast().ok()) else {
            // The program has dropped the profiler during the poll.
            return lane.exit(poll.token);
        };
        *self = Self::Running(Running::new(profiler, call, start));
        if let Self::Running(running) = self {
            let outer = OuterCounts { begun: poll.outer.begun + 1, ..poll.outer };
            running.end_poll(lane, poll.token, outer, end);
        }
        true
    }
}

impl Running {
    /// Begins a call under `parent`, or else under the thread's innermost span.
    fn begin(
        site: &'static Site,
        mute: &'static Mute,
        parent: Option<Position>,
        options: &Options<'_>,
    ) -> Option<Self> {
        if Switches::glimpse().rule_out(site, mute) {
            return None;
        }
        environment::obey();
        access::with_locks(|thread| {
            let lane = thread.current_lane();
            let from = parent.unwrap_or_else(|| lane.position());
            let call = Detached::begin(lane, Request { site, mute, options }, from)?;
            Some(Self::new(thread.profiler().clone(), call, 0))
        })?
    }

    #[inline(always)]
    fn new(profiler: ProfilerRef, call: Detached, start: u64) -> Self {
        let (polls, busy, children, waiting, own_waits) = Default::default();
        Self { profiler, call, ticks: [start; 2], polls, busy, children, waiting, own_waits }
    }

    fn end_poll(&mut self, lane: &mut Lane, token: Token, outer: OuterCounts, end: u64) {
        let begun = mem::replace(&mut lane.futures_begun, outer.begun);
        self.children = self.children.saturating_add_signed(begun);
        if let Some(poll) = self.call.suspend(lane, token, end) {
            (self.polls, self.ticks[1]) = (self.polls + 1, poll.ticks[1]);
            self.busy.length += poll.host.length;
            self.busy.total += poll.host.total;
            self.busy.self_time += poll.host.self_time;
        }
        let waiting = &mut lane.router.cells[self.call.route.cell as usize].waiting;
        if self.call.route.is_recursive {
            *waiting += outer.waiting + self.counts_as_waiting();
        } else {
            let inner = mem::replace(waiting, outer.waiting);
            self.waiting = self.waiting.saturating_add_signed(inner);
        }
    }

    /// 1 if it is among the `waiting` of the outermost task.
    fn counts_as_waiting(&self) -> i64 {
        i64::from(self.call.route.is_recursive && self.polls > 0 && self.children == 0)
    }

    /// Ends the wait since the latest poll, or begins the first poll.
    fn wait_until(&mut self, tick: u64, clock: &Clock) {
        if self.polls == 0 {
            self.ticks = [tick; 2];
        } else if self.children == 0 || self.waiting > 0 {
            self.own_waits += clock.between(self.ticks[1], tick);
        }
    }

    fn finish(&mut self, lane: &mut Lane, shape: Shape) {
        let ([start, last_poll], busy, route) = (self.ticks, self.busy, self.call.route);
        let end = if shape == Shape::CancelledFuture { lane.clock.now() } else { last_poll };
        self.wait_until(end, &lane.clock);
        let length = lane.clock.between(start, end).max(busy.length);
        let waited = if route.is_recursive { 0 } else { length - busy.length };
        let self_time = busy.self_time + self.own_waits.min(waited);
        let host = Sample { length, total: busy.total + waited, self_time };
        lane.futures_begun -= i64::from(route.pick == Pick::Timed);
        if route.is_recursive {
            let cell = lane.router.cell(Place::host(self.call.place.node), false);
            lane.router.cells[cell as usize].waiting -= self.counts_as_waiting();
        }
        let call = Call { polls: self.polls, ..Call::plain([start, end], host, shape) };
        self.call.finish(lane, call, Some(busy));
    }
}

/// A span outside the call tree. It ends when dropped, on any thread.
pub struct Interval(Option<(Running, Option<Started>)>);

impl Interval {
    pub fn start(site: &'static Site, mute: &'static Mute, options: Options<'_>) -> Self {
        let running = Running::begin(site, mute, Some(Position::at(NodeId::INTERVALS)), &options);
        Self(running.map(|mut running| {
            let range = Title(site.label, options.key).start();
            running.ticks[0] = running.profiler.recording.info.clock.now();
            running.call.start_at(running.ticks[0]);
            (running, range)
        }))
    }
}

impl Drop for Interval {
    fn drop(&mut self) {
        let Some((Running { profiler, call, ticks, .. }, range)) = &mut self.0 else { return };
        let clock = &profiler.recording.info.clock;
        let (start, end) = (ticks[0], clock.now());
        *range = None;
        let host = Sample::whole(clock.between(start, end));
        let ended = Call::plain([start, end], host, Shape::Interval);
        access::with_locks(|thread| {
            thread.lane_of(profiler).map(|it| call.finish(it, ended, None))
        });
    }
}
