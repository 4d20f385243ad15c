//! A *journal* lets one thread record ended calls with plain stores, while another may take them.
//!
//! The writer appends an *entry* for each call to a short ring. It *folds* the entries into a value
//! when the ring is full, and before it changes that value in any other way. A reader swaps the value
//! for a fresh one, and gets a copy of the entries that were not folded yet. So the writer pays for an
//! atomic instruction once for each ring, and a thread that is parked need not take part.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::exchange::{Exchange, Held};
// checks/concurrency checks this file under loom, with its own versions of these.
use super::spin::{AtomicU32, AtomicU64, ENTRIES, Ordering};

/// A call that has ended. Its times are in nanoseconds, and its ends in ticks.
#[derive(Clone, Copy)]
pub struct Ended {
    pub start: u64,
    pub end: u64,
    /// Where it is counted.
    pub target: u64,
    pub length: u32,
    /// The part of `length` that its children took.
    pub children: u32,
}

/// The place of one entry.
#[derive(Default)]
pub struct Line {
    start: AtomicU64,
    end: AtomicU64,
    target: AtomicU64,
    length: AtomicU32,
    children: AtomicU32,
}

pub struct JournalWriter<T> {
    journal: Arc<Journal<T>>,
    /// The entries before this mark are folded, or a reader has them.
    folded: Cell<Mark>,
}

pub struct JournalReader<T> {
    journal: Arc<Journal<T>>,
    /// The value that it took last, and will hand in next.
    spare: Option<Box<Sheet<T>>>,
    /// The entries of that value that were not folded.
    rest: Vec<Line>,
    taken: Mark,
}

/// The value, while the writer has it.
pub struct Opened<'a, T>(Held<'a, Sheet<T>>);

#[repr(C, align(128))] // Each writer stores to its own at every call, so no two share a cache line.
struct Journal<T> {
    lines: [Line; ENTRIES],
    written: AtomicU64,
    current: Exchange<Sheet<T>>,
}

#[derive(Default)]
struct Sheet<T> {
    value: T,
    /// The entries before this mark are in this value or belong to an earlier one.
    accounted: Mark,
}

/// A count of entries, times the size of a line. That spares each call a multiplication.
type Mark = u64;
const LINE: Mark = size_of::<Line>().next_power_of_two() as Mark;
const RING: Mark = ENTRIES as Mark * LINE;

pub fn journal<T>(first: T) -> (JournalWriter<T>, JournalReader<T>) {
    let journal = Arc::new(Journal {
        lines: std::array::from_fn(|_| Line::default()),
        written: AtomicU64::new(0),
        current: Exchange::new(Box::new(Sheet { value: first, accounted: 0 })),
    });
    let writer = JournalWriter { journal: Arc::clone(&journal), folded: Cell::new(0) };
    (writer, JournalReader { journal, spare: None, rest: Vec::new(), taken: 0 })
}

impl<T> JournalWriter<T> {
    /// Says whether the ring is now full. If so, the caller must [`open`](Self::open) before it appends again.
    #[inline(always)]
    #[must_use]
    pub fn append(&self, entry: Ended) -> bool {
        let Journal { lines, written, .. } = &*self.journal;
        let mark = written.load(Ordering::Relaxed);
        lines[index(mark)].write(entry);
        written.store(mark + LINE, Ordering::Release);
        (mark + LINE).is_multiple_of(RING)
    }

    /// Appends two entries so that a reader gets both or neither. It may need to `fold`.
    #[inline(always)]
    pub fn append_both(&self, entries: [Ended; 2], mut fold: impl FnMut(&mut T, &[Line])) {
        let mark = self.journal.written.load(Ordering::Relaxed);
        if let [first, second, _, ..] = &self.journal.lines[index(mark)..] {
            first.write(entries[0]);
            second.write(entries[1]);
            self.journal.written.store(mark + 2 * LINE, Ordering::Release);
            return;
        }
        // They would fill the ring, so both are folded while the reader is kept waiting. The last one or
        // two lines of this round stay unused, and `accounted` keeps a reader from counting them.
        let Some(mut opened) = self.open(&mut fold) else { return };
        fold(&mut opened, &entries.map(Line::of));
        let next_round = (mark + LINE).next_multiple_of(RING);
        self.journal.written.store(next_round, Ordering::Release);
        opened.0.accounted = next_round;
        self.folded.set(next_round);
    }

    /// Takes the value out until the result is dropped. First `fold` gets the entries that it lacks, if any.
    #[inline(always)]
    pub fn open(&self, fold: impl FnOnce(&mut T, &[Line])) -> Option<Opened<'_, T>> {
        let (mut sheet, written) =
            (self.journal.current.hold()?, self.journal.written.load(Ordering::Relaxed));
        if self.folded.get() != written {
            let from = self.folded.replace(written).max(sheet.accounted);
            sheet.accounted = written;
            fold(&mut sheet.value, self.journal.between(from, written));
        }
        Some(Opened(sheet))
    }
}

impl<T: Default> JournalReader<T> {
    /// Takes the writer's value. The writer gets the one that was taken before, once that is `prepared`.
    pub fn swap(&mut self, prepare: impl FnOnce(&mut T)) {
        let mut fresh = self.spare.take().unwrap_or_default();
        prepare(&mut fresh.value);
        let written = self.journal.written.load(Ordering::Acquire);
        // The writer folded the earlier rounds of the ring before it began this one.
        let from = self.taken.max(written.saturating_sub(LINE) / RING * RING);
        // Once the value is swapped, the writer skips these entries and may write over them.
        self.rest.clear();
        self.rest.extend(self.journal.between(from, written).iter().map(|it| Line::of(it.read())));
        fresh.accounted = written;
        let full = self.spare.insert(self.journal.current.replace(fresh));
        // Until the swap, the writer can only have written over the entries that it had folded.
        let folded = full.accounted.clamp(from, written) - from;
        self.rest.drain(..(folded / LINE) as usize);
        self.taken = written.max(full.accounted);
    }

    /// The value that it took last, and the entries that it lacks. The caller adds them once for each swap.
    pub fn taken(&mut self) -> Option<(&mut T, &[Line])> {
        Some((&mut self.spare.as_mut()?.value, &self.rest))
    }

    pub fn has_no_writer(&mut self) -> bool {
        Arc::get_mut(&mut self.journal).is_some()
    }
}

impl<T> Journal<T> {
    /// For two marks in one round of the ring.
    #[inline(always)]
    fn between(&self, from: Mark, to: Mark) -> &[Line] {
        &self.lines[index(from)..][..((to - from) / LINE) as usize]
    }
}

#[inline(always)]
fn index(mark: Mark) -> usize {
    (mark / LINE) as usize % ENTRIES
}

impl Line {
    #[inline(always)]
    fn write(&self, entry: Ended) {
        self.start.store(entry.start, Ordering::Relaxed);
        self.end.store(entry.end, Ordering::Relaxed);
        self.target.store(entry.target, Ordering::Relaxed);
        self.length.store(entry.length, Ordering::Relaxed);
        self.children.store(entry.children, Ordering::Relaxed);
    }

    #[inline(always)]
    pub fn read(&self) -> Ended {
        let (start, end, target) = (self.start(), self.end(), self.target());
        Ended { start, end, target, length: self.length(), children: self.children() }
    }

    #[inline(always)]
    pub fn start(&self) -> u64 {
        self.start.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.end.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn target(&self) -> u64 {
        self.target.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn length(&self) -> u32 {
        self.length.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn children(&self) -> u32 {
        self.children.load(Ordering::Relaxed)
    }

    fn of(entry: Ended) -> Self {
        let line = Self::default();
        line.write(entry);
        line
    }
}

impl<T> Deref for Opened<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T> DerefMut for Opened<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0.value
    }
}
