//! Making the host wait: it sleeps on the real clock and jumps on the virtual one.

use crate::context::ContextId;
use crate::state::Driver;
use crate::status::Outcome;
use crate::timeline::Mark;
use crate::{clock, thread};
use std::time::{Duration, Instant};

/// How long a jump of the virtual clock is held up for a host function, in real time.
const GRACE: Duration = Duration::from_millis(50);

impl Driver {
    /// A waiting call. It is counted even if the work has already finished.
    pub fn wait(&mut self, context: ContextId, marks: &[Mark]) -> Outcome {
        self.counters.waits += 1;
        for mark in marks {
            self.block_until(context, mark)?;
        }
        Ok(())
    }

    pub fn wait_for_context(&mut self, context: ContextId) -> Outcome {
        let mut marks = self.context(context)?.orphaned.clone();
        let streams = self.streams.values().filter(|s| s.context == context);
        marks.extend(streams.filter_map(|stream| stream.tail.clone()));
        self.wait(context, &marks)
    }

    pub fn block_until(&mut self, context: ContextId, mark: &Mark) -> Outcome {
        loop {
            self.check_health(context)?;
            let now = clock::now();
            match mark.time() {
                Some(time) if time <= now => return Ok(()),
                Some(time) if clock::is_virtual() => self.advance_to(time),
                Some(time) => self.sleep(Some(Duration::from_nanos(time - now))),
                None => {
                    self.jump_to_host_function(u64::MAX);
                    self.sleep(None);
                }
            }
        }
    }

    /// Moves the virtual clock, stopping at each host function on the way. Without those stops a
    /// short one would seem to last until the end of the jump.
    pub fn advance_to(&mut self, target: u64) {
        let span = Duration::from_nanos(target.saturating_sub(clock::now()));
        let deadline = Instant::now() + span.min(GRACE);
        while !thread::runs_host_functions() && self.jump_to_host_function(target) {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                break;
            };
            self.sleep(Some(left));
        }
        clock::jump_to(target);
        self.wake_due_jobs();
    }

    /// Says whether a host function runs now, after letting one begin that is due by `limit`.
    fn jump_to_host_function(&self, limit: u64) -> bool {
        let lane = &self.timeline.host_functions;
        match lane.next_start() {
            Some(start) if clock::is_virtual() && !lane.busy && start <= limit => {
                clock::jump_to(start);
                self.wake_due_jobs();
                true
            }
            _ => lane.busy,
        }
    }
}
