//! What the files need to know about a profiler and its iterations. It is kept apart from the
//! profiler, because an item may still wait to be written when its profiler has been dropped.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::time_axis::TimeAxis;
use crate::engine::model::{Clock, Tree};
use crate::sys::lock;

pub struct ProfilerInfo {
    /// The global profiler has 0, and no name.
    pub id: u64,
    pub name: Option<Arc<str>>,
    pub clock: Clock,
    pub own_clock: Option<fn() -> u64>,
    /// The program has it switched off, and only attached commands want its spans.
    pub is_borrowed: AtomicBool,
    pub axis: Arc<TimeAxis>,
    pub tree: Mutex<Tree>,
}

#[derive(Clone, Copy)]
pub struct IterationInfo {
    pub number: u64,
    /// Its start, and its end or the present.
    pub ticks: [u64; 2],
    pub is_warmup: bool,
    pub is_window: bool,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Finished,
    /// It was open at a flush.
    Open,
    /// It was open when its profiler closed.
    Last,
}

impl ProfilerInfo {
    /// About the least memory that one holds, with a small tree.
    pub const LEAST_BYTES: usize = 1 << 10;

    /// About how much memory an item keeps alive that is the last to hold it.
    pub fn bytes(&self) -> usize {
        Self::LEAST_BYTES + lock(&self.tree).bytes()
    }

    /// Whether devspan's own threads may read its clock. One that the program has supplied may work
    /// only on the program's threads.
    pub fn has_system_clock(&self) -> bool {
        self.own_clock.is_none()
    }

    /// Without `now`, the profiler uses the system's clock.
    pub fn new(name: Option<&str>, now: Option<fn() -> u64>) -> Self {
        static NAMED: AtomicU64 = AtomicU64::new(0);
        let own_clock = now.map(Clock::of_nanos);
        Self {
            id: name.map_or(0, |_| NAMED.fetch_add(1, Relaxed) + 1),
            name: name.map(Arc::from),
            clock: own_clock.unwrap_or_else(Clock::system),
            own_clock: now,
            is_borrowed: AtomicBool::new(false),
            axis: TimeAxis::of(own_clock),
            tree: Mutex::new(Tree::new()),
        }
    }
}
