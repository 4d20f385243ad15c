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
const RETRY_AFTER_NANOS: u64 = 5_000_000;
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
    last_try: Option<u64>,
    is_unsupported: bool,
}

impl Anchoring {
    /// Takes a new anchor if one is due, and says whether it tried.
    pub fn renew(&mut self, queue: &Queue, spare: &mut Vec<Mark>, clock: &Clock, now: u64) -> bool {
        let within = |tick: u64, nanos| clock.between(tick, now) < nanos;
        let is_younger = |anchor: &Anchor, nanos| within(anchor.host_tick, nanos);
        if self.is_unsupported
            || self.anchor.as_ref().is_some_and(|anchor| is_younger(anchor, RENEW_AFTER_NANOS))
            || self.last_try.is_some_and(|tick| within(tick, RETRY_AFTER_NANOS))
            || queue.refuse_capture().is_err()
        {
            return false;
        }
        self.last_try = Some(now);
        let old = match take(queue, spare, clock) {
            Ok(Some(anchor)) => self.anchor.replace(anchor),
            failed => {
                self.is_unsupported =
                    failed.is_err_and(|error| error.kind() == ErrorKind::Unsupported);
                self.anchor.take_if(|anchor| !is_younger(anchor, EXPIRE_AFTER_NANOS))
            }
        };
        queue.give_back(old.map(|anchor| anchor.mark));
        true
    }

    pub fn latest(&self) -> Option<Anchor> {
        self.anchor.clone()
    }
}

fn take(queue: &Queue, spare: &mut Vec<Mark>, clock: &Clock) -> Result<Option<Anchor>, Error> {
    let mark = queue.take(spare, 1)?;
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
    spare.push(mark);
    Ok(None)
}
