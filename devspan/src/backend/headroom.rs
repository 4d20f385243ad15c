//! Keeps the events of spans from filling a launch queue.
//!
//! A record that finds the queue full makes the host wait, and no call tells how full it is. So
//! devspan counts its own records that the device has not reached, and stops short of the queue's
//! size. A program that launches anything in its spans fills the queue before devspan gets there.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::queue::{Mark, Queue};
use crate::backend::locks::lock;
use crate::error::{Error, ErrorKind};

/// One event in this many is kept, to learn from it how far the device has got.
const MILESTONE_EVERY: u64 = 32;

/// The records of spans in one launch queue.
#[derive(Default)]
pub struct Headroom {
    recorded: AtomicU64,
    /// The device has reached at least this many.
    reached: AtomicU64,
    milestones: Mutex<VecDeque<(u64, Mark)>>,
}

/// What a record is for, and the sixteenths of the queue at which it is refused.
#[derive(Clone, Copy)]
pub enum Boundary {
    Start = 14,
    /// The spans that have started get more room, so that they can end.
    End = 15,
}

impl Headroom {
    /// Fails if one more record might make the host wait.
    #[inline]
    pub fn check(&self, queue: &Queue, boundary: Boundary) -> Result<(), Error> {
        let Some(slots) = queue.quirks.launch_slots else { return Ok(()) };
        let most = u64::from(slots) * boundary as u64 / 16;
        if self.unreached() < most { Ok(()) } else { self.catch_up(queue, most) }
    }

    fn unreached(&self) -> u64 {
        self.recorded.load(Relaxed).saturating_sub(self.reached.load(Relaxed))
    }

    #[cold]
    fn catch_up(&self, queue: &Queue, most: u64) -> Result<(), Error> {
        while self.unreached() >= most {
            let mut milestones = lock(&self.milestones);
            let Some((_, oldest)) = milestones.front() else { break };
            // A failure is left for the record to report.
            if queue.is_finished(oldest) == Ok(false) {
                queue.refuse_capture()?;
                return Err(Error::new(
                    ErrorKind::TooManyEvents,
                    "the launch queue is nearly full",
                ));
            }
            if let Some((number, mark)) = milestones.pop_front() {
                self.reached.fetch_max(number, Relaxed);
                queue.give_back(mark);
            }
        }
        Ok(())
    }

    /// Notes that `mark` has just been recorded.
    #[inline]
    pub fn count(&self, queue: &Queue, mark: &Mark) {
        if queue.quirks.launch_slots.is_some() {
            let number = self.recorded.fetch_add(1, Relaxed) + 1;
            if number.is_multiple_of(MILESTONE_EVERY) {
                lock(&self.milestones).push_back((number, Arc::clone(mark)));
            }
        }
    }
}
