//! The figures of some calls that are about threads: the CPU time of the calling threads, and how
//! evenly other threads shared the calls' children. A *job* is the spans of one `Context::run`.

use alloc::vec::Vec;
use core::time::Duration;

use super::stats::duration;

/// The CPU time of the timed calls that asked for it. Times are in nanoseconds, with each moment
/// once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuTime {
    pub calls: u64,
    pub time: u128,
    /// The estimate for the calls that sampling passed over. Files do not have it.
    pub passed_over: u128,
}

/// The nanoseconds of jobs on each thread, by the thread's number. At the end of an iteration the
/// threads are *ranked*: numbered anew, with 0 for the busiest. Otherwise a sum of iterations would
/// look even where the threads take turns in being the slowest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Jobs(pub Vec<(usize, u128)>);

/// How evenly the threads were loaded that ran a label's children through
/// [`context`](crate::context()).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Balance<'a>(pub(crate) &'a Jobs);

impl CpuTime {
    pub fn merge(&mut self, other: Self) {
        add_fields!(self, other => calls, time, passed_over);
    }
}

impl Jobs {
    pub fn add(&mut self, thread: usize, nanos: u128) {
        match self.0.binary_search_by_key(&thread, |it| it.0) {
            Ok(at) => self.0[at].1 = self.0[at].1.saturating_add(nanos),
            Err(at) => self.0.insert(at, (thread, nanos)),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for &(thread, nanos) in &other.0 {
            self.add(thread, nanos);
        }
    }

    pub fn rank(&mut self) {
        self.0.sort_unstable_by_key(|&(_, nanos)| core::cmp::Reverse(nanos));
        for ((thread, _), rank) in self.0.iter_mut().zip(0..) {
            *thread = rank;
        }
    }

    pub fn times(&self) -> impl Iterator<Item = u128> {
        self.0.iter().map(|&(_, nanos)| nanos)
    }
}

impl Balance<'_> {
    /// The most threads that ran any in one iteration. A thread that got no job is not known.
    pub fn threads(&self) -> usize {
        self.0.0.len()
    }

    /// The host time of the children on each iteration's busiest thread.
    pub fn busiest(&self) -> Duration {
        duration(self.0.times().max().unwrap_or(0))
    }

    /// The mean thread's time as a share of the busiest one's. It is 1 if all had as much to do.
    pub fn evenness(&self) -> f64 {
        let all: f64 = self.0.times().map(|nanos| nanos as f64).sum();
        all / self.threads() as f64 / (self.busiest().as_nanos() as f64).max(1.0)
    }
}
