//! A lane's *board* shows its open spans to the collector, which reads it while the thread runs on.
//!
//! It has a *slot* for each frame of the stack. The lane writes it with plain stores.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};

use crate::sys::lock;

/// No frame is open here, nor above.
const END: u64 = u64::MAX;
/// The frame is not timed, or a notice shows its call.
const HIDDEN: u64 = u64::MAX - 1;

/// The slots in use. The lane takes the lock only to put in more of them.
#[derive(Default)]
pub struct Board(Mutex<Arc<[Slot]>>);

pub struct Slot {
    start: AtomicU64,
    cell: AtomicU32,
}

impl Board {
    /// Replaces the slots by `count` of them, which begin with the same content.
    pub fn resize(&self, count: usize) -> Arc<[Slot]> {
        let old = Arc::clone(&lock(&self.0));
        let slot = |at: usize| {
            let of = |slot: &Slot| (slot.start.load(Relaxed), slot.cell.load(Relaxed));
            let (start, cell) = old.get(at).map_or((END, 0), of);
            Slot { start: start.into(), cell: cell.into() }
        };
        let new: Arc<[Slot]> = (0..count).map(slot).collect();
        *lock(&self.0) = Arc::clone(&new);
        new
    }

    /// Gives the cell and the start of each open span, outermost first.
    pub fn read(&self, mut take: impl FnMut(u32, u64)) {
        for slot in lock(&self.0).iter().skip(1) {
            let (start, cell) = (slot.start.load(Acquire), slot.cell.load(Acquire));
            // A slot is cleared before it gets another cell, so the same start means the same span.
            if start == END || start != slot.start.load(Relaxed) {
                break;
            } else if start != HIDDEN {
                take(cell, start);
            }
        }
    }
}

impl Slot {
    /// For a slot that is clear or hidden.
    #[inline(always)]
    pub fn set_cell(&self, cell: u32) {
        self.cell.store(cell, Release);
    }

    #[inline(always)]
    pub fn show(&self, start: u64) {
        self.start.store(start, Release);
    }

    #[inline(always)]
    pub fn hide(&self) {
        self.start.store(HIDDEN, Relaxed);
    }

    #[inline(always)]
    pub fn clear(&self) {
        self.start.store(END, Relaxed);
    }

    pub fn copy_from(&self, other: &Self) {
        self.hide();
        self.set_cell(other.cell.load(Relaxed));
        self.show(other.start.load(Relaxed));
    }
}
