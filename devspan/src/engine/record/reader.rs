//! The collector's side of one lane: it takes the lane's buffers, and drains them into tallies.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::buffer::{Buffer, CellKey, Shared};
use super::cells::Rank;
use super::fold::fold;
use super::notices::Sighting;
use super::sampler::{Counted, CounterReader};
use crate::engine::model::{Clock, Epoch, JournalReader, Place, Tally};
use crate::engine::output::Author;
use crate::summary::{RawCall, Stats};

pub struct BufferReader {
    journal: JournalReader<Buffer>,
    shared: Arc<Shared>,
    clock: Clock,
    /// What the lane has told it of. A cell comes with the nanoseconds that each call in it costs.
    cells: Vec<(CellKey, u64)>,
    counters: Vec<CounterReader>,
    author: Option<Arc<Author>>,
    /// Its lane had gone before the latest swap.
    pub is_spent: bool,
}

/// What a collection knows of the time of day.
#[derive(Clone, Copy)]
pub struct Dating {
    pub tick: u64,
    pub unix_nanos: u64,
    pub tick_length: f64,
}

impl BufferReader {
    pub fn new(journal: JournalReader<Buffer>, shared: Arc<Shared>, clock: Clock) -> Self {
        let (cells, counters, author, is_spent) = Default::default();
        Self { journal, shared, clock, cells, counters, author, is_spent }
    }

    /// No other lane has it while this one lives.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.shared).addr()
    }

    /// Takes the lane's buffer. Later spans belong to the `next` epoch.
    pub fn swap(&mut self, next: Epoch) {
        self.is_spent = self.journal.has_no_writer();
        self.journal.swap(|fresh| fresh.begin(next, self.shared.cells.load(Relaxed)));
    }

    /// Moves what is in the buffer that it took into `tally`, and what only windows need into the rest.
    pub fn drain_into(
        &mut self,
        tally: &mut Tally,
        now: Dating,
        before_window: &mut Vec<(Place, u64)>,
    ) {
        let Some((full, rest)) = self.journal.taken() else { return };
        if let Some(author) = full.new_author.take() {
            self.author = author;
        }
        fold(full, rest, &self.clock, self.author.as_ref());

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
                measures.overhead += stats.count() * cost;
                let calls = if key.is_busy_time { 0 } else { stats.count() };
                if key.place.stream.is_some() {
                    measures.details.asked += calls;
                }
                measures.calls += calls;
                if !key.is_busy_time {
                    let count = longest.iter().filter(|&&rank| rank != Rank::NONE).count();
                    measures.slowest.absorb(longest.map(dated), count);
                }
                Stats::absorb(key.times_in(measures), stats);
            },
        );
        full.drain_extras(|cell, extras| {
            let (key, _) = self.cells[cell as usize];
            extras.add_to(tally.at(key.place), key);
            tally.has_jobs |= !extras.details.jobs.0.is_empty();
        });
        let place = |(cell, nanos): (u32, u64)| (self.cells[cell as usize].0.place, nanos);
        before_window.extend(full.before_window.drain(..).map(place));
        full.slices.send();
        self.counters.append(&mut full.new_counters);
        for counter in &mut self.counters {
            counter.read_into(tally, self.clock.floor);
        }
    }

    /// What the latest drain took from its counters.
    pub fn counted(&self) -> impl Iterator<Item = (Place, Counted)> {
        self.counters.iter().filter(|it| it.latest.calls > 0).map(|it| (it.place, it.latest))
    }

    /// Gives the spans that are open on the lane. One whose cell is unknown began after the swap.
    pub fn read_board(&self, mut take: impl FnMut(Sighting)) {
        self.shared.board.read(|cell, start| {
            if let Some((key, _)) = self.cells.get(cell as usize) {
                take(Sighting { node: key.place.node, start, notice: None });
            }
        });
    }
}
