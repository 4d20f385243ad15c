//! Ties a device's clock to the host's.
//!
//! Devices only give the time between two events, CUDA as `f32` milliseconds, and their clocks
//! drift. So each span is measured from an anchor that was at most a tenth of a second old when the
//! span began, however long the run is and however late the span is read.

use std::prelude::rust_2024::*;

use crate::backend::queue::{Mark, Queue};
use crate::error::{Error, ErrorKind};
use crate::recorder::clock::Clock;

/// At a drift of 50 ppm this is an error of 5 µs.
const RENEW_AFTER_NANOS: u64 = 100_000_000;
/// It doubles with each failure, so a device that is always slow to answer costs under 0.1%.
const FIRST_PAUSE_NANOS: u64 = 5_000_000;
/// An anchor that could not be renewed for this long is no better than none.
const EXPIRE_AFTER_NANOS: u64 = 500_000_000;
/// An idle stream answers in a few microseconds. A slower answer says too little about the time.
const LONGEST_ROUND_TRIP_NANOS: u64 = 40_000;
/// Bounds the round trip on a clock that stands still.
const MOST_QUERIES: usize = 200;

/// An event whose time on the host's clock is known.
#[derive(Clone)]
pub struct Anchor {
    pub mark: Mark,
    pub host_tick: u64,
}

/// The latest anchor of one queue.
#[derive(Default)]
pub struct Anchoring {
    anchor: Option<Anchor>,
    /// The tick of a try that failed, and the nanoseconds until the next.
    pause: Option<(u64, u64)>,
    /// The event of a try that was too slow. A stream that shares its hardware queue with a busy
    /// one is not idle after all, and more records would pile up until one made the host wait.
    overdue: Option<Mark>,
    is_unsupported: bool,
}

impl Anchoring {
    /// The anchor, unless a new one is due.
    #[inline]
    pub fn fresh(&self, clock: &Clock, now: u64) -> Option<Anchor> {
        self.younger_than(RENEW_AFTER_NANOS, clock, now)
    }

    /// The anchor, unless it is of no more use.
    pub fn usable(&self, clock: &Clock, now: u64) -> Option<Anchor> {
        self.younger_than(EXPIRE_AFTER_NANOS, clock, now)
    }

    #[inline]
    fn younger_than(&self, nanos: u64, clock: &Clock, now: u64) -> Option<Anchor> {
        self.anchor.as_ref().filter(|anchor| clock.between(anchor.host_tick, now) < nanos).cloned()
    }

    /// Takes a new anchor if it may, and says whether it tried.
    pub fn renew(&mut self, queue: &Queue, spare: &mut Vec<Mark>, clock: &Clock, now: u64) -> bool {
        if self.is_unsupported
            || self.pause.is_some_and(|(tick, nanos)| clock.between(tick, now) < nanos)
            || queue.refuse_capture().is_err()
        {
            return false;
        }
        match self.take(queue, spare, clock) {
            Ok(Some(anchor)) => {
                self.pause = None;
                if let Some(old) = self.anchor.replace(anchor) {
                    queue.give_back(old.mark);
                }
            }
            failed => {
                self.is_unsupported =
                    failed.is_err_and(|error| error.kind() == ErrorKind::Unsupported);
                let nanos = self.pause.map_or(FIRST_PAUSE_NANOS, |(_, nanos)| 2 * nanos);
                self.pause = Some((now, nanos.min(RENEW_AFTER_NANOS)));
            }
        }
        true
    }

    fn take(
        &mut self,
        queue: &Queue,
        spare: &mut Vec<Mark>,
        clock: &Clock,
    ) -> Result<Option<Anchor>, Error> {
        if self.overdue.as_ref().is_some_and(|mark| queue.is_finished(mark) == Ok(false)) {
            return Ok(None);
        }
        let mark = self.overdue.take().map_or_else(|| queue.take(spare), Ok)?;
        // A stream's first use is slow, so it gets a second try.
        for _ in 0..2 {
            let before = clock.now();
            queue.record_now(&mark)?;
            for _ in 0..MOST_QUERIES {
                let is_finished = queue.is_finished(&mark)?;
                let after = clock.now();
                if clock.between(before, after) > LONGEST_ROUND_TRIP_NANOS {
                    break;
                }
                if is_finished {
                    return Ok(Some(Anchor { mark, host_tick: before.midpoint(after) }));
                }
            }
        }
        self.overdue = Some(mark);
        Ok(None)
    }
}
