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

/// What a call that is passed over costs, in tenths of the floor. `every` has a shortcut on the host.
pub const COUNTING_COST: u64 = 4;
pub const SHORTCUT_COST: u64 = 1;

pub struct Sampler {
    pub counter: Arc<Counter>,
    /// Where the picked calls are counted.
    pub cell: u32,
    /// How many of the next calls to pass over. All sites of the cell share it, since their samples
    /// have one weight.
    pub to_pass_over: u32,
    stride: u32,
    random: u64,
}

#[derive(Default)]
pub struct Counter(AtomicU64);

pub struct CounterReader {
    pub counter: Arc<Counter>,
    pub read: u64,
    pub place: Place,
    /// Whether the calls' own `every` passed over them, and not that of a span above them.
    pub is_own_choice: bool,
    /// The nanoseconds that ten of its calls cost.
    pub cost_of_ten: u64,
}

impl Sampler {
    /// The budget samples only labels that have run, so only a sampler `by_every` skips the first call.
    pub fn new(cell: u32, stride: u32, by_every: bool) -> Self {
        let (counter, to_pass_over) =
            (Arc::default(), if by_every { PASSED_OVER_AT_FIRST } else { 0 });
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
    #[inline(always)]
    pub fn add_one(&self) {
        self.0.store(self.0.load(Relaxed) + 1, Relaxed);
    }
}

impl CounterReader {
    /// Adds the calls since the last time.
    pub fn read_into(&mut self, tally: &mut Tally) {
        let calls = self.counter.0.load(Relaxed) - self.read;
        if calls > 0 {
            self.read += calls;
            let measures = tally.at(self.place);
            measures.calls += calls;
            measures.overhead += calls * self.cost_of_ten / 10;
            if self.place.stream.is_some() {
                measures.details.asked += calls;
                measures.details.lost[Reason::Skipped as usize] += calls;
            }
            if self.is_own_choice {
                measures.details.weight.passed_over += calls;
            }
        }
    }
}
