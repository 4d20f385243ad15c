//! The times of a lane's calls. A *cell* has those of one place.
//!
//! It lists the histogram buckets of its first few calls. After that it counts them in *pages*, one for
//! each octave, which its *directory* finds. All cells draw on one pool of pages, so none allocates.

use super::edges::Target;
use crate::engine::model::Line;
use crate::summary::SLOWEST_KEPT;
use crate::summary::{BUCKETS_PER_OCTAVE, Few, Histogram, OCTAVES, RawStats, Stats, bucket_of};

/// A site's times seldom spread over more powers of two than this.
const PAGES_PER_CELL: usize = 8;
/// Room for pages is made ahead for at most this many cells, which is 2 MiB of address space.
pub const MOST_AHEAD: usize = 1_024;
/// A cell whose sum reaches this begins again. No call counts as longer: it is 292 years.
const FULL_SUM: u64 = 1 << 63;
/// An index that is out of bounds even with a bucket added, so that one check serves for both.
pub const NONE: u32 = 1 << 31;

/// It lists the cells that were used, so draining it costs nothing for idle labels.
#[derive(Default)]
pub struct Cells {
    cells: Vec<Cell>,
    /// A tick.
    pub epoch_began: u64,
    /// For each cell that has outgrown its list, an entry for each octave. A bucket plus the entry of its
    /// octave is the index of its count.
    directories: Vec<u32>,
    /// Page after page.
    counts: Vec<u64>,
    used: Vec<u32>,
    /// The times of cells whose sums would have overflowed, and which then began again.
    spilled: Vec<(u32, (Stats, Longest))>,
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
    /// Where its directory begins, or `NONE` while `few` has all its calls.
    directory: u32,
    /// Once it has pages: a call that is no longer than this is not among the longest.
    to_beat: u32,
    few: Few,
    /// The longest of the calls that are not ranked.
    max: u64,
}

impl Cells {
    /// Makes room, so that a lane with this many cells does not allocate.
    pub fn reserve(&mut self, cells: usize) {
        if cells > self.cells.len() {
            self.cells.resize(cells, Cell::default());
            self.used.reserve(cells - self.used.len());
            let paged = cells.min(MOST_AHEAD);
            self.directories.reserve((paged * OCTAVES).saturating_sub(self.directories.len()));
            let counts = (paged * PAGES_PER_CELL + 2 * OCTAVES) * BUCKETS_PER_OCTAVE;
            self.counts.reserve(counts.saturating_sub(self.counts.len()));
        }
    }

    /// Ranks the call among the longest, if it has `ended` and is short. Otherwise it returns false.
    #[inline(always)]
    pub fn add(&mut self, cell: u32, length: u64, children: u64, ended: Option<u64>) -> bool {
        let has_room = self.cells.get(cell as usize).is_some_and(|cell| cell.sum < FULL_SUM);
        match (u32::try_from(length), ended) {
            (Ok(length), Some(ended)) if has_room => {
                self.add_short(cell, length, children as u32, ended);
                true
            }
            _ => {
                self.make_room_and_enter(cell, length, children, None);
                false
            }
        }
    }

    /// For calls that do not overlap, which take centuries to fill a sum.
    #[inline(always)]
    pub fn add_short(&mut self, cell: u32, length: u32, children: u32, ended: u64) {
        if self.tables().try_enter(cell, length.into(), children.into(), || Some(ended)).is_none() {
            self.make_room_and_enter(cell, length.into(), children.into(), Some(ended));
        }
    }

    /// Adds calls until one needs more room or began before tick `plain_from`. Gives that one and the rest.
    #[inline(never)]
    pub fn add_while_plain<'a>(&mut self, lines: &'a [Line], plain_from: u64) -> &'a [Line] {
        let (mut tables, mut rest) = (self.tables(), lines);
        while let [line, later @ ..] = rest {
            let (target, length, children) = (line.target(), line.length(), line.children());
            let ended = || Some(line.end());
            if line.start() < plain_from
                || tables
                    .try_enter(Target::of_word(target).index, length.into(), children.into(), ended)
                    .is_none()
            {
                break;
            }
            rest = match later.first() {
                Some(next) if next.target() == target => tables.add_run(target, later, plain_from),
                _ => later,
            };
        }
        rest
    }

    #[inline(always)]
    fn tables(&mut self) -> Tables<'_> {
        let Self { cells, directories, counts, used, epoch_began, .. } = self;
        Tables { cells, directories, counts, used, epoch_began }
    }

    #[cold]
    #[inline(never)]
    fn make_room_and_enter(&mut self, index: u32, length: u64, children: u64, ended: Option<u64>) {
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
        if self.tables().try_enter(index, length, children, || ended).is_some() {
            return;
        }
        let cell = &mut self.cells[index as usize];
        let listed = std::mem::take(&mut cell.few);
        if cell.directory == NONE {
            cell.directory = self.directories.len() as u32;
            self.directories.extend([NONE; OCTAVES]);
        }
        let directory = cell.directory as usize;
        for bucket in listed.buckets() {
            *self.count_of(directory, bucket.into()) += 1;
        }
        self.count_of(directory, bucket_of(length));
        self.tables().try_enter(index, length, children, || ended);
    }

    /// It makes the bucket's page if need be.
    fn count_of(&mut self, directory: usize, bucket: usize) -> &mut u64 {
        let octave = bucket / BUCKETS_PER_OCTAVE;
        let entry = &mut self.directories[directory + octave];
        if *entry == NONE {
            *entry = self.counts.len().wrapping_sub(octave * BUCKETS_PER_OCTAVE) as u32;
            self.counts.extend([0; BUCKETS_PER_OCTAVE]);
        }
        &mut self.counts[entry.wrapping_add(bucket as u32) as usize]
    }

    /// Hands over the times of each cell that has any. Recursion is not allowed for in them.
    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(u32, (Stats, Longest))) {
        for at in 0..self.used.len() {
            take(self.used[at], self.take(self.used[at]));
        }
        while let Some((index, stats)) = self.spilled.pop() {
            take(index, stats);
        }
        self.used.clear();
        self.directories.clear();
        self.counts.clear();
    }

    #[inline(always)]
    fn take(&mut self, index: u32) -> (Stats, Longest) {
        let mut cell = std::mem::take(&mut self.cells[index as usize]);
        cell.max = cell.max.max(cell.longest[0].length());
        let (count, histogram) = match cell.directory {
            NONE => (cell.few.buckets().len() as u64, cell.few.into()),
            _ => self.histogram(&cell),
        };
        let (sum, self_time) = (cell.sum.into(), (cell.sum - cell.children).into());
        let (total, Cell { min, max, longest, .. }) = (sum, cell);
        let raw =
            RawStats { count, sum, total, self_time, min, max, histogram, ..Default::default() };
        (Stats(raw), longest)
    }

    /// The count and the histogram of a cell that has pages.
    fn histogram(&self, cell: &Cell) -> (u64, Histogram) {
        let [first, last] = [cell.min, cell.max].map(|end| bucket_of(end) / BUCKETS_PER_OCTAVE);
        let mut counts = Vec::with_capacity((last + 1 - first) * BUCKETS_PER_OCTAVE);
        for octave in first..=last {
            let entry = self.directories[cell.directory as usize + octave];
            let at = entry.wrapping_add((octave * BUCKETS_PER_OCTAVE) as u32) as usize;
            let page = self.counts.get(at..at + BUCKETS_PER_OCTAVE);
            counts.extend_from_slice(page.unwrap_or(&[0; BUCKETS_PER_OCTAVE]));
        }
        (counts.iter().sum(), Histogram::of_counts((first * BUCKETS_PER_OCTAVE) as u16, counts))
    }
}

/// The parts of `Cells` that adding a call changes. As slices they stay in registers for a whole batch.
struct Tables<'a> {
    cells: &'a mut [Cell],
    directories: &'a [u32],
    counts: &'a mut [u64],
    used: &'a mut Vec<u32>,
    epoch_began: &'a u64,
}

impl Tables<'_> {
    /// Like `add_while_plain`, for calls of one `target` that set no record, as in a hot loop.
    #[inline(never)]
    fn add_run<'a>(&mut self, target: u64, lines: &'a [Line], plain_from: u64) -> &'a [Line] {
        let Some(cell) = self.cells.get_mut(Target::of_word(target).index as usize) else {
            return lines;
        };
        let directory = self.directories.get(cell.directory as usize..);
        // A `u32` length falls into one of the first 32 octaves, so the loop needs no bounds check there.
        let Some(directory) = directory.and_then(<[u32]>::first_chunk::<32>) else { return lines };
        let (min, counts) = (cell.min as u32, &mut *self.counts);
        let Some(range) = cell.to_beat.checked_sub(min) else { return lines };
        let (mut sum, mut children, mut rest) = (cell.sum, cell.children, lines.iter());
        while let Some(line) = rest.as_slice().first() {
            let length = line.length();
            if line.target() != target
                || line.start() < plain_from
                || length.wrapping_sub(min) > range
            {
                break;
            }
            let bucket = bucket_of(length.into()) as u32;
            let entry = directory[bucket as usize / BUCKETS_PER_OCTAVE % directory.len()];
            let Some(count) = counts.get_mut(entry.wrapping_add(bucket) as usize) else { break };
            *count += 1;
            (sum, children) = (sum + u64::from(length), children + u64::from(line.children()));
            rest.next();
        }
        (cell.sum, cell.children) = (sum, children);
        rest.as_slice()
    }

    /// Puts a call into its cell, unless that needs a new page. It is ranked if it has `ended`.
    #[inline(always)]
    fn try_enter(
        &mut self,
        index: u32,
        length: u64,
        children: u64,
        ended: impl Fn() -> Option<u64>,
    ) -> Option<()> {
        let (cell, bucket) = (self.cells.get_mut(index as usize)?, bucket_of(length) as u32);
        let rank = || ended().map_or(Rank::NONE, |tick| Rank::new(length, tick, *self.epoch_began));
        let octave = bucket / BUCKETS_PER_OCTAVE as u32;
        if let Some(entry) = self.directories.get((cell.directory + octave) as usize) {
            *self.counts.get_mut(entry.wrapping_add(bucket) as usize)? += 1;
            // After this many calls a new extreme is rare, and branches are cheaper.
            if length < cell.min {
                cell.min = length;
            }
            if length as u32 > cell.to_beat {
                rank().enter(&mut cell.longest);
                cell.to_beat = cell.longest[SLOWEST_KEPT - 1].length() as u32;
            }
        } else {
            if cell.few.is_empty() {
                // The check lets the compiler drop the call that would grow it.
                (self.used.len() != self.used.capacity()).then(|| self.used.push(index))?;
            }
            cell.few.push(bucket as u16)?;
            cell.min = cell.min.min(length);
            rank().enter(&mut cell.longest);
        }
        (cell.sum, cell.children) = (cell.sum + length, cell.children + children);
        Some(())
    }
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

impl Default for Cell {
    fn default() -> Self {
        let (sum, children, max, longest, to_beat, few) = Default::default();
        Self { sum, children, min: u64::MAX, max, longest, directory: NONE, to_beat, few }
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
