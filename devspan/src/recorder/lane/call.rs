//! Spans that need more than a clock: those with options, a stream or an NVTX range, and futures.

use std::sync::Arc;

use super::Lane;
use super::edges::{Position, Rule};
use super::stack::{Frame, Kind, Token};
use crate::backend::cuda::ambient;
use crate::backend::current::{self, Choice, Scope};
use crate::backend::queue::Mark;
use crate::backend::{Handle, locks, teardown};
use crate::recorder::device::{Capture, OpenPair, Pending, Replay};
use crate::recorder::nvtx::{self, Title};
use crate::recorder::output::timeline::{Launch, Shape, Slice};
use crate::recorder::tree::{NodeId, Place};
use crate::site::{Key, Mute, Options, Site};
use crate::summary::measures::add_work;
use crate::summary::stats::Sample;
use crate::summary::untimed::Reason;
use crate::sys::process;

/// A lane looks for finished events after this many device spans.
const COLLECT_EVERY: u64 = 32;
/// It also looks after this long, or a program with few spans that never reads would get no times.
const COLLECT_AFTER_NANOS: u64 = 20_000_000;

/// A call that has begun. It is tied to no thread, so a future can carry it.
pub struct Call {
    place: Place,
    /// `Timed`, `PassedOver` or `Untimed`.
    kind: Kind,
    to: Position,
    pub is_recursive: bool,
    work: [u64; 3],
    /// Absent if it did not ask for device time.
    device: Option<Result<OpenPair, Reason>>,
    /// The tick at which its start event began to be recorded.
    entered: u64,
}

#[derive(Clone, Copy)]
struct Route {
    slot: u32,
    kind: Kind,
    to: Position,
    is_recursive: bool,
}

/// A call, or one poll of it, on a lane's stack.
pub struct OpenCall {
    pub call: Call,
    _stream: Option<Scope>,
    _range: Option<nvtx::Pushed>,
}

/// How a call ended on the host.
pub struct Ending {
    pub ticks: [u64; 2],
    pub host: Sample,
    pub busy: Option<Sample>,
    pub shape: Shape,
}

impl OpenCall {
    pub fn new(call: Call, title: Title<'_>, stream: Option<Scope>) -> Self {
        Self { call, _stream: stream, _range: title.push() }
    }
}

impl Call {
    pub fn is_timed(&self) -> bool {
        self.kind == Kind::Timed
    }
}

impl Lane {
    /// Opens any span. False if there is nothing to close.
    pub fn enter(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        options: &Options<'_>,
        token: Token,
    ) -> bool {
        let scope = options.stream.map(|stream| Scope::enter(Choice::of(stream.cloned())));
        let from = self.position();
        let Some(route) = self.route(site, mute, from, options.key) else {
            // The children of a span that is filtered out still belong on its stream.
            return scope.map(|scope| self.visit(token, from, Some(scope))).is_some();
        };
        let stream = self.stream_of(site, options);
        if stream.is_none() && scope.is_none() && options.work == [0; 3] && !nvtx::is_attached() {
            self.push(token, route.kind, route.slot, route.to, route.is_recursive);
        } else {
            let call = self.begin_on(route, stream, options.work, from);
            self.open(
                token,
                OpenCall::new(call, Title(site.label, options.key), scope),
                Some(route.slot),
            );
        }
        true
    }

    /// Begins a call that is on no stack yet.
    pub fn begin(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        from: Position,
        options: &Options<'_>,
    ) -> Option<Call> {
        let route = self.route(site, mute, from, options.key)?;
        let stream = self.stream_of(site, options);
        Some(self.begin_on(route, stream, options.work, from))
    }

    /// Decides where a call is counted, if at all, and whether it is timed.
    #[inline]
    fn route(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        from: Position,
        key: Option<Key<'_>>,
    ) -> Option<Route> {
        if !self.refresh() {
            return None;
        }
        let edge = self.edge(site, mute, from, key);
        let (kind, to) = self.choose(&edge)?;
        if self.stack.is_full() {
            let slot = self.slot(Place::host(NodeId::OVERFLOW), false) as usize;
            self.mailbox
                .bank
                .write(|bank| bank.extras(&self.slots[slot].account).untimed_calls += 1);
            return None;
        }
        Some(Route { slot: edge.slot, kind, to, is_recursive: edge.rule == Rule::Recursive })
    }

    #[inline]
    fn stream_of(&self, site: &Site, options: &Options<'_>) -> Option<Handle> {
        if self.stack.is_empty() && (Handle::any_made() || ambient::is_set()) {
            teardown::glance();
        }
        match options.stream {
            _ if site.host_only || locks::any_is_held() => None,
            Some(stream) => stream.cloned(),
            None => current::stream(),
        }
    }

    /// Records the call's start event.
    #[inline]
    fn begin_on(
        &mut self,
        route: Route,
        stream: Option<Handle>,
        work: [u64; 3],
        from: Position,
    ) -> Call {
        let Route { slot, kind, to, is_recursive } = route;
        let place = self.slots[slot as usize].account.place;
        let mut call = Call { place, kind, to, is_recursive, work, device: None, entered: 0 };
        if let Some(stream) = stream {
            call.place.stream = Some(self.names.stream(&self.shared.tree, stream.name()));
            call.device = Some(Err(Reason::Skipped));
            if kind == Kind::Timed {
                call.entered = self.clock.now();
                let order = stream.queue().order();
                let mut pair = self.tracks.begin(stream, &self.clock, call.entered);
                match &mut pair {
                    _ if from.node() == NodeId::INTERVALS => {}
                    Ok(pair) => self.link(pair, &call),
                    Err(Reason::Captured) => {}
                    Err(_) => self
                        .open_on(order, false)
                        .take(1)
                        .for_each(|(_, start)| start.miss_a_child()),
                }
                call.device = Some(pair);
            }
        }
        call
    }

    /// Finds the enclosing spans on the same stream, whose self time and total depend on this one.
    fn link(&self, pair: &mut OpenPair, call: &Call) {
        let mut around = self.open_on(pair.order, pair.is_in_graph);
        let parent = around.clone().next().map(|(_, start)| Arc::clone(start));
        let outer = call.is_recursive.then(|| around.find(|&(node, _)| node == call.place.node));
        (pair.parent, pair.outer_call) =
            (parent, outer.flatten().map(|(_, start)| Arc::clone(start)));
    }

    /// The nodes and start events of the spans that are open on one stream, innermost first.
    fn open_on(
        &self,
        order: (u64, u64),
        is_in_graph: bool,
    ) -> impl Iterator<Item = (NodeId, &Mark)> + Clone {
        self.calls.iter().rev().filter_map(move |(_, open)| {
            let other = open.call.device.as_ref()?.as_ref().ok()?;
            let is_alike = other.order == order && other.is_in_graph == is_in_graph;
            is_alike.then_some((open.call.place.node, &other.start))
        })
    }

    /// Puts a call on the stack, and returns the tick at which it starts.
    pub fn open(&mut self, token: Token, open: OpenCall, slot: Option<u32>) -> u64 {
        let slot = slot.unwrap_or_else(|| self.slot(Place::host(open.call.place.node), false));
        let Call { to, is_recursive, .. } = open.call;
        self.calls.push((token, open));
        self.push(token, Kind::Call, slot, to, is_recursive)
    }

    /// Takes a poll off the stack. Returns the call, the poll's times and the tick of its end.
    pub fn suspend(&mut self, token: Token) -> Option<(Call, Sample, u64)> {
        let end = self.clock.now();
        let (frame, sample) = self.pop(token, end)?;
        self.trace_popped(&frame, end, Shape::Poll);
        Some((self.take_call(token)?, sample, end))
    }

    pub(super) fn exit_call(&mut self, frame: &Frame, host: Sample, end: u64) {
        if let Some(call) = self.take_call(frame.token) {
            let shape = self.shape_of_popped(frame, Shape::Span);
            self.finish(call, &Ending { ticks: [frame.start, end], host, busy: None, shape });
        }
    }

    fn take_call(&mut self, token: Token) -> Option<Call> {
        let at = self.calls.iter().rposition(|&(own, _)| own == token)?;
        Some(self.calls.remove(at).1.call)
    }

    /// Records the call's end event, and counts it.
    pub fn finish(&mut self, call: Call, ending: &Ending) {
        let Call { place, kind, work, is_recursive, .. } = call;
        let [start, end] = ending.ticks;
        if call.device.is_some() && ending.shape != Shape::Span {
            // A future or an interval may be dropped by a thread-local destructor.
            teardown::glance();
        }
        let mut overhead = 0;
        let is_traced = kind == Kind::Timed && self.is_tracing();
        let mut slice =
            Slice { ticks: ending.ticks, node: place.node, shape: ending.shape, flow: 0 };
        let device = call.device.map(|open| {
            let (pair, left) = self.tracks.end(open?, &self.clock)?;
            overhead = self.clock.between(call.entered, start) + self.clock.between(end, left);
            if pair.open.is_in_graph {
                if let Some(capture) = &mut self.tracks.capture {
                    capture.spans.push((place, work, pair));
                }
                return Err(Reason::Captured);
            }
            let mut pending = Pending::of_pair(place, work, pair, [start, left], &self.clock);
            if is_traced {
                slice.flow = Launch::new_flow();
                pending.launch =
                    Some(self.launch(place.node, start, [call.entered, left], slice.flow));
            }
            Ok(pending)
        });
        if is_traced {
            self.trace(slice);
        }

        let slot = self.slot(place, false) as usize;
        let busy = ending.busy.map(|busy| (self.slot(place, true) as usize, busy));
        let asked = device.is_some();
        self.mailbox.bank.write(|bank| {
            if kind == Kind::Timed {
                bank.add(&self.slots[slot].account, ending.host);
                busy.into_iter().for_each(|(slot, busy)| bank.add(&self.slots[slot].account, busy));
            }
            let extras = bank.extras(&self.slots[slot].account);
            extras.untimed_calls += u64::from(kind != Kind::Timed);
            extras.passed_over += u64::from(kind == Kind::PassedOver);
            extras.recursive += u64::from(kind == Kind::Timed && is_recursive);
            extras.cancelled += u64::from(ending.shape == Shape::CancelledFuture);
            extras.asked += u64::from(asked);
            extras.overhead += overhead;
            add_work(&mut extras.work, work);
            match device {
                Some(Ok(pending)) => bank.pending.push(pending),
                Some(Err(reason)) => extras.lost[reason as usize] += 1,
                None => {}
            }
        });
        if asked {
            self.collect_if_due(end);
        }
    }

    fn collect_if_due(&mut self, now: u64) {
        self.device_spans += 1;
        // Inside another span, the delay would count as that one's device time.
        let is_overdue =
            self.calls.is_empty() && self.clock.between(self.looked_at, now) > COLLECT_AFTER_NANOS;
        if is_overdue {
            self.looked_at = now;
        }
        if (is_overdue || self.device_spans.is_multiple_of(COLLECT_EVERY))
            && process::may_call_drivers()
        {
            self.mailbox.collect_some(is_overdue);
        }
    }

    /// Counts a call of each span in a graph that has just been launched, after tick `began`.
    pub fn count_replay(
        &mut self,
        capture: &Capture,
        replay: &Result<Arc<Replay>, Reason>,
        began: u64,
    ) {
        let is_traced = self.is_tracing();
        for (index, &(place, work, _)) in capture.spans.iter().enumerate() {
            let slot = self.slot(place, false) as usize;
            self.mailbox.bank.write(|bank| {
                let extras = bank.extras(&self.slots[slot].account);
                extras.untimed_calls += 1;
                extras.asked += 1;
                add_work(&mut extras.work, work);
                match replay {
                    Ok(replay) => {
                        let mut pending =
                            Pending::of_replay(place, work, Arc::clone(replay), index);
                        pending.launch =
                            is_traced.then(|| self.launch(place.node, began, [began; 2], 0));
                        bank.pending.push(pending);
                    }
                    Err(reason) => extras.lost[*reason as usize] += 1,
                }
            });
        }
        for _ in 0..capture.spans.len().div_ceil(COLLECT_EVERY as usize) {
            self.mailbox.collect_some(false);
        }
    }
}
