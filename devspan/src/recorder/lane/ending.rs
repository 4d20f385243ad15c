//! How a [`Call`] ends and is counted.

use std::mem;
use std::sync::Arc;

use super::Lane;
use super::call::{Call, Facts};
use super::routes::Pick;
use super::stack::Frame;
use super::token::Token;
use crate::backend::teardown;
use crate::recorder::device::{Capture, OpenPair, Pair, Pending, Replay};
use crate::recorder::output::timeline::{Launch, Shape, Slice};
use crate::summary::measures::add_work;
use crate::summary::stats::Sample;
use crate::summary::untimed::Reason;
use crate::sys::process;

/// A lane looks for finished events after this many device spans.
const COLLECT_EVERY: u64 = 32;
/// It also looks after this long, or a program with few spans that never reads would get no times.
const COLLECT_AFTER_NANOS: u64 = 20_000_000;

/// How a call ended on the host.
#[derive(Clone, Copy)]
pub struct Ending {
    pub ticks: [u64; 2],
    pub host: Sample,
    pub busy: Option<Sample>,
    pub shape: Shape,
}

impl Lane {
    /// Takes a poll off the stack. Returns the call, the poll's times and the tick of its end.
    pub fn suspend(&mut self, token: Token) -> Option<(Call, Sample, u64)> {
        let end = self.clock.now();
        let (frame, sample) = self.pop(token, end)?;
        self.trace_popped(frame, end, Shape::Poll);
        let (facts, pair) = self.take_call(token)?;
        Some((Call { facts, pair }, sample, end))
    }

    #[inline(always)]
    pub(super) fn exit_call(&mut self, frame: Frame, host: Sample, end: u64) {
        if let Some((facts, pair)) = self.take_call(frame.token) {
            let shape = self.shape_of_popped(frame, Shape::Span);
            let slot = self.slot_beside(frame.target.index, facts.place);
            self.count_call(
                facts,
                pair,
                slot,
                Ending { ticks: [frame.start, end], host, busy: None, shape },
            );
        }
    }

    #[inline(always)]
    fn take_call(&mut self, token: Token) -> Option<(Facts, Result<OpenPair, Reason>)> {
        if self.calls.last()?.token != token {
            let at = self.calls.iter().rposition(|open| open.token == token)?;
            self.calls[at..].rotate_left(1);
        }
        let Call { facts, pair } = &mut self.calls.last_mut()?.call;
        let taken = (*facts, mem::replace(pair, Err(Reason::Skipped)));
        self.calls.truncate(self.calls.len() - 1);
        Some(taken)
    }

    /// Ends a call that is on no stack.
    pub fn finish(&mut self, Call { facts, pair }: Call, ending: Ending) {
        if facts.place.stream.is_some() {
            // A future or an interval may be dropped by a thread-local destructor.
            teardown::glance();
        }
        let slot = self.slot(facts.place, false);
        self.count_call(facts, pair, slot, ending);
    }

    /// Records the call's end event, and counts it.
    #[inline(always)]
    fn count_call(
        &mut self,
        facts: Facts,
        pair: Result<OpenPair, Reason>,
        slot: u32,
        ending: Ending,
    ) {
        let Facts { place, pick, work, is_recursive, .. } = facts;
        let Ending { ticks, host, busy, shape } = ending;
        let is_traced = facts.is_timed() && self.is_tracing();
        let (mut overhead, mut flow) = (0, 0);
        let pending = match pair {
            Ok(open) => {
                self.record_end(facts, open, ticks, &mut overhead, is_traced.then_some(&mut flow))
            }
            Err(reason) => Err(reason),
        };
        if is_traced {
            self.trace(Slice { ticks, node: place.node, shape, flow });
        }

        let busy = busy.map(|busy| (self.slot(place, true), busy));
        let Some(mut bank) = self.mailbox.bank.hold() else { return };
        let extras = bank.extras(slot);
        extras.cancelled += u64::from(shape == Shape::CancelledFuture);
        extras.overhead += overhead;
        add_work(&mut extras.work, work);
        match pick {
            Pick::Timed => extras.recursive += u64::from(is_recursive),
            Pick::Untimed { is_own_choice, .. } => {
                extras.untimed_calls += 1;
                extras.passed_over += u64::from(is_own_choice);
            }
        }
        extras.asked += u64::from(place.stream.is_some());
        match pending {
            Ok(pending) => bank.pending.push(pending),
            Err(reason) => extras.lost[reason as usize] += u64::from(place.stream.is_some()),
        }
        if facts.is_timed() {
            bank.add(slot, host);
            busy.into_iter().for_each(|(slot, busy)| bank.add(slot, busy));
        }
        drop(bank);
        if place.stream.is_some() {
            self.collect_if_due(ticks[1]);
        }
    }

    /// Notes the nanoseconds of both records in `overhead`, and for a timeline its arrow in `flow`.
    #[inline(always)]
    fn record_end(
        &mut self,
        Facts { place, work, .. }: Facts,
        open: OpenPair,
        [start, end]: [u64; 2],
        overhead: &mut u64,
        flow: Option<&mut u64>,
    ) -> Result<Pending, Reason> {
        let (mark, left) = match self.tracks.end(&open, &self.clock) {
            Ok(end) => end,
            Err(reason) => {
                self.tracks.abandon(open);
                return Err(reason);
            }
        };
        let OpenPair { entered, anchor_tick, is_in_graph, .. } = open;
        *overhead = self.clock.between(entered, start) + self.clock.between(end, left);
        if is_in_graph {
            if let Some(capture) = &mut self.tracks.capture {
                capture.spans.push((place, work, Pair::new(open, mark)));
            }
            return Err(Reason::Captured);
        }
        let launch = flow.map(|flow| {
            *flow = Launch::new_flow();
            self.launch(place.node, start, [entered, left], *flow)
        });
        let inside =
            [self.clock.between(anchor_tick, start), self.clock.between(anchor_tick, left)];
        Ok(Pending::of_pair(place, work, launch, Pair::new(open, mark), inside))
    }

    #[inline]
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
            let slot = self.slot(place, false);
            self.mailbox.bank.write(|bank| {
                let extras = bank.extras(slot);
                extras.untimed_calls += 1;
                extras.asked += 1;
                add_work(&mut extras.work, work);
                match replay {
                    Ok(replay) => {
                        let launch =
                            is_traced.then(|| self.launch(place.node, began, [began; 2], 0));
                        bank.pending.push(Pending::of_replay(
                            place,
                            work,
                            launch,
                            Arc::clone(replay),
                            index,
                        ));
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
