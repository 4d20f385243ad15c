//! A *sampler* picks about one call in each *stride* to be timed, and *passes over* the others.
//!
//! Those are too cheap to pay for access to the buffer. So they go to a *counter* that only counts
//! up, and its reader remembers how far it has read.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::engine::model::{Place, Tally};
use crate::summary::Reason;
use crate::sys::SPREAD;

/// The first call is often slow, and must not stand for many. The second is timed at once, so that
/// a short run has an estimate too.
const PASSED_OVER_AT_FIRST: u32 = 1;

/// What a call that is passed over costs on each path, in tenths of the floor.
const SHORTCUT_COST: u64 = 1;
pub const FAST_COUNTING_COST: u64 = 4;
const GENERAL_COUNTING_COST: u64 = 13;

pub struct Sampler {
    pub counter: Arc<Counter>,
    /// The cell of its calls.
    pub cell: u32,
    /// How many of the next calls to pass over. All sites of the cell share it, since their samples
    /// have one weight.
    pub to_pass_over: u32,
    stride: u32,
    random: u64,
}

#[derive(Default)]
pub struct Counter {
    calls: AtomicU64,
    /// What they have cost beyond the shortcut, in tenths of the floor.
    surcharge: AtomicU64,
}

/// Calls that were passed over, and their cost in nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Counted {
    pub calls: u64,
    pub cost: u64,
}

pub struct CounterReader {
    counter: Arc<Counter>,
    /// The counter's calls and surcharge at the latest reading.
    read: [u64; 2],
    /// What that reading added.
    pub latest: Counted,
    pub place: Place,
    /// Whether the calls' own `every` passed over them, and not that of a span above them.
    is_own_choice: bool,
}

impl Sampler {
    /// A label that the budget begins to sample `is_new` no more.
    pub fn new(cell: u32, stride: u32, is_new: bool) -> Self {
        let (counter, to_pass_over) =
            (Arc::default(), if is_new { PASSED_OVER_AT_FIRST } else { 0 });
        Self { counter, cell, to_pass_over, stride, random: cell.into() }
    }

    /// Whether to time the next call. The gap after it is anything from 1 to twice the stride less 1,
    /// so that no period of the work fits it.
    #[inline]
    pub fn picks(&mut self) -> bool {
        if self.to_pass_over > 0 {
            self.to_pass_over -= 1;
            return false;
        }
        self.random = self.random.wrapping_add(SPREAD);
        let mixed = (self.random ^ self.random >> 31).wrapping_mul(SPREAD);
        let gaps = (2 * u64::from(self.stride) - 1).min(u32::MAX.into());
        self.to_pass_over = (((mixed >> 32) * gaps) >> 32) as u32;
        true
    }
}

impl Counter {
    /// Counts a call that took the shortcut.
    #[inline(always)]
    pub fn add_one(&self) {
        add(&self.calls, 1);
    }

    /// Counts a call that had a frame.
    #[inline(always)]
    pub fn add_one_with_a_frame(&self) {
        add(&self.calls, 1);
        add(&self.surcharge, FAST_COUNTING_COST - SHORTCUT_COST);
    }

    /// For a call that the general path has given its frame.
    pub fn charge_the_general_path(&self) {
        add(&self.surcharge, GENERAL_COUNTING_COST - FAST_COUNTING_COST);
    }
}

/// Only one thread writes.
#[inline(always)]
fn add(sum: &AtomicU64, more: u64) {
    sum.store(sum.load(Relaxed) + more, Relaxed);
}

impl CounterReader {
    pub fn new(sampler: &Sampler, place: Place, is_own_choice: bool) -> Self {
        let (counter, latest) = (Arc::clone(&sampler.counter), Counted::default());
        Self { counter, read: [0; 2], latest, place, is_own_choice }
    }

    /// Adds the calls since the last time.
    pub fn read_into(&mut self, tally: &mut Tally, floor: u64) {
        let now = [&self.counter.calls, &self.counter.surcharge].map(|sum| sum.load(Relaxed));
        let [calls, surcharge] = [0, 1].map(|at| now[at] - self.read[at]);
        self.latest = Counted::default();
        if calls == 0 {
            return;
        }
        let cost = (calls * SHORTCUT_COST + surcharge) * floor / 10;
        (self.read, self.latest) = (now, Counted { calls, cost });
        let measures = tally.at(self.place);
        measures.calls += calls;
        measures.overhead += cost;
        if self.place.stream.is_some() {
            measures.details.asked += calls;
            measures.details.lost[Reason::Skipped as usize] += calls;
        }
        if self.is_own_choice {
            measures.details.weight.passed_over += calls;
        }
    }
}
