//! The negotiation: how many nets use each cell, and what one more has to pay for it.

use devspan::{profiled, span};

use super::geometry::{Area, Cell};
use super::route::Route;

const BASE_PRICE: u32 = 8;

/// What a cell costs more, for good, after each iteration in which it was shared.
const HISTORY_STEP: u32 = 3;

/// Keeps the sum of the prices along any route far below `field::UNREACHED`.
const MAX_PRICE: u32 = 1 << 16;

pub struct Congestion {
    area: Area,
    /// For each cell, the number of nets with a track there.
    tracks: Vec<u32>,
    /// For each site, the number of nets with a via there.
    via_owners: Vec<u32>,
    /// For each cell, the surcharge for past quarrels. It steers nets away from bottlenecks.
    history: Vec<u32>,
    /// The surcharge for each present owner, in percent. It grows until sharing never pays.
    pressure: u32,
}

impl Congestion {
    pub fn new(area: &Area) -> Self {
        Congestion {
            area: area.clone(),
            tracks: vec![0; area.cell_count()],
            via_owners: vec![0; area.site_count()],
            history: vec![0; area.cell_count()],
            pressure: 40,
        }
    }

    // `host` spares the two GPU events of a span whose work never touches the GPU.
    #[profiled("commit_path", host)]
    pub fn commit_path(&mut self, route: &Route) {
        self.change_owners(route, |owners| *owners += 1);
    }

    #[profiled("clear_path", host)]
    pub fn clear_path(&mut self, route: &Route) {
        self.change_owners(route, |owners| *owners -= 1);
    }

    fn change_owners(&mut self, route: &Route, change: impl Fn(&mut u32)) {
        for cell in route.track() {
            change(&mut self.tracks[self.area.cell_index(cell)]);
        }

        // The table shows this span twice, once under each caller.
        span!("via_ownership", host);
        for site in route.vias() {
            change(&mut self.via_owners[self.area.site_index(site)]);
        }
    }

    /// What it costs a net to use `cell`, once its own route has been cleared.
    pub fn price(&self, cell: Cell) -> u32 {
        let base = BASE_PRICE + self.history[self.area.cell_index(cell)];
        let percent = 100 + u64::from(self.pressure) * u64::from(self.owners(cell));
        (u64::from(base) * percent / 100).min(MAX_PRICE.into()) as u32
    }

    /// Whether a committed route shares a cell with another.
    pub fn is_contested(&self, route: &Route) -> bool {
        route.footprint().any(|cell| self.owners(cell) > 1)
    }

    /// Makes sharing dearer for the next iteration, and returns the number of shared cells.
    pub fn raise_prices(&mut self) -> usize {
        self.pressure = (self.pressure * 3 / 2).min(100_000);
        let mut shared = 0;
        for (index, cell) in self.area.cells().enumerate() {
            if self.owners(cell) > 1 {
                self.history[index] += HISTORY_STEP;
                shared += 1;
            }
        }
        shared
    }

    fn owners(&self, cell: Cell) -> u32 {
        self.tracks[self.area.cell_index(cell)] + self.via_owners[self.area.site_index(cell.site)]
    }
}
