//! Works out when queued work ends.
//!
//! Most work has a known length, so its end is computed when it is queued, usually as a time in the
//! future. Work of unknown length becomes a *job* for a thread of `worker`, and whatever depends on
//! it stays blocked until that job is done.

use crate::abi::{Handle, Map};
use crate::clock;
use crate::context::ContextId;
use crate::kernel::Launch;
use crate::state::State;
use crate::transfer::Transfer;
use crate::worker::{Lane, Task};
use simlink::{Activity, Interval, Name};
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

pub type HostFunction = unsafe extern "C" fn(data: usize);

#[derive(Clone)]
pub enum Work {
    /// Only takes its place in the stream's order.
    Nothing,
    /// A kernel that lasts this many device nanoseconds.
    Spin(Name, u64),
    Transfer(Transfer),
    Free(u64),
    Kernel(Arc<Launch>),
    Host(HostFunction, usize),
}

impl Work {
    /// What CUPTI records of it.
    pub fn activity(&self) -> Option<Activity> {
        match self {
            Self::Spin(name, _) => Some(Activity::Kernel { name: *name }),
            Self::Kernel(launch) => Some(Activity::Kernel { name: launch.name }),
            Self::Transfer(transfer) => Some(transfer.activity()),
            Self::Nothing | Self::Free(_) | Self::Host(..) => None,
        }
    }
}

/// The host times at which one piece of work starts and ends, once they are known.
#[derive(Clone, Default)]
pub struct Mark(Arc<OnceLock<Interval>>);

impl Mark {
    pub fn interval(&self) -> Option<Interval> {
        self.0.get().copied()
    }

    /// When the work ends.
    pub fn time(&self) -> Option<u64> {
        self.interval().map(|interval| interval.end)
    }

    pub fn has_passed(&self) -> bool {
        self.time().is_some_and(|time| time <= clock::now())
    }

    pub fn set(&self, start: u64, end: u64) {
        self.0.get_or_init(|| Interval { start, end });
    }
}

struct Op {
    context: ContextId,
    work: Work,
    issued: u64,
    after: Vec<Mark>,
    done: Mark,
}

impl Op {
    fn start(&self) -> Option<u64> {
        let later = |start: u64, mark: &Mark| Some(start.max(mark.time()?));
        self.after.iter().try_fold(self.issued, later)
    }
}

#[derive(Default)]
pub struct Timeline {
    blocked: Map<Handle, VecDeque<Op>>,
    /// One thread runs all host functions, as the real driver may.
    pub host_functions: Lane,
    pub kernels: Lane,
}

impl State {
    pub fn schedule(
        &mut self,
        stream: Handle,
        context: ContextId,
        work: Work,
        after: Vec<Mark>,
        done: Mark,
    ) {
        let op = Op { context, work, issued: clock::now(), after, done };
        match op.start() {
            Some(start) => self.begin(op, start),
            None => self.timeline.blocked.entry(stream).or_default().push_back(op),
        }
    }

    /// Begins all the work that a finished job has unblocked.
    pub fn unblock(&mut self) {
        let mut blocked = std::mem::take(&mut self.timeline.blocked);
        let mut progress = true;
        while std::mem::take(&mut progress) {
            for ops in blocked.values_mut() {
                while let Some(start) = ops.front().and_then(Op::start) {
                    self.begin(ops.pop_front().unwrap(), start);
                    progress = true;
                }
            }
        }
        blocked.retain(|_, ops| !ops.is_empty());
        self.timeline.blocked = blocked;
    }

    fn begin(&mut self, op: Op, start: u64) {
        let Op { context, done, .. } = op;
        if self.check_health(context).is_err() {
            return done.set(start, start);
        }
        let outcome = match op.work {
            Work::Nothing => Ok(0),
            Work::Spin(_, duration) => Ok(duration),
            Work::Transfer(transfer) => transfer.run(&self.heap),
            Work::Free(address) => self.heap.free(address).map(|()| 0),
            Work::Kernel(launch) if clock::is_virtual() => launch.run(&self.heap.snapshot(context)),
            // Interpreting takes real time, which must not be charged to the launching thread.
            Work::Kernel(launch) => {
                return self.add_job(context, Task::Kernel(launch), start, done);
            }
            Work::Host(function, data) => {
                return self.add_job(context, Task::Host(function, data), start, done);
            }
        };
        let duration = outcome.unwrap_or_else(|status| {
            self.fault(context, status);
            0
        });
        done.set(start, start.saturating_add(self.device_clock.host_duration(start, duration)));
    }
}
