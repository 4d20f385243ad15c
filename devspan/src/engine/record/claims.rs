//! Counts each moment once in a label's total, when calls of that label overlap on one thread.
//!
//! A moment belongs to the newest open call. When a call ends, it *claims* the moments that were its
//! own, so what its label's claims grew by meanwhile is what newer calls took from it.

use super::call::Call;
use crate::engine::model::{Clock, Epoch, NameId};
use crate::summary::Earlier;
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
    /// The start of the iteration and the end of the warm-up, each with what was claimed after it.
    since: [(u64, u64); 2],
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

    pub fn share_a_label(&self, cell: u32, other: u32) -> bool {
        self.of_cell[cell as usize] == self.of_cell[other as usize]
    }

    /// How much of a `call`'s total is before the periods of `epoch`.
    pub fn earlier(&mut self, cell: u32, call: Call, epoch: &Epoch) -> Earlier {
        let (Call { ticks: [start, end], own_until, .. }, total) = (call, call.host.total);
        let clock = self.clock;
        let since = if own_until.is_some() { &mut self.of(cell).since } else { &mut [(0, 0); 2] };
        let [time, in_warmup] =
            [(0, epoch.iteration_began), (1, epoch.warmup_ended)].map(|(at, began)| {
                let claimed = if since[at].0 == began { since[at].1 } else { 0 };
                let room = clock.wall(began, own_until.unwrap_or(end)).saturating_sub(claimed);
                let inside = if start < began { total.min(room) } else { total };
                since[at] = (began, claimed + inside);
                u128::from(total - inside)
            });
        Earlier { time, calls: (time > 0).into(), in_warmup }
    }
}
