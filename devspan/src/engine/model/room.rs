//! The one bound on what the tables of all threads and profilers hold together. Lanes get half of it and
//! trees the other half, so that many threads with one tree stop well short of it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const HALF: usize = 375_000_000;

/// By lanes, and by trees.
static TAKEN: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

/// One table's share in bytes, which it gives back when dropped.
#[derive(Default)]
pub struct Room<const OF_A_TREE: bool = false>(usize);

/// Whether tables must stop growing. What they would have added goes to the overflow row.
pub fn is_full() -> bool {
    TAKEN.iter().any(|taken| taken.load(Relaxed) >= HALF)
}

impl<const OF_A_TREE: bool> Room<OF_A_TREE> {
    pub fn bytes(&self) -> usize {
        self.0
    }

    pub fn take(&mut self, bytes: usize) {
        self.0 += bytes;
        TAKEN[usize::from(OF_A_TREE)].fetch_add(bytes, Relaxed);
    }
}

impl<const OF_A_TREE: bool> Drop for Room<OF_A_TREE> {
    fn drop(&mut self) {
        TAKEN[usize::from(OF_A_TREE)].fetch_sub(self.0, Relaxed);
    }
}
