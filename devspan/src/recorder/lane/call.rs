//! Spans that need more than a clock: those with options, a stream or an NVTX range, and futures.

use std::sync::Arc;

use super::edges::Position;
use super::{Frame, Kind, Lane, MOST_OPEN_SPANS, Token};
use crate::backend::current::{self, Choice, Scope};
use crate::recorder::device::{Capture, OpenPair, Pending, Replay};
use crate::recorder::nvtx::{self, Title};
use crate::recorder::tree::{NodeId, Place};
use crate::site::{Mute, Options, Site};
use crate::summary::measures::add_work;
use crate::summary::stats::Sample;
use crate::summary::untimed::Reason;
use crate::sys::process;

/// A lane looks for finished events after this many device spans.
const COLLECT_EVERY: u64 = 32;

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
    pub is_cancelled: bool,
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
        let stream = options.stream.map(|stream| Scope::enter(Choice::of(stream.cloned())));
        match self.begin(site, mute, self.position, options) {
            Some((call, slot)) => {
                self.open(
                    token,
                    OpenCall::new(call, Title(site.label, options.key), stream),
                    Some(slot),
                );
            }
            // The children of a span that is filtered out still belong on its stream.
            None if stream.is_some() => self.visit(token, self.position, stream),
            None => return false,
        }
        true
    }

    /// Decides where a call is counted, and records its start event. Returns its slot too.
    pub fn begin(
        &mut self,
        site: &'static Site,
        mute: &'static Mute,
        from: Position,
        options: &Options<'_>,
    ) -> Option<(Call, u32)> {
        if !self.refresh() {
            return None;
        }
        let edge = self.edge(site, mute, from, options.key);
        let (kind, to) = self.choose(&edge)?;
        if self.frames.len() >= MOST_OPEN_SPANS {
            let slot = self.slot(Place::host(NodeId::OVERFLOW), false) as usize;
            self.mailbox
                .bank
                .write(|bank| bank.extras(&mut self.slots[slot].account).untimed_calls += 1);
            return None;
        }
        let place = self.slots[edge.slot as usize].account.place;
        let is_recursive = edge.is_recursive;
        let mut call =
            Call { place, kind, to, is_recursive, work: options.work, device: None, entered: 0 };

        let stream = match options.stream {
            _ if site.host_only => None,
            Some(stream) => stream.cloned(),
            None => current::stream(),
        };
        if let Some(stream) = stream {
            call.place.stream = Some(self.names.stream(&self.shared.tree, stream.name()));
            call.device = Some(Err(Reason::Skipped));
            if kind == Kind::Timed {
                call.entered = self.clock.now();
                let mut pair = self.tracks.begin(stream, &self.clock, call.entered);
                pair.iter_mut().for_each(|pair| self.link(pair, &call, from));
                call.device = Some(pair);
            }
        }
        Some((call, edge.slot))
    }

    /// Finds the enclosing spans on the same stream, whose self time and total depend on this one.
    fn link(&self, pair: &mut OpenPair, call: &Call, from: Position) {
        if from.node() == NodeId::INTERVALS {
            return;
        }
        let mut around = self.calls.iter().rev().filter_map(|(_, open)| {
            let other = open.call.device.as_ref()?.as_ref().ok()?;
            let is_alike = other.order == pair.order && other.is_in_graph == pair.is_in_graph;
            is_alike.then_some((open.call.place.node, &other.start))
        });
        let parent = around.clone().next().map(|(_, start)| Arc::clone(start));
        let outer = call.is_recursive.then(|| around.find(|&(node, _)| node == call.place.node));
        (pair.parent, pair.outer_call) =
            (parent, outer.flatten().map(|(_, start)| Arc::clone(start)));
    }

    /// Puts a call on the stack, and returns the tick at which it starts.
    pub fn open(&mut self, token: Token, open: OpenCall, slot: Option<u32>) -> u64 {
        let slot = slot.unwrap_or_else(|| self.slot(Place::host(open.call.place.node), false));
        self.push(token, Kind::Call, slot, open.call.to);
        self.calls.push((token, open));
        self.start_clock()
    }

    /// Takes a poll off the stack. Returns the call, the poll's times and the tick of its end.
    pub fn suspend(&mut self, token: Token) -> Option<(Call, Sample, u64)> {
        let frame = self.remove(token)?;
        self.close(frame)
    }

    pub(super) fn exit_call(&mut self, frame: Frame) {
        if let Some((call, host, end)) = self.close(frame) {
            self.finish(
                call,
                &Ending { ticks: [frame.start, end], host, busy: None, is_cancelled: false },
            );
        }
    }

    fn close(&mut self, frame: Frame) -> Option<(Call, Sample, u64)> {
        let end = self.clock.now();
        let at = self.calls.iter().rposition(|&(token, _)| token == frame.token)?;
        let call = self.calls.remove(at).1.call;
        let length =
            if call.kind == Kind::Timed { self.clock.between(frame.start, end) } else { 0 };
        let sample =
            frame.claim(length, &mut self.claimed, &mut self.slots[frame.slot as usize].claimed);
        Some((call, sample, end))
    }

    /// Records the call's end event, and counts it.
    pub fn finish(&mut self, call: Call, ending: &Ending) {
        let Call { place, kind, work, .. } = call;
        let [start, end] = ending.ticks;
        let mut overhead = 0;
        let device = call.device.map(|open| {
            let (pair, left) = self.tracks.end(open?, &self.clock)?;
            overhead = self.clock.between(call.entered, start) + self.clock.between(end, left);
            if pair.open.is_in_graph {
                self.tracks.capture.get_or_insert_default().spans.push((place, work, pair));
                return Err(Reason::Captured);
            }
            Ok(Pending::of_pair(place, work, pair, [start, left], &self.clock))
        });

        let slot = self.slot(place, false) as usize;
        let busy = ending.busy.map(|busy| (self.slot(place, true) as usize, busy));
        let asked = device.is_some();
        self.mailbox.bank.write(|bank| {
            if kind == Kind::Timed {
                bank.add(&mut self.slots[slot].account, ending.host);
                busy.into_iter()
                    .for_each(|(slot, busy)| bank.add(&mut self.slots[slot].account, busy));
            }
            let extras = bank.extras(&mut self.slots[slot].account);
            extras.untimed_calls += u64::from(kind != Kind::Timed);
            extras.passed_over += u64::from(kind == Kind::PassedOver);
            extras.cancelled += u64::from(ending.is_cancelled);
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
            self.device_spans += 1;
            if self.device_spans.is_multiple_of(COLLECT_EVERY) && process::may_call_drivers() {
                self.mailbox.collect_some();
            }
        }
    }

    /// Counts a call of each span in a graph that has just been launched.
    pub fn count_replay(&mut self, capture: &Capture, replay: &Result<Arc<Replay>, Reason>) {
        for (index, &(place, work, _)) in capture.spans.iter().enumerate() {
            let slot = self.slot(place, false) as usize;
            self.mailbox.bank.write(|bank| {
                let extras = bank.extras(&mut self.slots[slot].account);
                extras.untimed_calls += 1;
                extras.asked += 1;
                add_work(&mut extras.work, work);
                match replay {
                    Ok(replay) => bank.pending.push(Pending::of_replay(
                        place,
                        work,
                        Arc::clone(replay),
                        index,
                    )),
                    Err(reason) => extras.lost[*reason as usize] += 1,
                }
            });
        }
        for _ in 0..capture.spans.len().div_ceil(COLLECT_EVERY as usize) {
            self.mailbox.collect_some();
        }
    }
}
