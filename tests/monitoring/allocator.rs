//! Records and the global allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use devspan::monitoring::*;
use rig::ms;

use crate::support::*;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static RECORDS_ALLOCATIONS: Cell<bool> = const { Cell::new(false) };
}

struct Watchful;

// SAFETY: it passes every request on to the system's allocator.
unsafe impl GlobalAlloc for Watchful {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        if RECORDS_ALLOCATIONS.get() {
            record_scalar("allocated", layout.size() as f64);
        }
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watchful = Watchful;

#[test]
fn a_record_without_a_listener_allocates_nothing() {
    let _turn = turn();
    unregister(register_event_listener(|_| ()));
    // With `profile`, a name's first records make its row.
    (0..100).for_each(|_| record_one_of_each());
    let before = ALLOCATIONS.get();
    (0..100).for_each(|_| record_one_of_each());
    assert_eq!(ALLOCATIONS.get(), before);
}

#[test]
fn the_global_allocator_may_record() {
    rig::child().deadline(ms(20_000)).run(|| {
        thread_local!(static HEARD: Cell<bool> = const { Cell::new(false) });
        register_scalar_listener(|_, size| HEARD.set(HEARD.get() | (size == 12_345.0)));
        devspan::totals();
        RECORDS_ALLOCATIONS.set(true);
        unregister(register_event_listener(|_| ()));
        drop(std::hint::black_box(vec![1_u8; 12_345]));
        RECORDS_ALLOCATIONS.set(false);
        assert!(HEARD.get());
    });
}
