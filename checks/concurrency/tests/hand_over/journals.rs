//! What a writer and a reader do with a journal, whose ring here has three lines.

use std::mem::ManuallyDrop;

use loom::cell::UnsafeCell;
use loom::thread;

use super::journal::{Ended, JournalReader, JournalWriter, Line, journal};

/// The numbers of the calls that have been folded. Loom watches each access.
#[derive(Default)]
struct Numbers(UnsafeCell<Vec<u64>>);

impl Numbers {
    fn with<R>(&mut self, act: impl FnOnce(&mut Vec<u64>) -> R) -> R {
        // SAFETY: `&mut self` is the claim under test, and loom panics first if it is false.
        self.0.with_mut(|numbers| act(unsafe { &mut *numbers }))
    }

    fn fold(&mut self, lines: &[Line]) {
        self.with(|numbers| numbers.extend(lines.iter().map(Line::start)));
    }
}

fn call(number: u64) -> Ended {
    Ended { start: number, end: 0, target: 0, length: 0, children: 0 }
}

fn append(writer: &JournalWriter<Numbers>, number: u64) {
    if writer.append(call(number)) {
        assert!(writer.open(Numbers::fold).is_some());
    }
}

fn take(reader: &mut JournalReader<Numbers>) -> Vec<u64> {
    reader.swap(|_| ());
    let (numbers, rest) = reader.taken().unwrap();
    numbers.fold(rest);
    numbers.with(std::mem::take)
}

/// What the reader takes twice while `write` runs, and once afterwards.
fn takings(write: fn(&JournalWriter<Numbers>)) -> [Vec<u64>; 3] {
    // Loom cannot run an atomic step while a failure unwinds.
    let (writer, reader) = journal(Numbers::default());
    let (writer, mut reader) = (ManuallyDrop::new(writer), ManuallyDrop::new(reader));
    // The writer runs first. The other way round, loom misses that its stores race with the reader's loads.
    let reading = thread::spawn(move || ([(); 2].map(|()| take(&mut reader)), reader));
    write(&writer);
    let ([first, second], mut reader) = reading.join().unwrap();
    let last = take(&mut reader);
    drop((ManuallyDrop::into_inner(writer), ManuallyDrop::into_inner(reader)));
    [first, second, last]
}

pub fn one_entry() {
    assert_eq!(takings(|writer| append(writer, 1)).concat(), [1], "a call was not read once");
}

pub fn round_the_ring() {
    let takings = takings(|writer| (1..=4).for_each(|number| append(writer, number)));
    assert_eq!(takings.concat(), [1, 2, 3, 4], "a call was not read once");
}

pub fn a_write_between_entries() {
    let takings = takings(|writer| {
        append(writer, 1);
        writer.open(Numbers::fold).unwrap().with(|numbers| numbers.push(2));
        append(writer, 3);
    });
    assert_eq!(takings.concat(), [1, 2, 3], "a call was not read once");
}

/// The first pair fits into the ring, and the second does not.
pub fn pairs() {
    let takings = takings(|writer| {
        writer.append_both([call(1), call(2)], Numbers::fold);
        writer.append_both([call(3), call(4)], Numbers::fold);
    });
    assert_eq!(takings.concat(), [1, 2, 3, 4], "a call was not read once");
    assert!(takings.iter().all(|taken| taken.len().is_multiple_of(2)));
}
