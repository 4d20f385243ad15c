//! The times of a lane's calls. A *cell* has those of one place.
//!
//! It lists the histogram buckets of its first few calls. After that it counts them in *pages*, one for
//! each octave, which its *directory* finds. All cells draw on one pool of pages, so none allocates.

use crate::summary::SLOWEST_KEPT;
use crate::summary::{BUCKETS_PER_OCTAVE, Few, Histogram, OCTAVES, RawStats, Stats, bucket_of};

/// A site's times seldom spread over more powers of two than this.
const PAGES_PER_CELL: usize = 8;
/// Room for pages is made ahead for at most this many cells, which is 2 MiB of address space.
pub const MOST_AHEAD: usize = 1_024;
/// A cell whose sum reaches this begins again. No call counts as longer: it is 292 years.
const FULL_SUM: u64 = 1 << 63;
/// An index that is always out of bounds, so that one check serves for both.
pub const NONE: u32 = u32::MAX;

/// It lists the cells that were used, so draining it costs nothing for idle labels.
#[derive(Default)]
#[repr(C)] // What every span touches comes first.
pub struct Cells {
    /// The newest call, which is not in its cell yet. Adding it one call later keeps that work from
    /// depending on the clock reading just made, which the next reading would have to wait for.
    latest: Timing,
    /// A call whose cell had no room. Making room at once would give the fast path a function to
    /// save registers for.
    displaced: Timing,
    cells: Vec<Cell>,
    /// A tick.
    pub epoch_began: u64,
    /// For each cell that has outgrown its list, the page of each octave.
    directories: Vec<Directory>,
    pages: Vec<Page>,
    used: Vec<u32>,
    /// The times of cells whose sums would have overflowed, and which then began again.
    spilled: Vec<(u32, (Stats, Longest))>,
}

type Page = [u64; BUCKETS_PER_OCTAVE];
type Directory = [u32; OCTAVES.next_power_of_two()];

/// One timed call of at most 4 s, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Timing {
    pub cell: u32,
    pub length: u32,
    /// The part of `length` that its children took.
    pub children: u32,
    /// A tick.
    pub ended: u64,
}

/// A call's length and its end in one word, so that longer calls compare greater. 0 is no call.
///
/// The end is in ticks from the start of the epoch. As a float they fit in half a word however long that
/// lasts, and are exact to a millisecond for two hours.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u64);

/// Longest first.
pub type Longest = [Rank; SLOWEST_KEPT];

/// It is all that a label with few calls touches.
#[derive(Clone)]
#[repr(C, align(32))]
struct Cell {
    sum: u64,
    children: u64,
    min: u64,
    longest: Longest,
    buckets: Buckets,
    /// The longest of the calls that are not ranked.
    max: u64,
}

#[derive(Clone)]
enum Buckets {
    Few(Few),
    /// The index of a directory.
    Paged(u32),
}

impl Cells {
    /// Makes room, so that a lane with this many cells does not allocate.
    pub fn reserve(&mut self, cells: usize) {
        if cells > self.cells.len() {
            self.cells.resize(cells, Cell::default());
            self.used.reserve(cells - self.used.len());
            let paged = cells.min(MOST_AHEAD);
            self.directories.reserve(paged.saturating_sub(self.directories.len()));
            let pages = paged * PAGES_PER_CELL + 2 * OCTAVES;
            self.pages.reserve(pages.saturating_sub(self.pages.len()));
        }
    }

    /// Ranks the call among the longest, if it has `ended` and is short. Otherwise it returns false.
    #[inline(always)]
    pub fn add(&mut self, cell: u32, length: u64, children: u64, ended: Option<u64>) -> bool {
        if !self.is_ready() {
            self.enter_displaced();
        }
        let has_room = self.cells.get(cell as usize).is_some_and(|cell| cell.sum < FULL_SUM);
        match (u32::try_from(length), ended) {
            (Ok(length), Some(ended)) if has_room => {
                self.add_short(Timing { cell, length, children: children as u32, ended });
                true
            }
            _ => {
                self.make_room_and_enter(cell, length, children, None);
                false
            }
        }
    }

    #[inline(always)]
    pub fn is_ready(&self) -> bool {
        self.displaced.cell == NONE
    }

    /// For when it `is_ready`, and for calls that do not overlap, which take centuries to fill a sum.
    #[inline(always)]
    pub fn add_short(&mut self, timing: Timing) {
        let earlier = std::mem::replace(&mut self.latest, timing);
        let Timing { cell, length, children, ended } = earlier;
        if self.try_enter(cell, length.into(), children.into(), Some(ended)).is_none() {
            self.displaced = earlier;
        }
    }

    #[cold]
    fn enter_displaced(&mut self) {
        let call = std::mem::take(&mut self.displaced);
        self.make_room_and_enter(
            call.cell,
            call.length.into(),
            call.children.into(),
            Some(call.ended),
        );
    }

    /// Puts a call into its cell, unless that needs a new page.
    #[inline(always)]
    fn try_enter(
        &mut self,
        index: u32,
        length: u64,
        children: u64,
        ended: Option<u64>,
    ) -> Option<()> {
        let cell = self.cells.get_mut(index as usize)?;
        let bucket = bucket_of(length);
        let rank = || ended.map_or(Rank::NONE, |tick| Rank::new(length, tick, self.epoch_began));
        match &mut cell.buckets {
            Buckets::Paged(directory) => {
                let (octave, at) = octave_and_index(bucket);
                let directory = self.directories.get(*directory as usize)?;
                self.pages.get_mut(directory[octave % directory.len()] as usize)?[at] += 1;
                // After this many calls a new extreme is rare, and branches are cheaper.
                if length < cell.min {
                    cell.min = length;
                }
                if length > cell.longest[SLOWEST_KEPT - 1].length() {
                    rank().enter(&mut cell.longest);
                }
            }
            Buckets::Few(few) => {
                if few.is_empty() {
                    // The check lets the compiler drop the call that would grow it.
                    (self.used.len() != self.used.capacity()).then(|| self.used.push(index))?;
                }
                few.push(bucket as u16)?;
                cell.min = cell.min.min(length);
                rank().enter(&mut cell.longest);
            }
        }
        (cell.sum, cell.children) = (cell.sum + length, cell.children + children);
        Some(())
    }

    #[cold]
    #[inline(never)]
    fn make_room_and_enter(&mut self, index: u32, length: u64, children: u64, ended: Option<u64>) {
        if index == NONE {
            return;
        }
        // The reader may have sized this buffer just before the cell was added.
        self.reserve(index as usize + 1);
        let (sum, length) = (self.cells[index as usize].sum, length.min(FULL_SUM));
        let children = children.min(length);
        if sum > 0 && sum.saturating_add(length) >= FULL_SUM {
            let full = self.take(index);
            self.spilled.push((index, full));
            self.used.retain(|&used| used != index);
        }
        let cell = &mut self.cells[index as usize];
        cell.max = cell.max.max(length);
        if self.try_enter(index, length, children, ended).is_some() {
            return;
        }
        let cell = &mut self.cells[index as usize];
        let (listed, directory) = match cell.buckets {
            Buckets::Paged(directory) => (Few::default(), directory as usize),
            Buckets::Few(few) => {
                cell.buckets = Buckets::Paged(self.directories.len() as u32);
                self.directories.push([NONE; OCTAVES.next_power_of_two()]);
                (few, self.directories.len() - 1)
            }
        };
        listed.buckets().for_each(|bucket| *self.count_of(directory, bucket.into()) += 1);
        self.count_of(directory, bucket_of(length));
        self.try_enter(index, length, children, ended);
    }

    /// It makes the bucket's page if need be.
    fn count_of(&mut self, directory: usize, bucket: usize) -> &mut u64 {
        let (octave, at) = octave_and_index(bucket);
        let page = &mut self.directories[directory][octave];
        if *page == NONE {
            *page = self.pages.len() as u32;
            self.pages.push(Page::default());
        }
        &mut self.pages[*page as usize][at]
    }

    /// Hands over the times of each cell that has any. Recursion is not allowed for in them.
    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(u32, (Stats, Longest))) {
        self.enter_displaced();
        self.displaced = std::mem::take(&mut self.latest);
        self.enter_displaced();
        for at in 0..self.used.len() {
            take(self.used[at], self.take(self.used[at]));
        }
        while let Some((index, stats)) = self.spilled.pop() {
            take(index, stats);
        }
        self.used.clear();
        self.directories.clear();
        self.pages.clear();
    }

    #[inline(always)]
    fn take(&mut self, index: u32) -> (Stats, Longest) {
        let mut cell = std::mem::take(&mut self.cells[index as usize]);
        cell.max = cell.max.max(cell.longest[0].length());
        let (count, histogram) = match cell.buckets {
            Buckets::Few(few) => (few.buckets().len() as u64, few.into()),
            Buckets::Paged(directory) => self.histogram(&cell, directory),
        };
        let (sum, self_time) = (cell.sum.into(), (cell.sum - cell.children).into());
        let (total, Cell { min, max, longest, .. }) = (sum, cell);
        let raw =
            RawStats { count, sum, total, self_time, min, max, histogram, ..Default::default() };
        (Stats(raw), longest)
    }

    /// The count and the histogram of a cell that has pages.
    fn histogram(&self, cell: &Cell, directory: u32) -> (u64, Histogram) {
        let [first, last] = [cell.min, cell.max].map(|end| octave_and_index(bucket_of(end)).0);
        let pages = self.directories[directory as usize][first..=last].iter();
        let pages = pages.map(|&page| self.pages.get(page as usize).copied().unwrap_or_default());
        let counts = pages.collect::<Vec<Page>>().into_flattened();
        (counts.iter().sum(), Histogram::of_counts((first * BUCKETS_PER_OCTAVE) as u16, counts))
    }
}

#[inline(always)]
fn octave_and_index(bucket: usize) -> (usize, usize) {
    (bucket / BUCKETS_PER_OCTAVE, bucket % BUCKETS_PER_OCTAVE)
}

impl Rank {
    pub const NONE: Self = Self(0);

    /// A call can end just before the epoch that it is counted in. The lowest bit keeps one of no length
    /// from passing for none.
    #[inline(always)]
    fn new(length: u64, ended: u64, epoch_began: u64) -> Self {
        let moment = (ended.wrapping_sub(epoch_began) as i64 as f32).to_bits() | 1;
        Self(length << 32 | u64::from(moment))
    }

    #[inline(always)]
    pub fn length(self) -> u64 {
        self.0 >> 32
    }

    /// In ticks from the start of the epoch.
    pub fn ended(self) -> f64 {
        f32::from_bits(self.0 as u32).into()
    }

    /// Without a branch, since among a label's first calls none could be predicted.
    #[inline(always)]
    fn enter(mut self, longest: &mut Longest) {
        for kept in longest {
            (*kept, self) = (self.max(*kept), self.min(*kept));
        }
    }
}

impl Default for Timing {
    fn default() -> Self {
        Self { cell: NONE, length: 0, children: 0, ended: 0 }
    }
}

impl Default for Cell {
    fn default() -> Self {
        let (longest, buckets) = (Longest::default(), Buckets::Few(Few::default()));
        Self { sum: 0, children: 0, min: u64::MAX, max: 0, longest, buckets }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_that_had_no_room_is_counted_all_the_same() {
        let mut cells = Cells::default();
        (1..=20).for_each(|length| _ = cells.add(3, length, 1, Some(0)));
        let mut found = Vec::new();
        cells
            .drain(|index, (Stats(raw), _)| found.push((index, raw.count, raw.sum, raw.self_time)));
        assert_eq!(found, [(3, 20, 210, 190)]);
    }
}
