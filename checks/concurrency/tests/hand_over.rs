//! Runs the library's own `exchange.rs` and `journal.rs` under loom, which tries every order of the threads' steps
//! and fails if two of them touch a value without synchronisation.
#![allow(clippy::duplicate_mod)] // Each copy has other orderings.

use loom::sync::atomic::{AtomicPtr, Ordering};

/// A copy of the files, in which `Acquire`, `Release` and `AcqRel` mean the given orderings.
macro_rules! model {
    ($name:ident: $pointer:ty, $acquire:ident, $release:ident, $both:ident) => {
        #[path = "."]
        mod $name {
            #[path = "../../../devspan/src/engine/model/exchange.rs"]
            mod exchange;
            #[path = "../../../devspan/src/engine/model/journal.rs"]
            #[allow(dead_code)]
            mod journal;
            #[path = "hand_over/journals.rs"]
            #[allow(dead_code)]
            pub mod journals;
            #[path = "hand_over/scenarios.rs"]
            #[allow(dead_code)]
            pub mod scenarios;

            mod spin {
                pub use loom::sync::atomic::{AtomicU32, AtomicU64};

                pub type AtomicPtr<T> = $pointer;
                pub const ENTRIES: usize = 3;

                #[allow(non_snake_case)]
                pub mod Ordering {
                    pub use loom::sync::atomic::Ordering::{
                        Relaxed, $acquire as Acquire, $both as AcqRel, $release as Release,
                    };
                }

                pub fn back_off(_tries: u32) {
                    loom::thread::yield_now();
                }
            }
        }
    };
}

model!(real: crate::AtomicPtr<T>, Acquire, Release, AcqRel);
model!(stores_by_swapping: crate::StoresBySwapping<T>, Acquire, Release, AcqRel);
model!(writer_does_not_acquire: crate::AtomicPtr<T>, Relaxed, Release, AcqRel);
model!(writer_does_not_release: crate::AtomicPtr<T>, Acquire, Relaxed, AcqRel);
model!(reader_does_not_acquire: crate::AtomicPtr<T>, Acquire, Release, Release);
model!(reader_does_not_release: crate::AtomicPtr<T>, Acquire, Release, Acquire);

/// Loom lets a swap read the value from before another thread's store, and yet land after that
/// store, which the memory model forbids. With two writers that loses the box. It does order swaps.
struct StoresBySwapping<T>(AtomicPtr<T>);

impl<T> StoresBySwapping<T> {
    fn new(pointer: *mut T) -> Self {
        Self(AtomicPtr::new(pointer))
    }

    fn store(&self, pointer: *mut T, order: Ordering) {
        self.0.swap(pointer, order);
    }
}

impl<T> std::ops::Deref for StoresBySwapping<T> {
    type Target = AtomicPtr<T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

#[test]
fn a_lone_writer_is_never_turned_away_and_each_write_is_read_once() {
    loom::model(real::scenarios::one_writer_one_reader);
}

#[test]
fn a_second_writer_writes_wholly_or_not_at_all() {
    loom::model(stores_by_swapping::scenarios::two_writers_one_reader);
}

#[test]
fn two_readers_never_get_the_same_box() {
    loom::model(real::scenarios::two_readers);
}

#[test]
fn a_lock_has_one_holder_at_a_time() {
    loom::model(stores_by_swapping::scenarios::two_threads_lock);
}

/// Tries every order in which threads are interrupted at most twice. Each word of an entry is a step, so
/// all orders would take too long.
fn bounded(scenario: fn()) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(scenario);
}

#[test]
fn a_journal_gives_each_call_once_and_in_order() {
    bounded(stores_by_swapping::journals::round_the_ring);
    bounded(stores_by_swapping::journals::a_write_between_entries);
}

#[test]
fn a_journal_never_parts_a_pair() {
    bounded(stores_by_swapping::journals::pairs);
}

/// Each ordering is needed, and the check notices when it is missing.
mod weakened {
    macro_rules! fails {
        ($($name:ident)*) => {$(
            #[test]
            #[should_panic = "Causality violation"]
            fn $name() {
                loom::model(crate::$name::scenarios::one_writer_one_reader);
            }
        )*};
    }
    fails!(writer_does_not_acquire writer_does_not_release);
    fails!(reader_does_not_acquire reader_does_not_release);

    #[test]
    #[should_panic = "a call was not read once"]
    fn a_journal_whose_writer_does_not_release() {
        crate::bounded(crate::writer_does_not_release::journals::one_entry);
    }
}
