//! A *call* is one pass through a site, as it is counted in a buffer.

use super::buffer::Buffer;
use super::claims::Claim;
use crate::engine::gpu::{DeviceSpan, End};
use crate::engine::model::{Clock, Epoch, Period, Place};
use crate::engine::output::Shape;
use crate::summary::{CpuTime, Earlier, Sample, add_work};

/// What a timed span costs, in tenths of the floor.
pub const SPAN_COST: u64 = 13;
/// What a future or an interval adds if it is detached, and each poll.
const DETACHED_COST: u64 = 34;
const POLL_COST: u64 = 23;
/// What reading the CPU time twice adds.
const CPU_COST: u64 = 100;

/// A call that has ended on the host.
#[derive(Clone, Copy)]
pub struct Call {
    pub ticks: [u64; 2],
    pub host: Sample,
    pub shape: Shape,
    pub pick: Pick,
    pub is_recursive: bool,
    pub work: [u64; 3],
    /// For a watched frame: the tick at which a newer call of its label took over for good, or its end.
    pub own_until: Option<u64>,
    pub polls: u64,
    /// Its part of its label's CPU time, if it took that.
    pub cpu: Option<u64>,
}

/// A call is passed over by its own `every`, or by that of a span above it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Timed,
    PassedOver { is_own_choice: bool },
}

impl Call {
    /// A timed one without options.
    #[inline(always)]
    pub fn plain(ticks: [u64; 2], host: Sample, shape: Shape) -> Self {
        let (is_recursive, work, own_until, polls, cpu) = Default::default();
        Self { ticks, host, shape, pick: Pick::Timed, is_recursive, work, own_until, polls, cpu }
    }

    /// Whether a cell's times say all there is to count of it.
    #[inline(always)]
    pub fn is_plain(&self, buffer: &Buffer) -> bool {
        let has_options = self.pick != Pick::Timed
            || self.work != [0; 3]
            || self.cpu.is_some()
            || self.is_detached();
        !has_options && self.own_until.is_none() && self.ticks[0] >= buffer.plain_from
    }

    /// Its entry in a log, as if recording that took no time.
    #[inline(always)]
    pub fn end_of(&self, span: &DeviceSpan, place: Place) -> End {
        let (Self { work, ticks: [started, left], host, .. }, period) = (*self, Period::default());
        let DeviceSpan { entered, misses_a_child, .. } = *span;
        let may_launch = (span.stream.queue().launch_nanos..=host.self_time).contains(&host.length);
        let (span, launcher) = (span.id.unwrap_or(0), may_launch.then_some(span.site));
        End { span, place, work, entered, started, left, launcher, misses_a_child, period, flow: 0 }
    }

    #[inline(always)]
    fn is_detached(&self) -> bool {
        self.polls > 0 || self.shape == Shape::Interval
    }

    /// Counts the rest. A watched frame needs the `claim` of its label.
    #[inline(always)]
    pub fn count_extras(
        self,
        buffer: &mut Buffer,
        cell: u32,
        clock: &Clock,
        claim: Option<&mut Claim>,
    ) {
        let (epoch, plain_from) = (buffer.epoch, buffer.plain_from);
        let (extras, floor) = (buffer.extras(cell), clock.floor);
        extras.details.cancelled += u64::from(self.shape == Shape::CancelledFuture);
        add_work(&mut extras.details.work, self.work);
        let detached = if self.is_detached() { DETACHED_COST } else { 0 };
        extras.overhead += floor * (detached + POLL_COST * self.polls) / 10;
        if let Pick::PassedOver { is_own_choice } = self.pick {
            extras.calls_without_time += 1;
            extras.overhead += floor * SPAN_COST / 10;
            extras.details.weight.passed_over += u64::from(is_own_choice);
            return;
        }
        if let Some(time) = self.cpu {
            extras.details.cpu.merge(CpuTime {
                calls: 1,
                time: time.min(self.host.length).into(),
                passed_over: 0,
            });
            extras.overhead += floor * CPU_COST * self.polls.max(1) / 10;
        }
        extras.details.weight.recursive += u64::from(self.is_recursive);

        if claim.is_none() && self.ticks[0] >= plain_from {
            return;
        }
        let [time, in_warmup, before_window] = self.earlier(clock, claim, &epoch);
        extras.details.earlier.merge(Earlier { time, calls: (time > 0).into(), in_warmup });
        buffer.before_window.extend((before_window > 0).then_some((cell, before_window as u64)));
    }

    /// How much of its total is before the periods of `epoch`.
    #[inline(always)]
    fn earlier(self, clock: &Clock, claim: Option<&mut Claim>, epoch: &Epoch) -> [u128; 3] {
        let (Self { ticks: [start, end], own_until, .. }, total) = (self, self.host.total);
        let since = if let Some(claim) = claim { &mut claim.since } else { &mut [(0, 0); 3] };
        let mut before = |at: usize, began: u64| {
            let claimed = if since[at].0 == began { since[at].1 } else { 0 };
            let room = || clock.wall(began, own_until.unwrap_or(end)).saturating_sub(claimed);
            let inside = if start < began { total.min(room()) } else { total };
            since[at] = (began, claimed + inside);
            u128::from(total - inside)
        };
        [
            before(0, epoch.iteration_began),
            before(1, epoch.warmup_ended),
            before(2, epoch.window_began),
        ]
    }
}
