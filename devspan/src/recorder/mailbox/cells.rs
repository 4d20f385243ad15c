//! The times of a lane's calls, by account.

use std::prelude::rust_2024::*;

use crate::summary::histogram::{Few, Histogram, OCTAVES, Page, bucket_of, octave_and_place};
use crate::summary::stats::{RawStats, Stats};

/// A site's times seldom spread over more powers of two than this.
const PAGES_PER_CELL: usize = 8;
/// Room for pages is made ahead for at most this many cells, which is 9 MiB of address space.
const MOST_PAGED_AHEAD: usize = 4_096;
/// An index that is always out of bounds, so that one check serves for both.
pub const NONE: u32 = u32::MAX;

/// It lists the cells that were used, so emptying it costs nothing for idle labels.
#[repr(C)] // What every span touches comes first.
pub struct Cells {
    /// The newest call, which is not in its cell yet. Adding it one call later keeps that work from
    /// depending on the clock reading just made, which the next reading would have to wait for.
    latest: Lap,
    cells: Vec<Cell>,
    /// For each cell that has outgrown its list, the page of each octave.
    directories: Vec<Directory>,
    pages: Vec<Page>,
    used: Vec<u32>,
}

type Directory = [u32; OCTAVES.next_power_of_two()];

/// One timed call, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Lap {
    pub account: u32,
    pub length: u64,
    /// The part of `length` that its children took.
    pub children: u64,
}

/// It is all that a label with few calls touches.
#[derive(Clone)]
#[repr(align(64))]
struct Cell {
    sum: u64,
    children: u64,
    min: u64,
    max: u64,
    buckets: Buckets,
}

#[derive(Clone)]
enum Buckets {
    Few(Few),
    /// The index of a directory.
    Paged(u32),
}

impl Cells {
    /// Makes room, so that a lane with this many accounts does not allocate.
    pub fn reserve(&mut self, accounts: usize) {
        if accounts > self.cells.len() {
            self.cells.resize(accounts, Cell::default());
            self.used.reserve(accounts - self.used.len());
            let paged = accounts.min(MOST_PAGED_AHEAD);
            self.directories.reserve(paged.saturating_sub(self.directories.len()));
            let pages = paged * PAGES_PER_CELL + 2 * OCTAVES;
            self.pages.reserve(pages.saturating_sub(self.pages.len()));
        }
    }

    #[inline(always)]
    pub fn add(&mut self, lap: Lap) {
        let Lap { account, length, children } = std::mem::replace(&mut self.latest, lap);
        if self.try_enter(account, length, children).is_none() {
            self.make_room_and_enter(account, length, children);
        }
    }

    /// Puts a call into its cell, unless that needs a new page.
    #[inline(always)]
    fn try_enter(&mut self, account: u32, length: u64, children: u64) -> Option<()> {
        let cell = self.cells.get_mut(account as usize)?;
        let bucket = bucket_of(length);
        match &mut cell.buckets {
            Buckets::Paged(directory) => {
                let (octave, at) = octave_and_place(bucket);
                let directory = self.directories.get(*directory as usize)?;
                self.pages.get_mut(directory[octave % directory.len()] as usize)?[at] += 1;
                // After this many calls a new extreme is rare, and branches are cheaper.
                if length < cell.min {
                    cell.min = length;
                }
                if length > cell.max {
                    cell.max = length;
                }
            }
            Buckets::Few(few) => {
                if few.is_empty() {
                    // The check lets the compiler drop the call that would grow it.
                    (self.used.len() != self.used.capacity()).then(|| self.used.push(account))?;
                }
                few.push(bucket as u16)?;
                (cell.min, cell.max) = (cell.min.min(length), cell.max.max(length));
            }
        }
        cell.sum = cell.sum.wrapping_add(length);
        cell.children = cell.children.wrapping_add(children);
        Some(())
    }

    #[cold]
    #[inline(never)]
    fn make_room_and_enter(&mut self, account: u32, length: u64, children: u64) {
        if account == NONE {
            return;
        }
        // The reader may have sized this bank just before the account was opened.
        self.reserve(account as usize + 1);
        if self.try_enter(account, length, children).is_some() {
            return;
        }
        let cell = &mut self.cells[account as usize];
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
        self.try_enter(account, length, children);
    }

    /// It makes the bucket's page if need be.
    fn count_of(&mut self, directory: usize, bucket: usize) -> &mut u64 {
        let (octave, at) = octave_and_place(bucket);
        let page = &mut self.directories[directory][octave];
        if *page == NONE {
            *page = self.pages.len() as u32;
            self.pages.push(Page::default());
        }
        &mut self.pages[*page as usize][at]
    }

    /// Hands over the times of each account that has any. Recursion is not allowed for in them.
    #[inline]
    pub fn empty(&mut self, mut take: impl FnMut(u32, Stats)) {
        self.add(Lap::NONE);
        for &account in &self.used {
            let cell = std::mem::take(&mut self.cells[account as usize]);
            let (count, histogram) = match cell.buckets {
                Buckets::Few(few) => (few.buckets().len() as u64, few.into()),
                Buckets::Paged(directory) => self.histogram(&cell, directory),
            };
            let stats = RawStats {
                count,
                sum: cell.sum,
                total: cell.sum,
                self_time: cell.sum.wrapping_sub(cell.children),
                min: cell.min,
                max: cell.max,
                histogram,
                is_estimate: false,
                self_is_estimate: false,
            };
            take(account, Stats(stats));
        }
        self.used.clear();
        self.directories.clear();
        self.pages.clear();
    }

    /// The count and the histogram of a cell that has pages.
    fn histogram(&self, cell: &Cell, directory: u32) -> (u64, Histogram) {
        let directory = &self.directories[directory as usize];
        let [first, last] = [cell.min, cell.max].map(|end| octave_and_place(bucket_of(end)).0);
        let with_page = (first..=last).filter(|&octave| directory[octave] != NONE);
        let mut count = 0;
        let histogram = Histogram::of_pages(with_page.map(|octave| 1 << octave).sum(), |octave| {
            let page = self.pages[directory[octave] as usize];
            count += page.iter().sum::<u64>();
            page
        });
        (count, histogram)
    }
}

impl Lap {
    const NONE: Self = Self { account: NONE, length: 0, children: 0 };
}

impl Default for Cells {
    fn default() -> Self {
        let (cells, directories, pages, used) = Default::default();
        Self { latest: Lap::NONE, cells, directories, pages, used }
    }
}

impl Default for Cell {
    fn default() -> Self {
        Self { sum: 0, children: 0, min: u64::MAX, max: 0, buckets: Buckets::Few(Few::default()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_account_that_had_no_room_is_counted_all_the_same() {
        let mut cells = Cells::default();
        (1..=20).for_each(|length| cells.add(Lap { account: 3, length, children: 1 }));
        let mut found = Vec::new();
        cells.empty(|account, Stats(raw)| found.push((account, raw.count, raw.sum, raw.self_time)));
        assert_eq!(found, [(3, 20, 210, 190)]);
    }
}
