//! Counts each moment once in a label's total, when calls of that label overlap on one thread.
//!
//! A moment belongs to the newest open call. When a call ends, it *claims* the moments that were its
//! own, so what its label's claims grew by meanwhile is what newer calls took from it.

use crate::engine::model::{Clock, Epoch, NameId};
use crate::summary::Earlier;
use crate::sys::QuickMap;

#[derive(Default)]
pub struct Claims {
    by_label: Vec<Claim>,
    /// For each name and for each cell, its index in `by_label`.
    of_name: QuickMap<NameId, u32>,
    of_cell: Vec<u32>,
}

#[derive(Default)]
pub struct Claim {
    /// A running sum, in nanoseconds.
    pub claimed: u64,
    /// The start of the iteration and the end of the warm-up, each with what was claimed after it.
    since: [(u64, u64); 2],
}

impl Claims {
    pub fn add_cell(&mut self, name: NameId) {
        self.of_cell.push(*self.of_name.entry(name).or_insert_with(|| {
            self.by_label.push(Claim::default());
            self.by_label.len() as u32 - 1
        }));
    }

    pub fn of(&mut self, cell: u32) -> &mut Claim {
        &mut self.by_label[self.of_cell[cell as usize] as usize]
    }

    pub fn share_a_label(&self, cell: u32, other: u32) -> bool {
        self.of_cell[cell as usize] == self.of_cell[other as usize]
    }
}

impl Claim {
    /// How much of a call's `total`, which it had from tick `start` to `end`, is before `epoch`'s periods.
    pub fn earlier(
        &mut self,
        total: u64,
        [start, end]: [u64; 2],
        epoch: &Epoch,
        clock: &Clock,
    ) -> Earlier {
        let mut before = [0; 2];
        for (at, began) in [epoch.iteration_began, epoch.warmup_ended].into_iter().enumerate() {
            let (known, claimed) = self.since[at];
            let claimed = if known == began { claimed } else { 0 };
            let room =
                if start < began { clock.wall(began, end).saturating_sub(claimed) } else { total };
            before[at] = total.saturating_sub(room);
            self.since[at] = (began, claimed + total.min(room));
        }
        Earlier {
            time: before[0].into(),
            calls: (before[0] > 0).into(),
            in_warmup: before[1].into(),
        }
    }
}
