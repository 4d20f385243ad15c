//! A *buffer* has all that one lane records in one epoch.
//!
//! Each cell has the times of its calls, and *extras* for the figures that a plain span lacks. The
//! lane writes to one buffer while its *reader*, which the collector owns, drains the other.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::board::Board;
use super::cells::{Cells, MOST_AHEAD, NONE, Rank};
use super::notices::{Notice, Sighting};
use super::sampler::CounterReader;
use crate::engine::model::{Epoch, Exchange, Place, Tally, unix_nanos};
use crate::engine::output::Pages;
use crate::summary::{Details, Measures, RawCall, Sample, Slowest, Stats};

#[repr(align(128))] // Each lane writes to its own at every span, so no two share a cache line.
pub struct DoubleBuffer {
    pub current: Exchange<Buffer>,
    /// How many cells the lane has, so that its reader can hand it a buffer with enough room.
    pub cells: AtomicUsize,
    pub board: Arc<Board>,
}

#[derive(Default)]
#[repr(C, align(128))] // What every span touches comes first, and shares no cache line.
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

/// What a collection knows of the time of day.
#[derive(Clone, Copy)]
pub struct Dating {
    pub tick: u64,
    pub unix_nanos: u64,
    pub tick_length: f64,
}

pub struct BufferReader {
    double: Arc<DoubleBuffer>,
    spare: Option<Box<Buffer>>,
    cells: Vec<(CellKey, u64)>,
    counters: Vec<CounterReader>,
    /// Its lane had gone before the latest swap.
    pub is_spent: bool,
}

impl DoubleBuffer {
    pub fn new(epoch: Epoch) -> Self {
        let mut buffer = Box::<Buffer>::default();
        buffer.begin(epoch, 0);
        Self { current: Exchange::new(buffer), cells: AtomicUsize::new(0), board: Arc::default() }
    }
}

impl Buffer {
    fn begin(&mut self, epoch: Epoch, cells: usize) {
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

    #[inline(never)]
    fn add_extras(&mut self, cell: u32) -> usize {
        self.reserve(cell as usize + 1);
        self.extras_of[cell as usize] = self.extras.len() as u32;
        self.extras.push((cell, Extras::default()));
        self.extras.len() - 1
    }
}

impl BufferReader {
    pub fn new(double: Arc<DoubleBuffer>) -> Self {
        Self { double, spare: None, cells: Vec::new(), counters: Vec::new(), is_spent: false }
    }

    /// No other lane has it while this one lives.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.double).addr()
    }

    /// Takes the lane's buffer. Later spans belong to the `next` epoch.
    pub fn swap(&mut self, next: Epoch) {
        self.is_spent = Arc::get_mut(&mut self.double).is_some();
        let mut fresh = self.spare.take().unwrap_or_default();
        fresh.begin(next, self.double.cells.load(Relaxed));
        self.spare = Some(self.double.current.replace(fresh));
    }

    /// Moves what is in the buffer that it took into `tally`, and what only windows need into the rest.
    pub fn drain_into(
        &mut self,
        tally: &mut Tally,
        now: Dating,
        before_window: &mut Vec<(Place, u64)>,
    ) {
        let Some(full) = &mut self.spare else { return };
        let tick_ms = now.tick_length / 1e6;
        let began_ms = now.unix_nanos as f64 / 1e6
            - now.tick.saturating_sub(full.epoch.began) as f64 * tick_ms;
        let dated = |rank: Rank| {
            // Adding this leaves the integer in the low bits, which is quicker than a cast.
            const TWO_TO_THE_52: f64 = (1u64 << 52) as f64;
            let rounded = (began_ms - 0.5 + rank.ended() * tick_ms + TWO_TO_THE_52).to_bits();
            RawCall { length: rank.length(), ended_unix_ms: rounded & ((1 << 52) - 1), tag: None }
        };

        self.cells.append(&mut full.new_cells);
        full.cells.drain(
            #[inline(always)]
            |cell, (stats, longest)| {
                let (key, cost) = self.cells[cell as usize];
                let measures = tally.at(key.place);
                let calls = if key.is_busy_time { 0 } else { stats.count() };
                if key.place.stream.is_some() {
                    measures.details.asked += calls;
                }
                measures.calls += calls;
                measures.overhead += calls * cost;
                if !key.is_busy_time {
                    let count = longest.iter().filter(|&&rank| rank != Rank::NONE).count();
                    measures.slowest.absorb(longest.map(dated), count);
                }
                Stats::absorb(key.times_in(measures), stats);
            },
        );
        for (cell, extras) in full.extras.drain(..) {
            full.extras_of[cell as usize] = NONE;
            let (key, _) = self.cells[cell as usize];
            extras.add_to(tally.at(key.place), key);
            tally.has_jobs |= !extras.details.jobs.0.is_empty();
        }
        let place = |(cell, nanos): (u32, u64)| (self.cells[cell as usize].0.place, nanos);
        before_window.extend(full.before_window.drain(..).map(place));
        full.slices.send();
        self.counters.append(&mut full.new_counters);
        for counter in &mut self.counters {
            counter.read_into(tally);
        }
    }

    /// Gives the spans that are open on the lane. One whose cell is unknown began after the swap.
    pub fn read_board(&self, mut take: impl FnMut(Sighting)) {
        self.double.board.read(|cell, start| {
            if let Some((key, _)) = self.cells.get(cell as usize) {
                take(Sighting { node: key.place.node, start, notice: None });
            }
        });
    }
}

impl CellKey {
    #[inline(always)]
    fn times_in(self, measures: &mut Measures) -> &mut Option<Stats> {
        if self.is_busy_time { &mut measures.details.busy } else { &mut measures.host }
    }
}

impl Extras {
    fn add_to(&self, measures: &mut Measures, key: CellKey) {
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
