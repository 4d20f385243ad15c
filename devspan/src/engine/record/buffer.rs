//! A *buffer* has all that one lane records in one epoch.
//!
//! Each cell has the times of its calls, and *extras* for the figures that a plain span lacks. The
//! lane writes to one buffer while the collector drains the other.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::board::Board;
use super::cells::{Cells, MOST_AHEAD, NONE};
use super::notices::Notice;
use super::sampler::CounterReader;
use crate::engine::model::{Epoch, Place, unix_nanos};
use crate::engine::output::{Author, Pages};
use crate::summary::{Details, Measures, RawCall, Sample, Slowest, Stats};

/// What a lane and its reader share besides their journal.
#[derive(Default)]
pub struct Shared {
    /// How many cells the lane has, so that its reader can hand it a buffer with enough room.
    pub cells: AtomicUsize,
    pub board: Arc<Board>,
}

#[derive(Default)]
#[repr(align(128))] // No two lanes write to one cache line.
pub struct Buffer {
    pub cells: Cells,
    /// A call that began before this tick is partly in an earlier iteration or window.
    pub plain_from: u64,
    pub epoch: Epoch,
    pub slices: Pages,
    /// For each call that began before the latest window, its cell and its nanoseconds until then.
    pub before_window: Vec<(u32, u64)>,
    /// By cell, its index in `extras`.
    extras_of: Vec<u32>,
    extras: Vec<(u32, Extras)>,
    /// What the lane has added, and its reader does not know of yet. A cell comes with the
    /// nanoseconds that each call in it costs.
    pub new_cells: Vec<(CellKey, u64)>,
    pub new_counters: Vec<CounterReader>,
    /// Present if the lane's author has changed.
    pub new_author: Option<Option<Arc<Author>>>,
}

/// What a cell counts. A lane numbers its cells from 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CellKey {
    pub place: Place,
    /// It takes the polls of futures instead of calls.
    pub is_busy_time: bool,
}

#[derive(Default)]
pub struct Extras {
    pub calls_without_time: u64,
    pub overhead: u64,
    pub details: Details,

    /// Of the calls that its cell does not rank.
    slowest: Slowest,
    /// The nanoseconds that overlapping calls of one label have in the cell a second time.
    repeats: u128,
}

impl Buffer {
    pub fn begin(&mut self, epoch: Epoch, cells: usize) {
        (self.epoch, self.slices.iteration) = (epoch, epoch.period.iteration);
        self.cells.epoch_began = epoch.began;
        self.plain_from = epoch.iteration_began.max(epoch.window_began);
        self.reserve(cells);
    }

    /// Makes room, so that a lane with this many cells does not allocate.
    pub fn reserve(&mut self, cells: usize) {
        if cells > self.extras_of.len() {
            self.cells.reserve(cells);
            self.extras_of.resize(cells, NONE);
            self.extras.reserve(cells.min(MOST_AHEAD).saturating_sub(self.extras.len()));
        }
    }

    /// Adds a call that has just `ended`. Its notice is given if it has a tag.
    #[inline(always)]
    pub fn add(&mut self, cell: u32, sample: Sample, ended: u64, tagged: Option<&Notice>) {
        let Sample { length, total, self_time } = sample;
        let ended = tagged.is_none().then_some(ended);
        if !self.cells.add(cell, length, length - self_time, ended) {
            self.rank(cell, length, tagged);
        }
        if total != length {
            self.extras(cell).repeats += u128::from(length - total);
        }
    }

    #[inline(never)]
    fn rank(&mut self, cell: u32, length: u64, tagged: Option<&Notice>) {
        let slowest = &mut self.extras(cell).slowest;
        if slowest.admits(length) {
            let (ended_unix_ms, tag) = (unix_nanos() / 1_000_000, tagged.and_then(Notice::tag));
            slowest.add(RawCall { length, ended_unix_ms, tag });
        }
    }

    #[inline(always)]
    pub fn extras(&mut self, cell: u32) -> &mut Extras {
        let at = match self.extras_of.get(cell as usize) {
            Some(&at) if at != NONE => at as usize,
            _ => self.add_extras(cell),
        };
        &mut self.extras[at].1
    }

    /// Hands over the extras of each cell that has any.
    pub fn drain_extras(&mut self, mut take: impl FnMut(u32, &Extras)) {
        for (cell, extras) in self.extras.drain(..) {
            self.extras_of[cell as usize] = NONE;
            take(cell, &extras);
        }
    }

    #[inline(never)]
    fn add_extras(&mut self, cell: u32) -> usize {
        self.reserve(cell as usize + 1);
        self.extras_of[cell as usize] = self.extras.len() as u32;
        self.extras.push((cell, Extras::default()));
        self.extras.len() - 1
    }
}

impl CellKey {
    #[inline(always)]
    pub fn times_in(self, measures: &mut Measures) -> &mut Option<Stats> {
        if self.is_busy_time { &mut measures.details.busy } else { &mut measures.host }
    }
}

impl Extras {
    pub fn add_to(&self, measures: &mut Measures, key: CellKey) {
        if let Some(Stats(times)) = key.times_in(measures) {
            times.total -= self.repeats;
        }
        if !key.is_busy_time {
            measures.slowest.merge(&self.slowest);
        }
        measures.calls += self.calls_without_time;
        measures.overhead += self.overhead;
        measures.details.merge(&self.details);
        measures.details.asked += key.place.stream.map_or(0, |_| self.calls_without_time);
    }
}
