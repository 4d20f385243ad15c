//! What a device span costs, by count: driver calls, shared events and allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use devspan::span;
use rig::cudarc::driver::CudaStream;
use rig::{CaptureMode, Gpu, Sim, assert_close, ms, us};

use crate::support::*;

const COUNTING: &str = "counting calls";

fn records(sim: &Sim, body: impl FnOnce()) -> u64 {
    let before = sim.calls("cuEventRecord");
    body();
    sim.calls("cuEventRecord") - before
}

/// Checks the driver calls per span, with their reading, for each way to lay out and to read 100 warm
/// spans. `cuda` is the stream that they are timed on.
fn assert_few_calls(case: &str, gpu: &Gpu, cuda: &CudaStream) {
    const SPANS: u64 = 100;
    let (sim, profiler) = (rig::sim().unwrap(), profiler());
    let _entered = profiler.enter();
    let mut averages = Vec::new();
    for layout in 0..8 {
        let [has_gaps, is_nested, is_read_elsewhere] = [4, 2, 1].map(|bit| layout & bit != 0);
        let of_launches = Cell::new(0);
        let in_span = |body: &dyn Fn()| {
            rig::host_sleep(us(if has_gaps { 5 } else { 0 }));
            span!("span", { body() });
        };
        let launch = || {
            let before = sim.total_calls();
            gpu.launch(cuda, us(20));
            of_launches.set(of_launches.get() + sim.total_calls() - before);
        };
        let iterate = || {
            let before = sim.total_calls();
            for _ in 0..SPANS / 4 {
                match is_nested {
                    true => span!("outer", { (0..3).for_each(|_| in_span(&launch)) }),
                    false => (0..4).for_each(|_| in_span(&launch)),
                }
                rig::host_sleep(us(if has_gaps { 5 } else { 0 }));
            }
            let read = || profiler.take_summary();
            let summary = if is_read_elsewhere { elsewhere(read) } else { read() };
            assert_eq!(summary.rows().iter().map(timed).sum::<u64>(), SPANS, "{summary}");
            sim.total_calls() - before - of_launches.take()
        };
        (0..3).for_each(|_| _ = iterate());
        averages.push((0..3).map(|_| iterate()).max().unwrap() as f64 / SPANS as f64);
    }
    let figures = format!("{case}: {averages:?} by gaps, then nesting, then the reading thread");
    assert!(averages.iter().all(|&calls| calls <= 9.0), "{figures}");
}

fn assert_few_calls_on_named_streams() {
    let gpu = Gpu::new();
    for (kind, cuda) in gpu.streams() {
        let _current = stream_of(&cuda).make_current();
        assert_few_calls(kind, &gpu, &cuda);
    }
}

#[test]
fn a_warm_span_on_any_kind_of_stream_makes_at_most_nine_driver_calls() {
    rig::child().needs_simulator(COUNTING).run(assert_few_calls_on_named_streams);
}

#[test]
fn a_warm_span_on_the_default_stream_makes_at_most_nine_driver_calls() {
    for value in ["legacy", "per-thread"] {
        rig::child().env("DEVSPAN_STREAM", value).needs_simulator(COUNTING).run(|| {
            let gpu = Gpu::new();
            let cuda =
                if value == "legacy" { gpu.legacy_stream() } else { gpu.per_thread_stream() };
            assert_few_calls(value, &gpu, &cuda);
        });
    }
}

#[test]
fn a_warm_span_on_a_named_stream_makes_at_most_nine_driver_calls_beside_a_default_stream() {
    for value in ["legacy", "per-thread"] {
        let child = rig::child().env("DEVSPAN_STREAM", value).needs_simulator(COUNTING);
        child.run(assert_few_calls_on_named_streams);
    }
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
