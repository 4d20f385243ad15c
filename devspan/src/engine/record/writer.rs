//! A lane's side of its buffer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::board::Board;
use super::buffer::{Buffer, CellKey, Shared};
use super::fold::fold;
use crate::engine::model::{Clock, Ended, JournalWriter, Opened};
use crate::engine::output::Author;

#[repr(C)] // What every span touches comes first.
pub struct BufferWriter {
    journal: JournalWriter<Buffer>,
    /// Present while a timeline is being written.
    author: Option<Arc<Author>>,
    clock: Clock,
    shared: Arc<Shared>,
}

impl BufferWriter {
    pub fn new(journal: JournalWriter<Buffer>, shared: Arc<Shared>, clock: Clock) -> Self {
        Self { journal, author: None, clock, shared }
    }

    /// No other lane has it while this one lives.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.shared).addr()
    }

    pub fn board(&self) -> Arc<Board> {
        Arc::clone(&self.shared.board)
    }

    /// Says whether the journal is now full, so that the caller must [`fold`](Self::fold) it.
    #[inline(always)]
    #[must_use]
    pub fn append(&self, call: Ended) -> bool {
        self.journal.append(call)
    }

    /// Adds two entries, which a collector gets both or neither of.
    #[inline(always)]
    pub fn append_both(&self, calls: [Ended; 2]) {
        self.journal.append_both(calls, |buffer, lines| {
            fold(buffer, lines, &self.clock, self.author());
        });
    }

    #[inline(never)]
    pub fn fold(&self) {
        self.hold();
    }

    /// The buffer, with every call so far in it. The collector waits until the result is dropped.
    #[inline(always)]
    pub fn hold(&self) -> Option<Opened<'_, Buffer>> {
        self.journal.open(|buffer, lines| fold(buffer, lines, &self.clock, self.author()))
    }

    #[inline(always)]
    pub fn write(&self, write: impl FnOnce(&mut Buffer)) {
        if let Some(mut buffer) = self.hold() {
            write(&mut buffer);
        }
    }

    #[inline(always)]
    pub fn author(&self) -> Option<&Arc<Author>> {
        self.author.as_ref()
    }

    pub fn set_author(&mut self, author: Option<Arc<Author>>) {
        if self.author().map(Arc::as_ptr) != author.as_ref().map(Arc::as_ptr) {
            self.write(|buffer| buffer.new_author = Some(author.clone()));
            self.author = author;
        }
    }

    /// Tells the collector of the lane's newest cell, which makes `count` of them.
    pub fn add_cell(&self, key: CellKey, cost: u64, count: usize) {
        self.shared.cells.store(count, Relaxed);
        self.write(|buffer| {
            buffer.new_cells.push((key, cost));
            buffer.reserve(count);
        });
    }
}
