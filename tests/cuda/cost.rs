//! What a device span costs, by count: shared events and allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use devspan::span;
use rig::{CaptureMode, Sim, assert_close, ms, us};

use crate::support::*;

const COUNTING: &str = "counting calls";

fn records(sim: &Sim, body: impl FnOnce()) -> u64 {
    let before = sim.calls("cuEventRecord");
    body();
    sim.calls("cuEventRecord") - before
}

#[test]
fn phases_that_follow_each_other_share_their_events() {
    simulated(COUNTING, |scene, sim| {
        let records = records(sim, || {
            for _ in 0..100 {
                (1..=10).for_each(|phase| span!("phase", key = phase, { scene.launch(ms(phase)) }));
                let summary = devspan::take_summary();
                for phase in 1..=10 {
                    let row = summary.get_keyed("phase", phase).unwrap();
                    assert_close(row.device().unwrap().total(), ms(phase));
                }
            }
        });
        assert!((1_100..=1_200).contains(&records), "{records} records for 1,000 spans");
    });
}

#[test]
fn an_event_is_shared_only_within_a_microsecond_on_one_stream_and_between_two_spans() {
    simulated(COUNTING, |scene, sim| {
        let other = stream_of(&scene.gpu.non_blocking_stream());
        span!("takes the anchor", stream = &other, {});
        let after_a_span = |gap: &dyn Fn()| {
            scene.kernel(us(1));
            gap();
            records(sim, || span!("next", {}))
        };
        assert_eq!(after_a_span(&|| {}), 1);
        assert_eq!(after_a_span(&|| rig::host_sleep(us(1))), 1);
        assert_eq!(after_a_span(&|| rig::host_sleep(us(2))), 2);
        assert_eq!(after_a_span(&|| scene.launch(ms(10))), 2);
        assert_eq!(records(sim, || span!("next", stream = &other, {})), 2);
        assert_close(device_total(&devspan::take_summary(), "next"), us(12));
    });
}

#[test]
fn an_event_is_not_shared_into_a_capture() {
    simulated("a capture that begins in no time", |scene, sim| {
        sim.set_host_costs(false);
        scene.kernel(ms(1));
        rig::begin_capture(&scene.cuda, CaptureMode::Global);
        span!("straddles", { rig::end_capture(&scene.cuda).unwrap() });
        assert_eq!(fates(&devspan::take_summary(), "straddles"), "1 captured");
    });
}

#[test]
fn a_warm_device_span_does_not_allocate() {
    scene(|scene| {
        let iterate = || {
            // The device is busy meanwhile, as it is in a real loop.
            scene.launch(ms(5));
            let before = ALLOCATIONS.get();
            span!("step", { (0..20).for_each(|_| span!("layer", stream = &scene.stream, {})) });
            let allocations = ALLOCATIONS.get() - before;
            assert_eq!(fates(&devspan::take_summary(), "layer"), "20 timed");
            allocations
        };
        let allocations: Vec<_> = (0..200).map(|_| iterate()).collect();
        assert!(allocations[0] > 0);
        // On a GPU, how many events are shared varies, and with it the size of the pool.
        let allowed = if rig::on_hardware() { 40 } else { 0 };
        assert!(allocations[100..].iter().sum::<u64>() <= allowed, "{allocations:?}");
    });
}

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}
