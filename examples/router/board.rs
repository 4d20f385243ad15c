//! The problem to solve: a square board with obstacles and pairs of pins, made from a seed.

use std::ops::Range;

use super::geometry::{Area, Site};

/// Each square of this size holds at most one obstacle, so that obstacles never form a wall.
const TILE: usize = 16;

/// The most steps between the two pins of a net.
const LONGEST_NET: usize = 64;

pub struct Board {
    area: Area,
    /// For each site, whether an obstacle or a pin takes it up, on all layers.
    taken: Vec<bool>,
    nets: Vec<Net>,
}

/// Two pins to connect.
#[derive(Clone, Copy)]
pub struct Net {
    pub source: Site,
    pub target: Site,
}

impl Board {
    pub fn generate(size: usize, nets: usize, seed: u64) -> Result<Board, String> {
        let mut board = Board {
            area: Area { xs: 0..size, ys: 0..size },
            taken: vec![false; size * size],
            nets: Vec::new(),
        };
        let mut random = Random(seed);
        board.place_obstacles(&mut random);
        while board.nets.len() < nets {
            let net = (0..10_000).find_map(|_| board.try_net(&mut random));
            let net =
                net.ok_or_else(|| format!("a board of --size {size} has no room for {nets} nets"))?;
            board.take(net.source);
            board.take(net.target);
            board.nets.push(net);
        }
        Ok(board)
    }

    pub fn area(&self) -> &Area {
        &self.area
    }

    pub fn nets(&self) -> &[Net] {
        &self.nets
    }

    /// Whether `site` is free of obstacles and of the pins of other nets.
    pub fn is_open_to(&self, net: Net, site: Site) -> bool {
        !self.taken[self.area.site_index(site)] || site == net.source || site == net.target
    }

    fn take(&mut self, site: Site) {
        self.taken[self.area.site_index(site)] = true;
    }

    fn place_obstacles(&mut self, random: &mut Random) {
        let tiles = self.area.xs.len() / TILE;
        for Site { x, y } in (Area { xs: 0..tiles, ys: 0..tiles }).sites() {
            if random.within(0..2) == 0 {
                let [xs, ys] = [x, y].map(|tile| {
                    let start = tile * TILE + random.within(3..8);
                    start..start + random.within(3..7)
                });
                Area { xs, ys }.sites().for_each(|site| self.take(site));
            }
        }
    }

    /// Two random pins, if both have free sites all around, so that no pin is ever walled in.
    fn try_net(&self, random: &mut Random) -> Option<Net> {
        let inside = self.area.interior().interior();
        let source = random.site_in(&inside);
        let target = random.site_in(&inside.around(source, source, LONGEST_NET));
        let has_room = |pin| {
            let mut nearby = self.area.around(pin, pin, 1).sites();
            nearby.all(|site| !self.taken[self.area.site_index(site)])
        };
        let fits = (4..=LONGEST_NET).contains(&source.steps_to(target));
        (fits && has_room(source) && has_room(target)).then_some(Net { source, target })
    }
}

/// A linear congruential generator: a seed gives the same board on every machine.
struct Random(u64);

impl Random {
    fn within(&mut self, range: Range<usize>) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        range.start + (self.0 >> 33) as usize % range.len()
    }

    fn site_in(&mut self, area: &Area) -> Site {
        Site { x: self.within(area.xs.clone()), y: self.within(area.ys.clone()) }
    }
}
