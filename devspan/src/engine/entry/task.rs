//! Calls that outlast a stack frame: intervals, and futures, whose span is a *task*.
//!
//! A task is on a lane's stack during each *poll*, and *waits* between them. A wait is its own if no
//! child future is under way. Recursive tasks wait at the same time as the outermost one around them,
//! so that one counts the waits of all.

use std::sync::Arc;
use std::task::Poll;

use super::access;
use crate::backend::Handle;
use crate::backend::current::{Choice, Scope};
use crate::engine::model::clock::Clock;
use crate::engine::model::nvtx::{Started, Title};
use crate::engine::model::switches::Switches;
use crate::engine::model::tree::{NodeId, Place};
use crate::engine::output::timeline::Shape;
use crate::engine::profiler::ProfilerRef;
use crate::engine::record::call::{Call, Ending};
use crate::engine::record::edges::Position;
use crate::engine::record::token::Token;
use crate::site::{Key, Mute, Options, Site};
use crate::summary::stats::Sample;

/// The span of one future, from its first poll to its completion or its drop.
pub struct Task {
    site: &'static Site,
    mute: &'static Mute,
    stream: Option<Option<Handle>>,
    key: Option<OwnedKey>,
    state: State,
}

enum OwnedKey {
    Integer(Key<'static>),
    Text(Box<str>),
}

#[allow(clippy::large_enum_variant)] // A box would be an allocation per call.
enum State {
    Unpolled { work: [u64; 3] },
    Running(Running),
    Over,
}

struct Running {
    profiler: ProfilerRef,
    /// During a poll it is on the lane's stack instead.
    call: Option<Call>,
    /// The start of the first poll and the end of the latest.
    ticks: Option<[u64; 2]>,
    /// The sum of its polls.
    busy: Sample,
    polls: u64,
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
    /// The counts of the poll around this one.
    outer_futures_begun: i64,
    outer_waiting: i64,
}

impl Task {
    pub fn new(site: &'static Site, mute: &'static Mute, options: Options<'_>) -> Self {
        let key = options.key.map(|key| match key {
            Key::Integer { negative, magnitude } => {
                OwnedKey::Integer(Key::Integer { negative, magnitude })
            }
            Key::Text(text) => OwnedKey::Text(text.into()),
        });
        let stream = options.stream.map(Option::<&Handle>::cloned);
        Self { site, mute, stream, key, state: State::Unpolled { work: options.work } }
    }

    pub fn poll<T>(&mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let _stream = self.stream.clone().map(|stream| Scope::enter(Choice::of(stream)));
        let result = {
            let _polling = self.resume();
            poll()
        };
        if result.is_ready() {
            self.finish(false);
        }
        result
    }

    fn resume(&mut self) -> Option<Polling<'_>> {
        let key = self.key.as_ref().map(|key| match key {
            OwnedKey::Integer(key) => *key,
            OwnedKey::Text(text) => Key::Text(text),
        });
        if let State::Unpolled { work } = self.state {
            let options = Options { stream: self.stream.as_ref().map(Option::as_ref), key, work };
            self.state = Running::begin(self.site, self.mute, None, &options)
                .map_or(State::Over, State::Running);
        }
        let State::Running(running) = &mut self.state else { return None };
        let title = Title(self.site.label, key);
        let (token, entered, outer_futures_begun, outer_waiting) = access::with_locks(|thread| {
            let call = running.call.take()?;
            let is_current = Arc::ptr_eq(thread.profiler(), &running.profiler);
            let entered = (!is_current).then(|| thread.enter_profiler(running.profiler.clone()));
            let token = thread.tokens.next();
            let lane = thread.current_lane();
            let begins = call.is_timed() && running.ticks.is_none();
            let outer_futures_begun = std::mem::take(&mut lane.futures_begun) + i64::from(begins);
            let was_waiting = running.is_waiting_inside(&call);
            let (cell, start) = lane.resume(token, call, title);
            let outer_waiting = std::mem::take(&mut lane.router.cells[cell as usize].waiting)
                - i64::from(was_waiting);
            running.wait_until(start, &lane.clock);
            Some((token, entered, outer_futures_begun, outer_waiting))
        })??;
        Some(Polling { running, token, entered, outer_futures_begun, outer_waiting })
    }

    fn finish(&mut self, is_cancelled: bool) {
        let State::Running(mut running) = std::mem::replace(&mut self.state, State::Over) else {
            return;
        };
        let (Some(call), Some([start, last_poll])) = (running.call.take(), running.ticks) else {
            return;
        };
        access::with_locks(|thread| {
            let lane = thread.lane_of(&running.profiler);
            let end = if is_cancelled { lane.clock.now() } else { last_poll };
            running.wait_until(end, &lane.clock);
            let busy = running.busy;
            let length = lane.clock.between(start, end).max(busy.length);
            let waited = if call.route.is_recursive { 0 } else { length - busy.length };
            let host = Sample {
                length,
                total: busy.total + waited,
                self_time: busy.self_time + running.own_waits.min(waited),
            };
            lane.futures_begun -= i64::from(call.is_timed());
            let shape = if is_cancelled { Shape::CancelledFuture } else { Shape::Future };
            if running.is_waiting_inside(&call) {
                let cell = lane.router.cell(Place::host(call.place.node), false);
                lane.router.cells[cell as usize].waiting -= 1;
            }
            let polls = Some((busy, running.polls));
            lane.finish(call, &Ending { ticks: [start, end], host, polls, shape });
        });
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.finish(true);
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
        access::with_locks(|thread| {
            let lane = thread.current_lane();
            let from = parent.unwrap_or_else(|| lane.position());
            let call = lane.begin(site, mute, from, options)?;
            let profiler = thread.profiler().clone();
            Some(Self {
                profiler,
                call: Some(call),
                ticks: None,
                busy: Sample::default(),
                polls: 0,
                children: 0,
                waiting: 0,
                own_waits: 0,
            })
        })?
    }

    /// Whether it is one of the `waiting` of the outermost task.
    fn is_waiting_inside(&self, call: &Call) -> bool {
        call.route.is_recursive && self.polls > 0 && self.children == 0
    }

    /// Ends the wait since the latest poll, if there has been one.
    fn wait_until(&mut self, tick: u64, clock: &Clock) {
        let [_, last_poll] = *self.ticks.get_or_insert([tick; 2]);
        if self.children == 0 || self.waiting > 0 {
            self.own_waits += clock.between(last_poll, tick);
        }
    }
}

impl Drop for Polling<'_> {
    fn drop(&mut self) {
        let running = &mut *self.running;
        access::with_locks(|thread| {
            let lane = thread.lane_of(&running.profiler);
            let begun = std::mem::replace(&mut lane.futures_begun, self.outer_futures_begun);
            running.children = running.children.saturating_add_signed(begun);
            if let Some((call, poll, end)) = lane.suspend(self.token) {
                running.polls += 1;
                let waiting = &mut lane.router.cells[call.route.cell as usize].waiting;
                if call.route.is_recursive {
                    *waiting += self.outer_waiting + i64::from(running.is_waiting_inside(&call));
                } else {
                    let inside = std::mem::replace(waiting, self.outer_waiting);
                    running.waiting = running.waiting.saturating_add_signed(inside);
                }
                (running.call, running.ticks) =
                    (Some(call), running.ticks.map(|[start, _]| [start, end]));
                running.busy.length += poll.length;
                running.busy.total += poll.total;
                running.busy.self_time += poll.self_time;
            }
            self.entered.and_then(|token| thread.leave_profiler(token));
        });
    }
}

/// A span outside the call tree. It ends when dropped, on any thread.
pub struct Interval(Option<OpenInterval>);

struct OpenInterval {
    running: Running,
    range: Option<Started>,
    start: u64,
}

impl Interval {
    pub fn start(site: &'static Site, mute: &'static Mute, options: Options<'_>) -> Self {
        let running = Running::begin(site, mute, Some(Position::at(NodeId::INTERVALS)), &options);
        Self(running.map(|running| {
            let range = Title(site.label, options.key).start();
            OpenInterval { range, start: running.profiler.recording.info.clock.now(), running }
        }))
    }
}

impl Drop for Interval {
    fn drop(&mut self) {
        let Some(OpenInterval { running, range, start }) = self.0.take() else { return };
        let Running { profiler, call: Some(call), .. } = running else { return };
        let clock = &profiler.recording.info.clock;
        let ticks = [start, clock.now()];
        drop(range);
        let host = Sample::whole(clock.between(start, ticks[1]));
        let ending = Ending { ticks, host, polls: None, shape: Shape::Interval };
        access::with_locks(|thread| thread.lane_of(&profiler).finish(call, &ending));
    }
}
