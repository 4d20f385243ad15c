//! Places on the board. A site is a point of the grid; a cell is a site on one layer.

use std::ops::Range;

pub const LAYERS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub x: usize,
    pub y: usize,
}

impl Site {
    pub fn on(self, layer: usize) -> Cell {
        Cell { site: self, layer }
    }

    /// This site on every layer: what a pin or a via takes up, since both are drilled through.
    pub fn column(self) -> [Cell; LAYERS] {
        std::array::from_fn(|layer| self.on(layer))
    }

    pub fn steps_to(self, other: Site) -> usize {
        self.x.abs_diff(other.x) + self.y.abs_diff(other.y)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub site: Site,
    pub layer: usize,
}

/// A rectangle of sites, which numbers its sites row by row and its cells layer by layer.
#[derive(Clone, Debug, Default)]
pub struct Area {
    pub xs: Range<usize>,
    pub ys: Range<usize>,
}

impl Area {
    /// The part of this area that is at most `margin` outside the rectangle between two sites.
    pub fn around(&self, a: Site, b: Site, margin: usize) -> Area {
        let widen = |a: usize, b: usize, limits: &Range<usize>| {
            let start = a.min(b).saturating_sub(margin).max(limits.start);
            start..(a.max(b) + margin + 1).min(limits.end)
        };
        Area { xs: widen(a.x, b.x, &self.xs), ys: widen(a.y, b.y, &self.ys) }
    }

    /// This area without its outermost sites.
    pub fn interior(&self) -> Area {
        Area { xs: self.xs.start + 1..self.xs.end - 1, ys: self.ys.start + 1..self.ys.end - 1 }
    }

    pub fn sites(&self) -> impl Iterator<Item = Site> + use<> {
        let Area { xs, ys } = self.clone();
        ys.flat_map(move |y| xs.clone().map(move |x| Site { x, y }))
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell> + use<> {
        let area = self.clone();
        (0..LAYERS).flat_map(move |layer| area.sites().map(move |site| site.on(layer)))
    }

    pub fn site_count(&self) -> usize {
        self.xs.len() * self.ys.len()
    }

    pub fn cell_count(&self) -> usize {
        LAYERS * self.site_count()
    }

    pub fn site_index(&self, site: Site) -> usize {
        (site.y - self.ys.start) * self.xs.len() + (site.x - self.xs.start)
    }

    pub fn cell_index(&self, cell: Cell) -> usize {
        cell.layer * self.site_count() + self.site_index(cell.site)
    }

    pub fn cell_at(&self, index: usize) -> Cell {
        let (layer, site) = (index / self.site_count(), index % self.site_count());
        let x = self.xs.start + site % self.xs.len();
        let y = self.ys.start + site / self.xs.len();
        Site { x, y }.on(layer)
    }
}
