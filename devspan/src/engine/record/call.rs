//! A *call* is one pass through a site, as it is counted in a buffer.

use super::buffer::Buffer;
use super::claims::Claim;
use super::router::{Pick, Route};
use crate::engine::gpu::{DeviceSpan, End, Period};
use crate::engine::model::{Clock, NodeId, Place};
use crate::engine::output::Shape;
use crate::summary::{Sample, add_work};

/// What a poll costs on top of a plain span, in floors of the clock.
const POLL_COST: u64 = 8;

/// A future or an interval that has begun. It is on no stack and tied to no thread.
pub struct Detached {
    pub place: Place,
    pub parent: NodeId,
    pub route: Route,
    pub work: [u64; 3],
    pub device: Option<DeviceSpan>,
}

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
}

impl Call {
    /// A timed one without options.
    #[inline(always)]
    pub fn plain(ticks: [u64; 2], host: Sample, shape: Shape) -> Self {
        Self {
            ticks,
            host,
            shape,
            pick: Pick::Timed,
            is_recursive: false,
            work: [0; 3],
            own_until: None,
            polls: 0,
        }
    }

    /// Whether a cell's times say all there is to count of it.
    #[inline(always)]
    pub fn is_plain(&self, buffer: &Buffer) -> bool {
        let has_options = self.pick != Pick::Timed || self.work != [0; 3] || self.polls > 0;
        !has_options && self.own_until.is_none() && self.ticks[0] >= buffer.epoch.iteration_began
    }

    /// Its entry in a log, as if recording that took no time.
    #[inline(always)]
    pub fn end_of(&self, span: &DeviceSpan, place: Place) -> End {
        let (Self { work, ticks: [started, left], host, .. }, period) = (*self, Period::default());
        let DeviceSpan { entered, misses_a_child, .. } = *span;
        let may_launch =
            host.self_time == host.length && host.length >= span.stream.queue().launch_nanos;
        let (span, launcher) = (span.id.unwrap_or(0), may_launch.then_some(span.site));
        End { span, place, work, entered, started, left, launcher, misses_a_child, period, flow: 0 }
    }

    /// Counts the rest. `claim` is that of its label.
    pub fn count_extras(self, buffer: &mut Buffer, cell: u32, claim: &mut Claim, clock: &Clock) {
        let (epoch, extras) = (buffer.epoch, buffer.extras(cell));
        extras.cancelled += u64::from(self.shape == Shape::CancelledFuture);
        add_work(&mut extras.work, self.work);
        if let Pick::PassedOver { is_own_choice, .. } = self.pick {
            extras.calls_without_time += 1;
            extras.weight.passed_over += u64::from(is_own_choice);
            return;
        }
        extras.weight.recursive += u64::from(self.is_recursive);
        extras.overhead += clock.floor * POLL_COST * self.polls;
        let claim = if self.own_until.is_some() { claim } else { &mut Claim::default() };
        let ticks = [self.ticks[0], self.own_until.unwrap_or(self.ticks[1])];
        extras.earlier.merge(claim.earlier(self.host.total, ticks, &epoch, clock));
    }
}
