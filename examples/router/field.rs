//! The search for one net: a window of the board, as the flat arrays that the kernel works on.
//!
//! The kernel finds the distance of every cell from the source pin. Those distances are unique,
//! whatever the order in which they are found, so the GPU and the CPU lead to the same route.

use devspan::{profiled, span};

use super::board::{Board, Net};
use super::congestion::Congestion;
use super::geometry::{Area, LAYERS, Site};
use super::route::Route;

/// Larger than any distance, with room to add a move without overflow.
pub const UNREACHED: u32 = 1 << 30;

/// The toll for a step across a layer's grain. Even layers run along x, odd ones along y.
pub const CROSS_TOLL: u32 = 16;

/// How far a route may stray from the rectangle between its pins. Wider than any obstacle.
const MARGIN: usize = 12;

/// The buffers are kept from one search to the next.
#[derive(Default)]
pub struct Field {
    window: Area,
    /// A bit for each site that the net may use. The window's rim is always closed, so that the
    /// neighbours of an open site need no bounds check.
    open: Vec<u32>,
    /// For each cell, the price of entering it.
    prices: Vec<u32>,
    /// For each cell, the cost of the cheapest known way from the source.
    distances: Vec<u32>,
}

impl Field {
    pub fn prepare(&mut self, board: &Board, net: Net, congestion: &Congestion) {
        self.seed(board, net);
        self.mark_open_sites(board, net);
        span!("owner_penalty", host, {
            self.prices.clear();
            self.window.cells().for_each(|cell| self.prices.push(congestion.price(cell)));
        });
    }

    #[profiled("seed_prep", host)]
    fn seed(&mut self, board: &Board, net: Net) {
        self.window = board.area().around(net.source, net.target, MARGIN);
        self.reset();
        for cell in net.source.column() {
            self.distances[self.window.cell_index(cell)] = 0;
        }
    }

    #[profiled("pool_reset", host)]
    fn reset(&mut self) {
        self.open.clear();
        self.open.resize(self.window.site_count().div_ceil(32), 0);
        self.distances.clear();
        self.distances.resize(self.window.cell_count(), UNREACHED);
    }

    #[profiled("bitmap_setup", host)]
    fn mark_open_sites(&mut self, board: &Board, net: Net) {
        for site in self.window.interior().sites() {
            let index = self.window.site_index(site);
            self.open[index / 32] |= u32::from(board.is_open_to(net, site)) << (index % 32);
        }
    }

    /// Walks from the target down to distance 0, once the kernel has run.
    pub fn backtrace(&self, target: Site) -> Option<Route> {
        let ends = target.column().map(|cell| self.window.cell_index(cell));
        let mut here = ends.into_iter().min_by_key(|&end| self.distances[end])?;
        let mut cells = vec![self.window.cell_at(here)];
        while self.distances[here] > 0 {
            let explains_distance = |&(from, toll): &(usize, u32)| {
                self.distances[from] + toll + self.prices[here] == self.distances[here]
            };
            (here, _) = self.moves(here).into_iter().find(explains_distance)?;
            cells.push(self.window.cell_at(here));
        }
        cells.reverse();
        Some(Route { cells })
    }

    /// The cells one move away from an open cell, each with the toll for that move, which is the
    /// same in both directions. `wavefront.ptx` follows the same rules.
    pub fn moves(&self, cell: usize) -> [(usize, u32); 7] {
        let (width, sites) = (self.window.xs.len(), self.window.site_count());
        let (layer, site) = (cell / sites, cell % sites);
        let (x_toll, y_toll) =
            if layer.is_multiple_of(2) { (0, CROSS_TOLL) } else { (CROSS_TOLL, 0) };

        // A via is drilled through the whole board, so it pays for its site on every layer.
        let via_toll = (0..LAYERS).map(|layer| self.prices[layer * sites + site]).sum();
        let via = |up: usize| ((layer + up) % LAYERS * sites + site, via_toll);
        [
            (cell - 1, x_toll),
            (cell + 1, x_toll),
            (cell - width, y_toll),
            (cell + width, y_toll),
            via(1),
            via(2),
            via(3),
        ]
    }

    pub fn is_open(&self, cell: usize) -> bool {
        let site = cell % self.window.site_count();
        self.open[site / 32] >> (site % 32) & 1 == 1
    }

    pub fn window(&self) -> &Area {
        &self.window
    }

    pub fn open(&self) -> &[u32] {
        &self.open
    }

    pub fn prices(&self) -> &[u32] {
        &self.prices
    }

    pub fn distances(&self) -> &[u32] {
        &self.distances
    }

    pub fn distances_mut(&mut self) -> &mut [u32] {
        &mut self.distances
    }
}
