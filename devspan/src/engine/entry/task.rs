//! Calls that outlast a stack frame: intervals, and futures, whose span is a *task*.
//!
//! A task is on a lane's stack during each *poll*, and *waits* between them. A wait is its own if no
//! child future is under way. Recursive tasks wait at the same time as the outermost one around them,
//! so that one counts the waits of all.

use std::mem;
use std::sync::Arc;
use std::task::Poll;

use super::{access, environment};
use crate::backend::{Choice, Handle, Scope};
use crate::engine::model::{Clock, NodeId, Place, Pushed, Started, Switches, Title, Token};
use crate::engine::output::Shape;
use crate::engine::profiler::ProfilerRef;
use crate::engine::record::{Call, Detached, Lane, Pick, Position, Request};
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
    Unpolled { work: [u64; 3], cpu: bool, tag: Option<Key<Box<str>>> },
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
    running: &'a mut Running,
    token: Token,
    entered: Option<Token>,
    /// The lane's `futures_begun` and the cell's `waiting`, for the poll around this one.
    outer_counts: [i64; 2],
    _range: Option<Pushed>,
}

impl Task {
    pub fn new(site: &'static Site, mute: &'static Mute, options: Options<'_>) -> Self {
        let [key, tag] = [options.key, options.tag].map(|it| Some(it?.map(|&text| text.into())));
        let stream = options.stream.map(Option::<&Handle>::cloned);
        Self {
            site,
            mute,
            stream,
            key,
            state: State::Unpolled { work: options.work, cpu: options.cpu, tag },
        }
    }

    pub fn poll<T>(&mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let _stream = self.stream.clone().map(|stream| Scope::enter(Choice::of(stream)));
        let result = {
            let _polling = self.resume();
            poll()
        };
        if result.is_ready() {
            self.finish(Shape::Future);
        }
        result
    }

    fn resume(&mut self) -> Option<Polling<'_>> {
        let key = self.key.as_ref().map(|key| key.map(|text| &**text));
        if let State::Unpolled { work, cpu, ref tag } = self.state {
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
            let start = lane.resume(token, &mut running.call, running.children);
            running.wait_until(start, &lane.clock);
            let begins = running.polls == 0 && running.call.route.pick == Pick::Timed;
            let waiting = &mut lane.router.cells[running.call.route.cell as usize].waiting;
            let outer_counts = [
                mem::take(&mut lane.futures_begun) + i64::from(begins),
                mem::take(waiting) - running.counts_as_waiting(),
            ];
            Polling { running, token, entered, outer_counts, _range }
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
    fn drop(&mut self) {
        self.finish(Shape::CancelledFuture);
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
            let call = lane.begin(Request { site, mute, options }, from)?;
            let (ticks, polls, busy, children, waiting, own_waits) = Default::default();
            let profiler = thread.profiler().clone();
            Some(Self { profiler, call, ticks, polls, busy, children, waiting, own_waits })
        })?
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
        lane.finish(&mut self.call, call, Some(busy));
    }
}

impl Drop for Polling<'_> {
    fn drop(&mut self) {
        let Self { running, outer_counts: [outer_begun, outer_waiting], .. } = self;
        access::with_locks(|thread| {
            let Some(lane) = thread.lane_of(&running.profiler) else { return };
            let begun = mem::replace(&mut lane.futures_begun, *outer_begun);
            running.children = running.children.saturating_add_signed(begun);
            if let Some(poll) = lane.suspend(self.token, &mut running.call) {
                (running.polls, running.ticks[1]) = (running.polls + 1, poll.ticks[1]);
                running.busy.length += poll.host.length;
                running.busy.total += poll.host.total;
                running.busy.self_time += poll.host.self_time;
            }
            let waiting = &mut lane.router.cells[running.call.route.cell as usize].waiting;
            if running.call.route.is_recursive {
                *waiting += *outer_waiting + running.counts_as_waiting();
            } else {
                let inner = mem::replace(waiting, *outer_waiting);
                running.waiting = running.waiting.saturating_add_signed(inner);
            }
            self.entered.and_then(|token| thread.leave_profiler(token));
        });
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
            thread.lane_of(profiler).map(|it| it.finish(call, ended, None))
        });
    }
}
