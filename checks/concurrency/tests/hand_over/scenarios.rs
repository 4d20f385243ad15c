//! What threads do with an `Exchange`.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::thread::{self, JoinHandle};

use super::exchange::Exchange;

/// A count whose every access loom watches.
#[derive(Default)]
struct Count(UnsafeCell<u32>);

impl Count {
    fn change(&mut self, change: impl FnOnce(u32) -> u32) -> u32 {
        // SAFETY: `&mut self` is the claim under test, and loom panics first if it is false.
        self.0.with_mut(|count| unsafe { count.replace(change(*count)) })
    }
}

/// Loom cannot run an atomic step while a failure unwinds, so only `rest` drops the exchange.
#[derive(Clone)]
struct Shared(Arc<ManuallyDrop<Exchange<Count>>>);

impl Shared {
    fn new() -> Self {
        Self(Arc::new(ManuallyDrop::new(Exchange::new(Box::default()))))
    }

    /// Returns how many of the writes were let in.
    fn write(&self, times: u32) -> u32 {
        (0..times).filter_map(|_| Some(self.0.hold()?.change(|count| count + 1))).count()
            as u32
    }

    /// Like the collector, it empties each box and hands it in again. Returns the sum.
    fn read(&self, times: u32) -> u32 {
        let (mut spare, mut sum) = (Box::default(), 0);
        for _ in 0..times {
            spare = self.0.replace(spare);
            sum += spare.change(|_| 0);
        }
        sum
    }

    fn spawn(&self, act: fn(&Self, u32) -> u32, times: u32) -> JoinHandle<u32> {
        let shared = self.clone();
        thread::spawn(move || act(&shared, times))
    }

    /// What is left once the other threads have ended.
    fn rest(self) -> u32 {
        let rest = self.read(1);
        drop(ManuallyDrop::into_inner(Arc::into_inner(self.0).unwrap()));
        rest
    }
}

pub fn one_writer_one_reader() {
    let shared = Shared::new();
    let writer = shared.spawn(Shared::write, 2);
    let read = shared.read(2);
    assert_eq!(writer.join().unwrap(), 2);
    assert_eq!(read + shared.rest(), 2);
}

pub fn two_writers_one_reader() {
    let shared = Shared::new();
    let writers = [(); 2].map(|()| shared.spawn(Shared::write, 1));
    let read = shared.read(1);
    let written: u32 = writers.into_iter().map(|writer| writer.join().unwrap()).sum();
    assert!(written >= 1);
    assert_eq!(read + shared.rest(), written);
}

pub fn two_readers() {
    let shared = Shared::new();
    shared.write(1);
    let other = shared.spawn(Shared::read, 2);
    let written = 1 + shared.write(1);
    let read = shared.read(2) + other.join().unwrap();
    assert_eq!(read + shared.rest(), written);
}

pub fn two_threads_lock() {
    let add: fn(&Shared, u32) -> u32 = |shared, more| shared.0.lock().change(|count| count + more);
    let shared = Shared::new();
    let other = shared.spawn(add, 1);
    assert_eq!(add(&shared, 1) + other.join().unwrap(), 1);
    assert_eq!(shared.rest(), 2);
}
