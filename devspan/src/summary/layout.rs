//! Which parts a summary has, and which rows they make.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;

use super::measures::Measures;
use super::raw::Path;
use super::row::{Name, Row};

/// All of a summary's rows and tree but the figures. A loop calls the same labels each time round,
/// so its summaries share one.
#[derive(Debug, PartialEq)]
pub struct Layout {
    pub paths: Vec<Path>,
    pub seats: Vec<Seat>,
    /// In order, each with the first part that has it. A name's index here is its *rank*.
    names: Vec<(Name, usize)>,
    /// The parts that share their row, in order.
    sharers: Vec<usize>,
}

/// Where a part belongs.
#[derive(Debug, PartialEq)]
pub struct Seat {
    pub path: usize,
    pub stream: Option<Arc<str>>,
    rank: usize,
    /// Its index among the `sharers`.
    sharer: Option<usize>,
}

/// The figures of a [`Layout`]'s parts.
#[derive(Clone, Default, PartialEq)]
pub struct Rows {
    /// Largest first.
    pub all: Vec<Row>,
    /// The index in `all` of each rank.
    by_rank: Vec<u32>,
    /// The figures of the `sharers`. Every other part's are those of its row.
    shares: Vec<Measures>,
}

impl Layout {
    pub const EMPTY: Self =
        Self { paths: Vec::new(), seats: Vec::new(), names: Vec::new(), sharers: Vec::new() };

    /// Takes the path and the stream of each part.
    pub fn new(paths: Vec<Path>, parts: impl Iterator<Item = (usize, Option<Arc<str>>)>) -> Self {
        let seat = |(path, stream)| Seat { path, stream, rank: 0, sharer: None };
        let mut seats: Vec<Seat> = parts.map(seat).collect();
        let mut by_name: Vec<(&Name, usize)> =
            seats.iter().map(|seat| &paths[seat.path].name).zip(0..).collect();
        by_name.sort_unstable();

        let (mut names, mut sharers) = (Vec::new(), Vec::new());
        for (rank, alike) in by_name.chunk_by(|a, b| a.0 == b.0).enumerate() {
            names.push((alike[0].0.clone(), alike[0].1));
            for &(_, part) in alike {
                seats[part].rank = rank;
                if alike.len() > 1 {
                    seats[part].sharer = Some(sharers.len());
                    sharers.push(part);
                }
            }
        }
        Self { paths, seats, names, sharers }
    }

    /// Takes the figures out of `parts`, which are in the order of the seats.
    pub fn rows(&self, parts: &mut [impl AsMut<Measures>]) -> Rows {
        let shares: Vec<_> =
            self.sharers.iter().map(|&part| parts[part].as_mut().clone()).collect();
        for (&part, share) in self.sharers.iter().zip(&shares) {
            let (_, first) = self.names[self.seats[part].rank];
            if first != part {
                parts[first].as_mut().merge(share);
            }
        }

        // Rows are large, so their order is found first and each is built in its place.
        let weights = self.names.iter().map(|&(_, part)| parts[part].as_mut().weight());
        let order = heaviest_first(weights.collect());
        let mut by_rank = alloc::vec![0; order.len()];
        let row = |(at, rank): (usize, u64)| {
            by_rank[rank as usize] = at as u32;
            let (name, part) = &self.names[rank as usize];
            Row { name: name.clone(), measures: mem::take(parts[*part].as_mut()) }
        };
        let all = order.into_iter().enumerate().map(row).collect();
        Rows { all, by_rank, shares }
    }
}

impl Rows {
    pub fn find(&self, label: &str, key: Option<&str>) -> Option<&Row> {
        let name_at = |&at: &u32| (self.all[at as usize].label(), self.all[at as usize].key());
        Some(self.of_rank(self.by_rank.binary_search_by_key(&(label, key), name_at).ok()?))
    }

    pub fn measures_at(&self, seat: &Seat) -> &Measures {
        seat.sharer.map_or(&self.of_rank(seat.rank).measures, |at| &self.shares[at])
    }

    fn of_rank(&self, rank: usize) -> &Row {
        &self.all[self.by_rank[rank] as usize]
    }
}

/// The indices of `weights`, by falling weight and then by rising index.
fn heaviest_first(mut weights: Vec<u64>) -> Vec<u64> {
    let index_bits = usize::BITS - weights.len().leading_zeros();
    if weights.iter().any(|weight| weight.leading_zeros() < index_bits) {
        let mut order: Vec<u64> = (0..weights.len() as u64).collect();
        order.sort_by_key(|&index| core::cmp::Reverse(weights[index as usize]));
        return order;
    }
    // Plain integers sort several times faster than pairs.
    (0..).zip(&mut weights).for_each(|(index, weight)| *weight = !*weight << index_bits | index);
    weights.sort_unstable();
    weights.iter_mut().for_each(|packed| *packed &= (1 << index_bits) - 1);
    weights
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    #[test]
    fn weights_of_any_size_are_ordered_alike() {
        for top in [9, u64::MAX >> 3, (u64::MAX >> 3) + 1, u64::MAX] {
            assert_eq!(super::heaviest_first(vec![5, top, 0, 5, top]), [1, 4, 0, 3, 2]);
        }
    }
}
