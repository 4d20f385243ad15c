//! Which parts a summary has, and which rows they make. A *part* has the figures of one path on one
//! stream, and a *row* adds up all parts with one name.
//!
//! Parts that have their row in common with others are *sharers*. Their figures are kept beside the
//! row's, for the call tree. A name's *rank* is its index among the sorted names.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::measures::Measures;
use super::raw::{Part, Path};
use super::row::Row;
use super::stats::narrow;
use crate::text::Name;

/// All of a summary's rows and tree but the figures. A loop calls the same labels each time round,
/// so its summaries share one.
#[derive(Debug, PartialEq)]
pub struct Layout {
    pub paths: Vec<Path>,
    pub indices: Vec<PartIndex>,
    /// In order, each with the first part that has it.
    names: Vec<(Name, usize)>,
    /// The parts that share their row, in order.
    sharers: Vec<usize>,
}

/// Where a part belongs.
#[derive(Debug, PartialEq)]
pub struct PartIndex {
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
        Self { paths: Vec::new(), indices: Vec::new(), names: Vec::new(), sharers: Vec::new() };

    /// Takes the path and the stream of each part.
    pub fn new(paths: Vec<Path>, parts: impl Iterator<Item = (usize, Option<Arc<str>>)>) -> Self {
        let index = |(path, stream)| PartIndex { path, stream, rank: 0, sharer: None };
        let mut indices: Vec<PartIndex> = parts.map(index).collect();
        let mut by_name: Vec<(&Name, usize)> =
            indices.iter().map(|index| &paths[index.path].name).zip(0..).collect();
        by_name.sort_unstable();

        let (mut names, mut sharers) = (Vec::new(), Vec::new());
        for (rank, alike) in by_name.chunk_by(|a, b| a.0 == b.0).enumerate() {
            names.push((alike[0].0.clone(), alike[0].1));
            for &(_, part) in alike {
                indices[part].rank = rank;
                if alike.len() > 1 {
                    indices[part].sharer = Some(sharers.len());
                    sharers.push(part);
                }
            }
        }
        Self { paths, indices, names, sharers }
    }

    /// Pairs each part's figures, given in order, with its path and stream.
    pub fn parts<'a>(&self, figures: impl Iterator<Item = &'a Measures>) -> Vec<Part> {
        let part = |(index, measures): (&PartIndex, &Measures)| Part {
            path: index.path,
            stream: index.stream.clone(),
            measures: measures.clone(),
        };
        self.indices.iter().zip(figures).map(part).collect()
    }

    /// Takes the figures out of `parts`, which are in the order of the indices.
    pub fn rows(&self, parts: &mut [impl AsMut<Measures>]) -> Rows {
        let copy = |&part: &usize| parts[part].as_mut().clone();
        let shares: Vec<_> = self.sharers.iter().map(copy).collect();
        for (&part, share) in self.sharers.iter().zip(&shares) {
            let (_, first) = self.names[self.indices[part].rank];
            if first != part {
                parts[first].as_mut().merge(share);
            }
        }

        // Rows are large, so their order is found first and each is built in its place.
        let totals = self.names.iter().map(|&(_, part)| parts[part].as_mut().larger_total());
        let order = largest_first(totals.map(narrow).collect());
        let mut by_rank = alloc::vec![0; order.len()];
        let row = |(at, rank): (usize, u64)| {
            by_rank[rank as usize] = at as u32;
            let (name, part) = &self.names[rank as usize];
            Row { name: name.clone(), measures: parts[*part].as_mut().take() }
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

    pub fn measures_at(&self, index: &PartIndex) -> &Measures {
        index.sharer.map_or(&self.of_rank(index.rank).measures, |at| &self.shares[at])
    }

    fn of_rank(&self, rank: usize) -> &Row {
        &self.all[self.by_rank[rank] as usize]
    }
}

/// The indices of `totals`, by falling total and then by rising index.
fn largest_first(mut totals: Vec<u64>) -> Vec<u64> {
    let index_bits = usize::BITS - totals.len().leading_zeros();
    if totals.iter().any(|total| total.leading_zeros() < index_bits) {
        let mut order: Vec<u64> = (0..totals.len() as u64).collect();
        order.sort_by_key(|&index| core::cmp::Reverse(totals[index as usize]));
        return order;
    }
    // Plain integers sort several times faster than pairs.
    for (index, total) in (0..).zip(&mut totals) {
        *total = !*total << index_bits | index;
    }
    totals.sort_unstable();
    for packed in &mut totals {
        *packed &= (1 << index_bits) - 1;
    }
    totals
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    #[test]
    fn totals_of_any_size_are_ordered_alike() {
        for top in [9, u64::MAX >> 3, (u64::MAX >> 3) + 1, u64::MAX] {
            assert_eq!(super::largest_first(vec![5, top, 0, 5, top]), [1, 4, 0, 3, 2]);
        }
    }
}
