//! Lays out one stream's slices in *rows*, each of which becomes a track, so that no two slices on
//! a row partly overlap. Viewers cannot show such an overlap.
//!
//! The order in which the host recorded events is exact, but the start of a slice on the host's
//! clock is an estimate. So the order decides which slice comes before or lies inside which, and
//! starts are moved a little to agree with it. A slice that would have to move far gets another
//! row.

use std::collections::VecDeque;

const MOST_ROWS: usize = 64;
/// Of all rows. Past it, the two oldest of a row are remembered as one.
const MOST_BLOCKS: usize = 16_384;

/// A time on the host, and nanoseconds into a graph that was launched then.
pub type Order = (u64, u64);

/// A slice, with all that is inside it.
#[derive(Clone, Copy)]
pub struct Block {
    pub order: [Order; 2],
    pub time: [u64; 2],
}

/// The outermost slices of a row, in order.
type Row = VecDeque<Block>;

#[derive(Default)]
pub struct Rows {
    rows: Vec<Row>,
    blocks: usize,
}

impl Rows {
    /// The first row that takes `slice` with neither end moved by more than `leeway`, and its times
    /// there. It is never moved to before `earliest`. Children must come before their parent.
    pub fn place(&mut self, slice: Block, earliest: u64, leeway: u64) -> Option<(usize, [u64; 2])> {
        for at in 0..MOST_ROWS {
            if at == self.rows.len() {
                self.rows.push(VecDeque::new());
            }
            let row = &mut self.rows[at];
            let first = row.partition_point(|block| block.order[1] <= slice.order[0]);
            let inside = row.range(first..).take_while(|block| block.order[0] < slice.order[1]);
            let end = first + inside.count();
            let is_near = |time: &[u64; 2]| {
                row.is_empty() || (0..2).all(|end| time[end].abs_diff(slice.time[end]) <= leeway)
            };
            let fitted = fit(row, first, end, slice, earliest);
            let Some(time) = fitted.filter(is_near) else { continue };
            row.drain(first..end);
            row.insert(first, Block { time, ..slice });
            self.blocks = self.blocks + 1 - (end - first);
            if self.blocks > MOST_BLOCKS && row.len() > 1 {
                (row[1].order[0], row[1].time[0]) = (row[0].order[0], row[0].time[0]);
                row.pop_front();
                self.blocks -= 1;
            }
            return Some((at, time));
        }
        None
    }
}

/// The times at which `slice` holds the blocks `first..end` and touches no other.
fn fit(row: &Row, first: usize, end: usize, slice: Block, earliest: u64) -> Option<[u64; 2]> {
    let length = slice.time[1] - slice.time[0];
    let free_from = first.checked_sub(1).map_or(0, |before| row[before].time[1]);
    let mut start = slice.time[0].max(earliest).max(free_from);
    let mut finish = start.saturating_add(length);
    if first < end {
        let (eldest, youngest) = (row[first], row[end - 1]);
        if eldest.order[0] < slice.order[0] || youngest.order[1] > slice.order[1] {
            return None;
        }
        start = start.max(youngest.time[1].saturating_sub(length)).min(eldest.time[0]);
        finish = start.saturating_add(length).max(youngest.time[1]);
    }
    let finish = row.get(end).map_or(finish, |next| finish.min(next.time[0]));
    (earliest <= start && start <= finish).then_some([start, finish])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(rows: &mut Rows, order: [u64; 2], time: [u64; 2]) -> (usize, [u64; 2]) {
        rows.place(Block { order: order.map(|tick| (tick, 0)), time }, 0, 10).unwrap()
    }

    #[test]
    fn small_errors_are_evened_out_and_lengths_are_kept() {
        let rows = &mut Rows::default();
        assert_eq!(place(rows, [0, 1], [100, 200]), (0, [100, 200]));
        assert_eq!(place(rows, [3, 4], [197, 297]), (0, [200, 300]));
        assert_eq!(place(rows, [5, 6], [310, 404]), (0, [310, 404]));
        assert_eq!(place(rows, [2, 7], [196, 400]), (0, [200, 404]));
    }

    #[test]
    fn a_real_overlap_gets_another_row_and_a_late_arrival_finds_its_gap() {
        let rows = &mut Rows::default();
        assert_eq!(place(rows, [10, 12], [300, 400]), (0, [300, 400]));
        assert_eq!(place(rows, [11, 13], [350, 450]), (1, [350, 450]));
        assert_eq!(place(rows, [1, 2], [100, 200]), (0, [100, 200]));
        assert_eq!(place(rows, [3, 4], [150, 250]), (1, [150, 250]));
    }

    #[test]
    fn memory_is_bounded_and_a_parent_of_everything_still_fits() {
        let rows = &mut Rows::default();
        let count = 3 * MOST_BLOCKS as u64;
        for at in 1..count {
            place(rows, [at, at + 1], [at, at + 1]);
        }
        assert_eq!(rows.rows[0].len(), MOST_BLOCKS);
        assert_eq!(place(rows, [0, count], [0, count]), (0, [0, count]));
    }
}
