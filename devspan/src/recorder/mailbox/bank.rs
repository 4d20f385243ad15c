//! The figures that one thread has gathered since a reader last came by.

use std::prelude::rust_2024::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::recorder::device::Pending;
use crate::recorder::tally::Tally;
use crate::recorder::tree::Place;
use crate::summary::histogram::{BUCKETS_PER_OCTAVE, Histogram, OCTAVES, bucket_of};
use crate::summary::measures::add_work;
use crate::summary::stats::{RawStats, Sample, Stats};
use crate::summary::untimed::Reason;

/// A site's times seldom spread over more powers of two than this.
const PAGES_PER_CELL: usize = 8;
const NO_PAGE: u32 = u32::MAX;

/// It holds only the places that were used, so emptying it costs nothing for idle labels.
#[derive(Default)]
pub struct Bank {
    /// Differs from that of every earlier bank of the lane. An [`Account`] starts at 0.
    pub serial: u64,
    /// The newest sample, not yet in its cell. Adding it one span later keeps the work from
    /// depending on the clock reading just made, which the next reading would have to wait for.
    latest: Option<(u32, Sample)>,
    cells: Vec<Cell>,
    /// Histograms, an octave to a page.
    pages: Vec<[u64; BUCKETS_PER_OCTAVE]>,
    pub pending: Vec<Pending>,
    pub new_counters: Vec<Arc<Counter>>,
}

/// A lane's way to the cell of one place.
pub struct Account {
    pub place: Place,
    /// It takes the polls of futures instead of calls.
    is_busy_time: bool,
    bank: u64,
    cell: u32,
}

#[repr(C)] // What every span touches comes first.
struct Cell {
    count: u64,
    sum: u64,
    total: u64,
    self_time: u64,
    min: u64,
    max: u64,
    pages: [u32; OCTAVES],
    place: Place,
    is_busy_time: bool,
    extras: Extras,
}

/// What a plain span does not need.
#[derive(Default)]
pub struct Extras {
    pub untimed_calls: u64,
    pub passed_over: u64,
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

impl Account {
    pub fn new(place: Place, is_busy_time: bool) -> Self {
        Self { place, is_busy_time, bank: 0, cell: 0 }
    }
}

impl Counter {
    #[inline(always)]
    pub fn add_one(&self, which: usize) {
        self.counts[which].store(self.counts[which].load(Relaxed) + 1, Relaxed);
    }
}

impl Bank {
    /// Makes room, so that a lane with this many accounts does not allocate.
    pub fn reserve(&mut self, accounts: usize) {
        self.cells.reserve(accounts.saturating_sub(self.cells.len()));
        self.pages
            .reserve((accounts * PAGES_PER_CELL + 2 * OCTAVES).saturating_sub(self.pages.len()));
    }

    #[inline(always)]
    pub fn add(&mut self, account: &mut Account, sample: Sample) {
        self.add_latest();
        self.latest = Some((self.cell_of(account), sample));
    }

    pub fn extras(&mut self, account: &mut Account) -> &mut Extras {
        let cell = self.cell_of(account);
        &mut self.cells[cell as usize].extras
    }

    #[inline(always)]
    fn cell_of(&mut self, account: &mut Account) -> u32 {
        if account.bank != self.serial {
            self.open(account);
        }
        account.cell
    }

    #[cold]
    fn open(&mut self, account: &mut Account) {
        (account.bank, account.cell) = (self.serial, self.cells.len() as u32);
        self.cells.push(Cell {
            count: 0,
            sum: 0,
            total: 0,
            self_time: 0,
            min: u64::MAX,
            max: 0,
            pages: [NO_PAGE; OCTAVES],
            place: account.place,
            is_busy_time: account.is_busy_time,
            extras: Extras::default(),
        });
    }

    #[inline(always)]
    fn add_latest(&mut self) {
        let Some((cell, sample)) = self.latest else { return };
        let cell = &mut self.cells[cell as usize];
        cell.count += 1;
        cell.sum = cell.sum.wrapping_add(sample.length);
        cell.total = cell.total.wrapping_add(sample.total);
        cell.self_time = cell.self_time.wrapping_add(sample.self_time);
        cell.min = cell.min.min(sample.length);
        cell.max = cell.max.max(sample.length);

        let bucket = bucket_of(sample.length);
        let page = &mut cell.pages[bucket / BUCKETS_PER_OCTAVE];
        match self.pages.get_mut(*page as usize) {
            Some(page) => page[bucket % BUCKETS_PER_OCTAVE] += 1,
            None => *page = new_page(&mut self.pages, bucket % BUCKETS_PER_OCTAVE),
        }
    }

    /// Moves the host's figures to `tally`. Each timed call is taken to cost `span_cost`.
    pub fn empty_into(&mut self, tally: &mut Tally, span_cost: u64) {
        self.add_latest();
        self.latest = None;
        for cell in &self.cells {
            let entry = tally.at(cell.place);
            let (measures, extras) = (&mut entry.measures, &cell.extras);
            if cell.is_busy_time {
                Stats::absorb(&mut measures.busy, self.stats_of(cell));
                continue;
            }
            Stats::absorb(&mut measures.host, self.stats_of(cell));
            entry.passed_over += extras.passed_over;
            measures.calls += cell.count + extras.untimed_calls;
            measures.cancelled += extras.cancelled;
            measures.asked += extras.asked;
            measures.overhead += cell.count * span_cost + extras.overhead;
            crate::summary::add_each(&mut measures.lost, &extras.lost);
            add_work(&mut measures.work, extras.work);
        }
        self.cells.clear();
        self.pages.clear();
    }

    fn stats_of(&self, cell: &Cell) -> Option<Stats> {
        let &Cell { count, sum, total, self_time, min, max, .. } = cell;
        if count == 0 {
            return None;
        }
        let (first, last) = (bucket_of(min), bucket_of(max));
        let mut buckets = Vec::with_capacity(count.min((last - first + 1).min(64) as u64) as usize);
        for octave in first / BUCKETS_PER_OCTAVE..=last / BUCKETS_PER_OCTAVE {
            let Some(page) = self.pages.get(cell.pages[octave] as usize) else { continue };
            let start = octave * BUCKETS_PER_OCTAVE;
            let used = first.max(start)..=last.min(start + BUCKETS_PER_OCTAVE - 1);
            let counts = used.map(|bucket| (bucket as u16, page[bucket % BUCKETS_PER_OCTAVE]));
            buckets.extend(counts.filter(|&(_, count)| count > 0));
        }
        let histogram = Histogram(buckets);
        Some(Stats(RawStats {
            count,
            sum,
            total,
            self_time,
            min,
            max,
            histogram,
            is_estimate: false,
            self_is_estimate: false,
        }))
    }
}

/// Adds a page with one sample in `bucket`, and returns its index.
#[cold]
fn new_page(pages: &mut Vec<[u64; BUCKETS_PER_OCTAVE]>, bucket: usize) -> u32 {
    let mut page = [0; BUCKETS_PER_OCTAVE];
    page[bucket] = 1;
    pages.push(page);
    pages.len() as u32 - 1
}
