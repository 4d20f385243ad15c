//! A *call* is a span that needs more than a frame: one with options, a stream or an NVTX range, a
//! future or an interval. It is tied to no thread, so a future can carry it.

use std::num::NonZeroU16;

use super::buffer::{Buffer, Extras};
use super::router::{Pick, Route};
use super::token::Token;
use crate::backend::current::Scope;
use crate::engine::gpu::entry::{End, Period};
use crate::engine::gpu::track::DeviceSpan;
use crate::engine::model::nvtx;
use crate::engine::model::tree::{NodeId, Place};
use crate::engine::output::timeline::Shape;
use crate::site::Site;
use crate::summary::measures::add_work;
use crate::summary::stats::Sample;
use crate::summary::untimed::Reason;

/// What a call costs on top of a plain span, and what each of its polls does, in floors of the clock.
const CALL_COST: u64 = 1;
const POLL_COST: u64 = 8;

pub struct Call {
    pub site: &'static Site,
    pub place: Place,
    pub parent: NodeId,
    pub route: Route,
    pub work: [u64; 3],
    /// Or why it has none, which only counts if its place has a stream.
    pub device: Result<DeviceSpan, Reason>,
}

/// A call, or one poll of it, on a lane's stack.
pub struct OpenCall {
    pub token: Token,
    pub call: Call,
    pub _stream: Option<Scope>,
    pub _range: Option<nvtx::Pushed>,
}

/// How a call ended on the host.
#[derive(Clone, Copy)]
pub struct Ending {
    pub ticks: [u64; 2],
    pub host: Sample,
    /// For a future: the sum of its polls, and their number.
    pub polls: Option<(Sample, u64)>,
    pub shape: Shape,
}

impl Call {
    #[inline(always)]
    pub fn is_timed(&self) -> bool {
        self.route.pick == Pick::Timed
    }

    /// Counts all but its device time in `cell`.
    #[inline(always)]
    pub fn count<'a>(
        &self,
        buffer: &'a mut Buffer,
        cell: u32,
        ending: &Ending,
        floor: u64,
    ) -> &'a mut Extras {
        if self.is_timed() {
            buffer.add(cell, ending.host);
        }
        let extras = buffer.extras(cell);
        extras.cancelled += u64::from(ending.shape == Shape::CancelledFuture);
        extras.asked += u64::from(self.place.stream.is_some());
        add_work(&mut extras.work, self.work);
        match self.route.pick {
            Pick::Timed => {
                extras.weight.recursive += u64::from(self.route.is_recursive);
                extras.overhead +=
                    floor * (CALL_COST + POLL_COST * ending.polls.map_or(0, |it| it.1));
            }
            Pick::PassedOver { is_own_choice, .. } => {
                extras.calls_without_time += 1;
                extras.weight.passed_over += u64::from(is_own_choice);
            }
        }
        extras
    }

    /// What its stream's log needs to know of its end, whose record returned at tick `left`.
    #[inline(always)]
    pub fn end(
        &self,
        span: &DeviceSpan,
        ending: &Ending,
        left: u64,
        period: Period,
        flow: u64,
    ) -> End {
        let Sample { length, self_time, .. } = ending.host;
        let launch = span.stream.queue().quirks.shortest_launch;
        let may_launch =
            self_time == length && launch.is_none_or(|it| u128::from(length) > it.as_nanos());
        End {
            span: span.id.entry,
            place: self.place,
            work: self.work,
            entered: span.entered,
            started: ending.ticks[0],
            left,
            period,
            launcher: may_launch.then(|| NonZeroU16::MIN | (self.site.address() >> 2) as u16),
            misses_a_child: span.misses_a_child,
            flow,
        }
    }
}
