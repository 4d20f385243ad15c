//! Under an allocator that counts, and is itself annotated.
#![cfg(feature = "profile")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

use devspan::{Profiler, span};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static LIVE_BYTES: AtomicIsize = AtomicIsize::new(0);
static ANNOTATED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static NOW: Cell<u64> = const { Cell::new(0) };
}

// SAFETY: it passes everything on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.fetch_add(layout.size() as isize, Relaxed);
        if ANNOTATED.load(Relaxed) {
            span!("alloc", key = layout.align(), {});
        }
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size() as isize, Relaxed);
        if ANNOTATED.load(Relaxed) {
            span!("dealloc", {});
        }
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

fn alone(test: impl FnOnce()) {
    rig::child().driver(rig::Driver::None).run(test);
}

/// Checks that `rounds` more calls of `round` leave no more memory behind than a few did.
#[track_caller]
fn assert_flat(rounds: usize, round: impl Fn()) {
    (0..50).for_each(|_| round());
    let before = LIVE_BYTES.load(Relaxed);
    (0..rounds).for_each(|_| round());
    let growth = LIVE_BYTES.load(Relaxed) - before;
    assert!(growth < 4_096, "{growth} bytes more after {rounds} rounds");
}

#[test]
fn a_warm_span_never_allocates_whatever_its_length() {
    let iteration = || {
        for octave in 0..40 {
            span!("outer");
            span!("keyed", key = octave % 2, bytes = 8, {});
            span!("sampled", every = 3, { span!("outer", {}) });
            NOW.set(NOW.get() + (1 << octave));
        }
    };
    for profiler in [Profiler::new("real"), Profiler::with_clock("spread", || NOW.get())] {
        let _entered = profiler.enter();
        iteration();
        for _ in 0..5 {
            let before = ALLOCATIONS.get();
            iteration();
            assert_eq!(ALLOCATIONS.get(), before);
            devspan::end_iteration();
        }
    }
}

#[test]
fn spans_inside_the_allocator_neither_deadlock_nor_recurse() {
    alone(|| {
        ANNOTATED.store(true, Relaxed);
        let work = || {
            let _entered = Profiler::new("other").enter();
            drop(std::hint::black_box(Box::new(1u8)));
            assert!(devspan::take_summary().get_keyed("alloc", 1).is_some());
        };
        std::thread::spawn(work).join().unwrap();
        span!("outer", { drop(std::hint::black_box(vec![0u8; 9])) });
        devspan::set_filter("-dealloc").unwrap();
        devspan::monitoring::register_summary_listener(|summary| drop(summary.to_string()));
        devspan::monitoring::record_event("event");
        devspan::log_summary();
        let tree = devspan::totals().tree();
        let outer = tree.iter().find(|node| node.row().label() == "outer").unwrap();
        assert_eq!(
            outer.children().iter().map(|child| child.row().count()).collect::<Vec<_>>(),
            [1, 1]
        );
    });
}

#[test]
fn memory_is_flat_over_threads_iterations_and_profilers() {
    // A clock that stands still keeps the histograms from growing a bucket now and then.
    let profiler = || Profiler::with_clock("flat", || 0);
    alone(|| {
        let shared = profiler();
        assert_flat(2_000, || {
            let shared = shared.clone();
            let job = move || {
                let _entered = shared.enter();
                span!("job");
            };
            std::thread::spawn(job).join().unwrap();
        });
        let _entered = shared.enter();
        assert_flat(5_000, || span!("step", { _ = devspan::end_iteration() }));
        assert_flat(200_000, || span!("unread", {}));
        assert_flat(2_000, || {
            let _entered = profiler().enter();
            span!("request", { _ = devspan::totals() });
        });
    });
}

#[test]
#[cfg(feature = "timers")]
fn timers_do_not_deadlock_with_spans_inside_the_allocator() {
    alone(|| {
        let _current = devspan::Stream::open("cpu").unwrap().make_current();
        ANNOTATED.store(true, Relaxed);
        let mut timer = devspan::DeviceTimer::new();
        for _ in 0..50 {
            timer.start().unwrap();
            timer.stop().unwrap();
            assert!(devspan::take_summary().get("dealloc").is_some());
        }
    });
}
