//! What the files need to know of a profiler. They may hold it after the profiler has gone.

use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use crate::recorder::clock::Clock;
use crate::recorder::tree::Tree;

pub struct Source {
    /// The global profiler has 0.
    pub id: u64,
    pub name: Option<Arc<str>>,
    pub tree: Arc<Mutex<Tree>>,
    clock: Clock,
    /// Its first tick, and the nanoseconds from the start of the first profiler to that.
    origin: (u64, u64),
}

impl Source {
    /// `now` is a tick that `clock` has just given.
    pub fn new(name: Option<Arc<str>>, tree: Arc<Mutex<Tree>>, clock: Clock, now: u64) -> Self {
        static NAMED: AtomicU64 = AtomicU64::new(0);
        static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
        let origin = (now, FIRST.elapsed().as_nanos() as u64);
        let id = if name.is_some() { NAMED.fetch_add(1, Relaxed) + 1 } else { 0 };
        Self { id, name, tree, clock, origin }
    }

    /// Where `tick` is on the timeline that all profilers share, in nanoseconds.
    pub fn time_of(&self, tick: u64) -> u64 {
        self.clock.between(self.origin.0, tick).saturating_add(self.origin.1)
    }
}

/// An iteration, as both files are told of it.
#[derive(Clone, Copy)]
pub struct Iteration {
    pub number: u64,
    /// Its start, and its end or the present.
    pub ticks: [u64; 2],
    pub is_warmup: bool,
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
