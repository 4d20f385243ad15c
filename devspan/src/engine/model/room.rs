//! Bounds the memory of all tables that grow with the number of labels, over all threads and
//! profilers.
//!
//! The lanes' caches and the profilers' trees may each take half of the bound. All tables stop
//! growing when either half is used up. So a process with many threads and one tree stays well
//! below the bound.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const HALF: usize = 375_000_000;

/// The bytes that lanes have taken, and those that trees have.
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
