//! The span of a future, which is a *task*.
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
use crate::engine::model::{Clock, Place, Pushed, Switches, Title, Token};
use crate::engine::output::Shape;
use crate::engine::profiler::{self, Held, ProfilerRef};
use crate::engine::record::fast::{self, FirstPoll, OuterCounts};
use crate::engine::record::{Call, Detached, Lane, Pick, Polled, Position, Request, Variant};
use crate::site::{Key, Mute, Options, Site};
use crate::summary::Sample;
use crate::sys::prefetch;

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
    Running(Held, Running),
    Over,
}

struct Running {
    call: Detached,
    /// The tick at which the latest poll ended.
    waits_since: u64,
    polls: u64,
    /// The sum of its polls.
    busy: Sample,
    /// The futures that began in its polls and have not ended.
    children: u32,
    /// The recursive tasks inside it that have no such child.
    waiting: u32,
    own_waits: u64,
}

/// Ends a poll, even one that panics.
struct Polling<'a> {
    task: &'a mut Task,
    /// At most one of these is present.
    first: Option<FirstPoll>,
    other: ManuallyDrop<Option<OtherPoll>>,
    is_ready: bool,
}

/// Any poll but a `FirstPoll`.
struct OtherPoll {
    /// Absent if it is not recorded.
    resumed: Option<Resumed>,
    _stream: Option<Scope>,
}

/// A poll that is on a lane's stack.
#[derive(Clone, Copy)]
struct Opened {
    token: Token,
    outer: OuterCounts,
}

struct Resumed {
    opened: Opened,
    /// Present if the thread had to enter the future's profiler.
    entered: Option<Token>,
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
        prefetch(self);
        let first = match self.state {
            State::Unpolled { variant: Some(variant), .. } => self.begin_first_poll(variant),
            _ => None,
        };
        let is_left_alone = matches!((&self.state, &self.stream), (State::Over, None));
        let other = (first.is_none() && !is_left_alone).then(|| self.begin_poll());
        let other = ManuallyDrop::new(other);
        let mut polling = Polling { task: self, first, other, is_ready: false };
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
        let mut adopt = |lane: &mut Lane| self.state.adopt(lane, poll);
        if access::with_fast_lane(Switches::glimpse(), |lane, _| adopt(lane)).is_none() {
            access::with_locks(|thread| thread.busy_lanes().find_map(adopt));
        }
        if is_ready {
            self.finish(Shape::Future);
        }
    }

    #[inline(never)]
    fn begin_poll(&mut self) -> OtherPoll {
        let _stream = self.stream.clone().map(|stream| Scope::enter(Choice::of(stream)));
        OtherPoll { resumed: self.resume(), _stream }
    }

    #[inline(never)]
    fn end_poll(&mut self, poll: OtherPoll, is_ready: bool) {
        if let (Some(resumed), State::Running(profiler, running)) = (poll.resumed, &mut self.state)
        {
            access::with_lane_of(profiler, |lane| running.end_poll(lane, resumed.opened));
            if let Some(token) = resumed.entered {
                access::with_locks(|thread| thread.leave_profiler(token));
            }
        }
        if is_ready {
            self.finish(Shape::Future);
        }
    }

    #[inline(always)]
    fn resume(&mut self) -> Option<Resumed> {
        if matches!(self.state, State::Unpolled { .. }) {
            self.begin();
        }
        let State::Running(profiler, running) = &mut self.state else { return None };
        match access::with_own_fast_lane(profiler, |lane| running.begin_poll(lane)) {
            Some(opened) => Some(Resumed { opened, entered: None, _range: None }),
            None => running.resume_in(profiler, Title(self.site.label, borrowed(&self.key))),
        }
    }

    #[inline(never)]
    fn begin(&mut self) {
        let State::Unpolled { work, cpu, ref tag, .. } = self.state else { return };
        let stream = self.stream.as_ref().map(Option::as_ref);
        let options = Options { stream, key: borrowed(&self.key), tag: borrowed(tag), work, cpu };
        self.state = match detach(self.site, self.mute, None, &options) {
            Some((profiler, call)) => State::Running(profiler, Running::new(call)),
            None => State::Over,
        };
    }

    fn finish(&mut self, shape: Shape) {
        if let State::Running(profiler, running) = &mut self.state
            && running.polls > 0
        {
            access::with_lane_of(profiler, |lane| running.finish(lane, shape));
        }
        self.state = State::Over;
    }
}

fn borrowed(key: &Option<Key<Box<str>>>) -> Option<Key<&str>> {
    key.as_ref().map(|key| key.map(|text| &**text))
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        if matches!(self.state, State::Running(..)) {
            self.finish(Shape::CancelledFuture);
        }
    }
}

impl Drop for Polling<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(first) = &self.first {
            self.task.end_first_poll(first, self.is_ready);
        } else if let Some(other) = self.other.take() {
            self.task.end_poll(other, self.is_ready);
        }
    }
}

impl State {
    /// Ends the first poll, and takes over from the fast path. Absent if the poll is not on this lane.
    #[inline(never)]
    fn adopt(&mut self, lane: &mut Lane, poll: &FirstPoll) -> Option<()> {
        let (call, polled) = Detached::adopt(lane, poll)?;
        // The program may have dropped the profiler during the poll.
        if let Some(profiler) = profiler::of(lane) {
            let (mut running, begun) = (Running::new(call), poll.outer.begun + 1);
            running.add_poll(lane, Some(polled), OuterCounts { begun, ..poll.outer });
            *self = Self::Running(profiler, running);
        }
        Some(())
    }
}

/// Begins a future or an interval under `parent`, or else under the thread's innermost span.
#[inline(always)]
pub(super) fn detach(
    site: &'static Site,
    mute: &'static Mute,
    parent: Option<Position>,
    options: &Options<'_>,
) -> Option<(Held, Detached)> {
    if Switches::glimpse().rule_out(site, mute) {
        return None;
    }
    environment::obey();
    access::with_locks(|thread| {
        let lane = thread.current_lane();
        let from = parent.unwrap_or_else(|| lane.position());
        let call = Detached::begin(lane, Request { site, mute, options }, from)?;
        Some((profiler::of(lane)?, call))
    })?
}

impl Running {
    #[inline(always)]
    fn new(call: Detached) -> Self {
        let (waits_since, polls, busy, children, waiting, own_waits) = Default::default();
        Self { call, waits_since, polls, busy, children, waiting, own_waits }
    }

    /// Begins a poll wherever the thread is.
    #[inline(never)]
    fn resume_in(&mut self, profiler: &ProfilerRef, title: Title<'_>) -> Option<Resumed> {
        if profiler.is_inherited() {
            return None;
        }
        access::with_locks(|thread| {
            let is_current = Arc::ptr_eq(thread.profiler(), profiler);
            let entered = (!is_current).then(|| thread.enter_profiler(profiler.clone()));
            let (lane, _range) = (thread.current_lane(), title.push());
            // A thread that only polls has no other occasion to catch up with the settings.
            lane.refresh();
            Resumed { opened: self.begin_poll(lane), entered, _range }
        })
    }

    #[inline(always)]
    fn begin_poll(&mut self, lane: &mut Lane) -> Opened {
        let token = Token::next();
        let start = self.call.resume(lane, token, self.children.into());
        self.wait_until(start, &lane.clock);
        let begins = self.polls == 0 && self.call.route.pick == Pick::Timed;
        let waiting = &mut lane.router.cells[self.call.route.cell as usize].waiting;
        let outer = OuterCounts {
            begun: mem::take(&mut lane.futures_begun) + i64::from(begins),
            waiting: mem::take(waiting) - self.counts_as_waiting(),
        };
        Opened { token, outer }
    }

    #[inline(never)]
    fn end_poll(&mut self, lane: &mut Lane, Opened { token, outer }: Opened) {
        let polled = self.call.suspend(lane, token);
        self.add_poll(lane, polled, outer);
    }

    #[inline(always)]
    fn add_poll(&mut self, lane: &mut Lane, polled: Option<Polled>, outer: OuterCounts) {
        let begun = mem::replace(&mut lane.futures_begun, outer.begun);
        self.children = self.children.saturating_add_signed(begun as i32);
        if let Some(Polled { end, host }) = polled {
            (self.polls, self.waits_since) = (self.polls + 1, end);
            self.busy.length += host.length;
            self.busy.total += host.total;
            self.busy.self_time += host.self_time;
        }
        let waiting = &mut lane.router.cells[self.call.route.cell as usize].waiting;
        if self.call.route.is_recursive {
            *waiting += outer.waiting + self.counts_as_waiting();
        } else {
            let inner = mem::replace(waiting, outer.waiting);
            self.waiting = self.waiting.saturating_add_signed(inner as i32);
        }
    }

    /// 1 if it is among the `waiting` of the outermost task.
    fn counts_as_waiting(&self) -> i64 {
        i64::from(self.call.route.is_recursive && self.polls > 0 && self.children == 0)
    }

    /// Ends the wait since the latest poll, if any.
    #[inline(always)]
    fn wait_until(&mut self, tick: u64, clock: &Clock) {
        if self.polls > 0 && (self.children == 0 || self.waiting > 0) {
            self.own_waits += clock.between(self.waits_since, tick);
        }
    }

    #[inline(never)]
    fn finish(&mut self, lane: &mut Lane, shape: Shape) {
        let (start, busy, route) = (self.call.start(), self.busy, self.call.route);
        let end = if shape == Shape::CancelledFuture { lane.clock.now() } else { self.waits_since };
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
