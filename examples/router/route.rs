//! One net's way across the board.

use super::geometry::{Cell, Site};

/// Every cell from the source pin to the target pin. A change of layer is a via.
#[derive(Clone, Default)]
pub struct Route {
    pub cells: Vec<Cell>,
}

impl Route {
    /// The cells that the route takes up on one layer only.
    pub fn track(&self) -> impl Iterator<Item = Cell> {
        self.visits().filter(|visit| visit.len() == 1).map(|visit| visit[0])
    }

    /// The sites that the route takes up on all layers.
    pub fn vias(&self) -> impl Iterator<Item = Site> {
        self.visits().filter(|visit| visit.len() > 1).map(|visit| visit[0].site)
    }

    /// Every cell that no other net may use.
    pub fn footprint(&self) -> impl Iterator<Item = Cell> {
        self.track().chain(self.vias().flat_map(Site::column))
    }

    fn visits(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.site == b.site)
    }
}

/// The size of a set of routes, and a checksum (FNV-1a) to compare runs by.
pub fn describe(routes: &[Route]) -> String {
    let track = routes.iter().flat_map(Route::track).count();
    let vias = routes.iter().flat_map(Route::vias).count();
    let checksum = (routes.iter().flat_map(|route| &route.cells))
        .flat_map(|cell| [cell.site.x, cell.site.y, cell.layer])
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, number| {
            (hash ^ number as u64).wrapping_mul(0x100_0000_01b3)
        });
    format!("{track} cells of track, {vias} vias, checksum {checksum:016x}")
}
