//! Runs the library's own `exchange.rs` under loom, which tries every order of the threads' steps
//! and fails if two of them touch a value without synchronisation.
#![allow(clippy::duplicate_mod)] // Each copy has other orderings.

use loom::sync::atomic::{AtomicPtr, Ordering};

/// A copy of the file, in which `Acquire`, `Release` and `AcqRel` mean the given orderings.
macro_rules! model {
    ($name:ident: $pointer:ty, $acquire:ident, $release:ident, $both:ident) => {
        #[path = "."]
        mod $name {
            #[path = "../../../devspan/src/engine/model/exchange.rs"]
            mod exchange;
            #[path = "hand_over/scenarios.rs"]
            #[allow(dead_code)]
            pub mod scenarios;

            mod spin {
                pub type AtomicPtr<T> = $pointer;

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
}
