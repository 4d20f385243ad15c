//! Counts each moment once in a label's total, when calls of that label overlap on one thread.
//!
//! A moment belongs to the newest open call. When a call ends, it *claims* the moments that were its
//! own, so what its label's claims grew by meanwhile is what newer calls took from it.

use crate::engine::model::{Clock, NameId};
use crate::sys::QuickMap;

pub struct Claims {
    pub clock: Clock,
    by_label: Vec<Claim>,
    /// For each name and for each cell, its index in `by_label`.
    of_name: QuickMap<NameId, u32>,
    of_cell: Vec<u32>,
}

#[derive(Default)]
pub struct Claim {
    /// A running sum, in nanoseconds.
    pub claimed: u64,
    /// The start of the iteration, the end of the warm-up and the start of the window, each with what
    /// was claimed after it.
    pub since: [(u64, u64); 3],
}

impl Claims {
    pub fn new(clock: Clock) -> Self {
        Self { clock, by_label: Vec::new(), of_name: QuickMap::default(), of_cell: Vec::new() }
    }

    pub fn add_cell(&mut self, name: NameId) {
        self.of_cell.push(*self.of_name.entry(name).or_insert_with(|| {
            self.by_label.push(Claim::default());
            self.by_label.len() as u32 - 1
        }));
    }

    pub fn of(&mut self, cell: u32) -> &mut Claim {
        &mut self.by_label[self.of_cell[cell as usize] as usize]
    }

    /// A number that the cells of one label share.
    pub fn label_of(&self, cell: u32) -> u32 {
        self.of_cell[cell as usize]
    }

    pub fn share_a_label(&self, cell: u32, other: u32) -> bool {
        self.of_cell[cell as usize] == self.of_cell[other as usize]
    }
}
