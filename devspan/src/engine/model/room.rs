//! The one bound on what the tables of all threads and profilers hold together.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MOST_BYTES: usize = 350_000_000;

static TAKEN: AtomicUsize = AtomicUsize::new(0);

/// One table's share, which it gives back when dropped.
#[derive(Default)]
pub struct Room(usize);

/// Whether tables must stop growing. What they would have added goes to the overflow row.
pub fn is_full() -> bool {
    TAKEN.load(Relaxed) >= MOST_BYTES
}

impl Room {
    pub fn take(&mut self, bytes: usize) {
        self.0 += bytes;
        TAKEN.fetch_add(bytes, Relaxed);
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        TAKEN.fetch_sub(self.0, Relaxed);
    }
}
