//! Counts plain calls that sampling leaves untimed. They are too cheap to pay for a hand-over, so
//! the lane only ever counts up, and the reader remembers how far it has read.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::recorder::tally::Tally;
use crate::recorder::tree::Place;

/// The lane's end.
pub struct Counter(AtomicU64);

/// The reader's end.
pub struct Watch {
    count: Arc<Counter>,
    read: u64,
    place: Place,
    /// Whether the calls' own `every` left them untimed, and not that of a span above them.
    is_own_choice: bool,
}

impl Counter {
    pub fn new(place: Place, is_own_choice: bool) -> (Arc<Self>, Watch) {
        let count = Arc::new(Self(AtomicU64::new(0)));
        (Arc::clone(&count), Watch { count, read: 0, place, is_own_choice })
    }

    #[inline(always)]
    pub fn add_one(&self) {
        self.0.store(self.0.load(Relaxed) + 1, Relaxed);
    }
}

impl Watch {
    /// Adds the calls since the last time.
    pub fn read_into(&mut self, tally: &mut Tally) {
        let calls = self.count.0.load(Relaxed) - self.read;
        if calls > 0 {
            self.read += calls;
            let entry = tally.at(self.place);
            entry.measures.calls += calls;
            entry.passed_over += if self.is_own_choice { calls } else { 0 };
        }
    }
}
