//! The figures that one thread has gathered since a reader last came by.

use std::prelude::rust_2024::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::recorder::device::Pending;
use crate::recorder::output::timeline::Log;
use crate::recorder::tally::Tally;
use crate::recorder::tree::Place;
use crate::summary::histogram::{BUCKETS_PER_OCTAVE, Histogram, OCTAVES, bucket_of};
use crate::summary::measures::add_work;
use crate::summary::stats::{RawStats, Sample, Stats};
use crate::summary::untimed::Reason;

/// A site's times seldom spread over more powers of two than this.
const PAGES_PER_CELL: usize = 8;
/// An index that is always out of bounds, so that one check serves for both.
const NONE: u32 = u32::MAX;

/// It holds only the places that were used, so emptying it costs nothing for idle labels.
#[derive(Default)]
pub struct Bank {
    /// The cell of each account, by its number.
    cell_of: Vec<u32>,
    cells: Vec<Cell>,
    /// Histograms, an octave to a page.
    pages: Vec<[u64; BUCKETS_PER_OCTAVE]>,
    extras: Vec<Extras>,
    pub pending: Vec<Pending>,
    pub new_counters: Vec<Arc<Counter>>,
    pub log: Log,
}

/// Whose figures a cell holds.
#[derive(Clone, Copy)]
pub struct Account {
    /// A lane numbers its accounts from 0.
    pub number: u32,
    pub place: Place,
    /// It takes the polls of futures instead of calls.
    pub is_busy_time: bool,
}

/// Times are in nanoseconds.
#[repr(C)] // What every span touches comes first.
struct Cell {
    sum: u64,
    /// The part of `sum` that children took.
    children: u64,
    /// The newest length, which is not yet in `min`, `max` and the histogram. Adding it one call
    /// later keeps that work from depending on the clock reading just made, which the next reading
    /// would have to wait for.
    latest: u64,
    min: u64,
    max: u64,
    pages: [u32; OCTAVES],
    /// The part of `sum` that recursive calls took.
    repeats: u64,
    is_timed: bool,
    account: Account,
    /// The index of its extras.
    extras: u32,
}

/// What a plain span does not need.
#[derive(Default)]
pub struct Extras {
    pub untimed_calls: u64,
    pub passed_over: u64,
    pub recursive: u64,
    pub cancelled: u64,
    pub asked: u64,
    pub lost: [u64; Reason::ALL.len()],
    pub overhead: u64,
    pub work: [u128; 3],
}

/// Counts plain calls that sampling leaves untimed. They are too cheap to pay for a hand-over, so
/// the lane only ever counts up, and the reader remembers how far it has read.
pub struct Counter {
    pub place: Place,
    /// By the site's own `every`, and by that of a span above it.
    pub counts: [AtomicU64; 2],
}

impl Counter {
    #[inline(always)]
    pub fn add_one(&self, which: usize) -> Option<()> {
        self.counts.get(which).map(|count| count.store(count.load(Relaxed) + 1, Relaxed))
    }
}

impl Bank {
    /// Makes room, so that a lane with this many accounts does not allocate.
    pub fn reserve(&mut self, accounts: usize) {
        if accounts > self.cell_of.len() {
            self.cell_of.resize(accounts, NONE);
            self.cells.reserve(accounts - self.cells.len());
            self.extras.reserve(accounts - self.extras.len());
            self.pages.reserve(
                (accounts * PAGES_PER_CELL + 2 * OCTAVES).saturating_sub(self.pages.len()),
            );
        }
    }

    /// Adds a call that is not recursive, unless that needs a new cell or page.
    #[inline(always)]
    pub fn try_add(&mut self, account: u32, length: u64, children: u64) -> Option<()> {
        let cell = self.cells.get_mut(*self.cell_of.get(account as usize)? as usize)?;
        let (previous, bucket) = (cell.latest, bucket_of(cell.latest));
        let page = self.pages.get_mut(*cell.pages.get(bucket / BUCKETS_PER_OCTAVE)? as usize)?;
        page[bucket % BUCKETS_PER_OCTAVE] += 1;
        cell.min = cell.min.min(previous);
        cell.max = cell.max.max(previous);
        cell.latest = length;
        cell.sum = cell.sum.wrapping_add(length);
        cell.children = cell.children.wrapping_add(children);
        Some(())
    }

    pub fn add(&mut self, account: &Account, sample: Sample) {
        let at = self.cell_of(account);
        let cell = &mut self.cells[at];
        cell.repeats = cell.repeats.wrapping_add(sample.length.wrapping_sub(sample.total));
        let children = sample.length.wrapping_sub(sample.self_time);
        if !cell.is_timed {
            (cell.is_timed, cell.latest, cell.sum, cell.children) =
                (true, sample.length, sample.length, children);
        } else {
            // Only a timed cell gets pages, so `try_add` need not ask whether `latest` is real.
            self.make_page(at, self.cells[at].latest);
            self.try_add(account.number, sample.length, children);
        }
    }

    pub fn extras(&mut self, account: &Account) -> &mut Extras {
        let at = self.cell_of(account);
        let cell = &mut self.cells[at];
        if cell.extras == NONE {
            cell.extras = self.extras.len() as u32;
            self.extras.push(Extras::default());
        }
        &mut self.extras[cell.extras as usize]
    }

    fn cell_of(&mut self, &account: &Account) -> usize {
        let number = account.number as usize;
        self.reserve(number + 1);
        if self.cell_of[number] == NONE {
            self.cell_of[number] = self.cells.len() as u32;
            self.cells.push(Cell {
                sum: 0,
                children: 0,
                latest: 0,
                min: u64::MAX,
                max: 0,
                pages: [NONE; OCTAVES],
                repeats: 0,
                is_timed: false,
                account,
                extras: NONE,
            });
        }
        self.cell_of[number] as usize
    }

    fn make_page(&mut self, cell: usize, length: u64) {
        let page = &mut self.cells[cell].pages[bucket_of(length) / BUCKETS_PER_OCTAVE];
        if *page == NONE {
            *page = self.pages.len() as u32;
            self.pages.push([0; BUCKETS_PER_OCTAVE]);
        }
    }

    /// Moves the host's figures to `tally`. Each timed call is taken to cost `span_cost`.
    pub fn empty_into(&mut self, tally: &mut Tally, span_cost: u64) {
        for cell in &self.cells {
            self.cell_of[cell.account.number as usize] = NONE;
            let (entry, stats) = (tally.at(cell.account.place), self.stats_of(cell));
            let measures = &mut entry.measures;
            if cell.account.is_busy_time {
                Stats::absorb(&mut measures.busy, stats);
                continue;
            }
            let timed = stats.as_ref().map_or(0, Stats::count);
            measures.calls += timed;
            measures.overhead += timed * span_cost;
            Stats::absorb(&mut measures.host, stats);
            let Some(extras) = self.extras.get(cell.extras as usize) else { continue };
            entry.passed_over += extras.passed_over;
            entry.recursive += extras.recursive;
            measures.calls += extras.untimed_calls;
            measures.cancelled += extras.cancelled;
            measures.asked += extras.asked;
            measures.overhead += extras.overhead;
            crate::summary::add_each(&mut measures.lost, &extras.lost);
            add_work(&mut measures.work, extras.work);
        }
        self.cells.clear();
        self.extras.clear();
        self.pages.clear();
    }

    fn stats_of(&self, cell: &Cell) -> Option<Stats> {
        if !cell.is_timed {
            return None;
        }
        let mut histogram = Histogram(Vec::with_capacity(8));
        let mut count = 1;
        for octave in
            bucket_of(cell.min) / BUCKETS_PER_OCTAVE..=bucket_of(cell.max) / BUCKETS_PER_OCTAVE
        {
            let Some(page) = self.pages.get(cell.pages[octave] as usize) else { continue };
            // Which buckets are in use is hard to predict, so this finds them without branches.
            let mut used =
                page.iter().rev().fold(0u32, |used, &count| used << 1 | u32::from(count > 0));
            while used != 0 {
                let at = used.trailing_zeros() as usize;
                histogram.0.push(((octave * BUCKETS_PER_OCTAVE + at) as u16, page[at]));
                count += page[at];
                used &= used - 1;
            }
        }
        histogram.add(cell.latest);
        Some(Stats(RawStats {
            count,
            sum: cell.sum,
            total: cell.sum.wrapping_sub(cell.repeats),
            self_time: cell.sum.wrapping_sub(cell.children),
            min: cell.min.min(cell.latest),
            max: cell.max.max(cell.latest),
            histogram,
            is_estimate: false,
            self_is_estimate: false,
        }))
    }
}
