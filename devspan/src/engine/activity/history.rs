//! The latest work of one device, so that overlap can be found in whatever order records come.
//!
//! The work is kept in *rows*. Within a row it is sorted and never overlaps, so each row can be
//! searched by bisection.

use std::collections::VecDeque;

use crate::engine::model::NodeId;

const MOST_REMEMBERED: usize = 32_768;
/// A GPU runs at most 128 kernels at once.
const MOST_ROWS: usize = 256;

/// One kernel, copy or fill. Times are in nanoseconds.
#[derive(Clone, Copy)]
pub struct Ran {
    pub start: u64,
    pub end: u64,
    pub owner: Option<Owner>,
    pub is_communication: bool,
}

/// Where work is counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    pub profiler: u64,
    pub iteration: u64,
    pub node: NodeId,
}

#[derive(Default)]
pub struct History {
    rows: Vec<VecDeque<Ran>>,
    len: usize,
    /// Work that ended before this may have been forgotten.
    pub known_from: u64,
    /// The work that ends last.
    pub latest: Option<Ran>,
}

impl History {
    /// Adds `new`, and puts all that it overlaps into `others`, in order of start.
    pub fn add(&mut self, new: Ran, others: &mut Vec<Ran>) {
        let Ran { start, end, .. } = new;
        // The first row that has room for it, and its index there.
        let mut home = None;
        others.clear();
        for (at, row) in self.rows.iter().enumerate() {
            if row.back().is_none_or(|last| last.end <= start) {
                home = home.or(Some((at, row.len())));
                continue;
            }
            // As a rule it is near the end, where a bisection would take long to get.
            let is_over = |it: &Ran| it.end <= start;
            let near_the_end =
                row.iter().rev().take(4).position(is_over).map(|back| row.len() - back);
            let (first, before) =
                (near_the_end.unwrap_or_else(|| row.partition_point(is_over)), others.len());
            others.extend(row.range(first..).take_while(|it| it.start < end));
            home = home.or((others.len() == before).then_some((at, first)));
        }
        others.sort_unstable_by_key(|other| other.start);
        if self.latest.is_none_or(|latest| latest.end <= end) {
            self.latest = Some(new);
        }
        match home {
            Some((row, at)) if at == self.rows[row].len() => self.rows[row].push_back(new),
            Some((row, at)) => self.rows[row].insert(at, new),
            None if self.rows.len() < MOST_ROWS => self.rows.push([new].into()),
            None => return self.known_from = self.known_from.max(end),
        }
        self.len += 1;
        if self.len > MOST_REMEMBERED {
            self.forget_the_oldest();
        }
    }

    /// An eighth at a time, so that the search is rare.
    fn forget_the_oldest(&mut self) {
        let Some(longest) = self.rows.iter().max_by_key(|row| row.len()) else { return };
        self.known_from = self.known_from.max(longest[longest.len() / 8].end);
        for row in &mut self.rows {
            self.len -= row.drain(..row.partition_point(|it| it.end <= self.known_from)).len();
        }
        self.rows.retain(|row| !row.is_empty());
    }
}

/// The part of the time from `start` to `end` in which any of `others` ran. They are in order of
/// start.
pub fn covered<'a>(mut start: u64, end: u64, others: impl Iterator<Item = &'a Ran>) -> u64 {
    let mut sum = 0;
    for other in others {
        let until = other.end.min(end);
        sum += until.saturating_sub(other.start.max(start));
        start = start.max(until);
    }
    sum
}
