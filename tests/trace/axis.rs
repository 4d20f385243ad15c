//! All profilers draw on one time axis, which goes on rising when a clock restarts.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use devspan::{Profiler, Stream, span};
use rig::{Gpu, host_sleep, ms};

use crate::folder::Folder;
use crate::read::Trace;

fn trace_of(body: impl FnOnce()) -> Option<Trace> {
    let folder = Folder::new();
    let child = folder.child().needs_simulator("exact times");
    child.env("DEVSPAN_TRACE", folder.file("trace.json")).run(body)?;
    Some(Trace::load(&folder.file("trace.json")))
}

/// With an origin for each profiler, an inner span would stick out by the error of that origin.
#[test]
fn spans_of_two_profilers_on_the_system_clock_nest_to_the_nanosecond() {
    let trace = trace_of(|| {
        span!("first", {});
        std::thread::sleep(ms(100));
        let late = Profiler::new("late");
        for _ in 0..200 {
            span!("outer");
            let _entered = late.enter();
            span!("inner", {});
        }
        late.flush();
    });
    let Some(trace) = trace else { return };
    let [outer, inner] = ["outer", "inner"]
        .map(|name| Vec::from_iter(trace.slices.iter().filter(|slice| slice.name == name)));
    assert_eq!([outer.len(), inner.len()], [200; 2]);
    for (outer, inner) in outer.iter().zip(inner) {
        assert!(outer.start <= inner.start && inner.end() <= outer.end(), "{outer:?}\n{inner:?}");
    }
}

/// Six iterations of 1 to 6 ms on both clocks. The host's restarts before the fourth.
fn restarted() -> Option<Trace> {
    static ZERO: AtomicU64 = AtomicU64::new(0);
    trace_of(|| {
        let gpu = Gpu::new();
        let cuda = gpu.non_blocking_stream();
        host_sleep(ms(60_000));
        let _entered = Profiler::with_clock("test", || rig::now_ns() - ZERO.load(Relaxed)).enter();
        let stream = Stream::from_cudarc(&cuda).unwrap();
        for step in 1..=6 {
            if step == 4 {
                ZERO.store(rig::now_ns(), Relaxed);
            }
            span!("launch", key = step, stream = &stream, { gpu.launch(&cuda, ms(step)) });
            span!("wait", key = step, { host_sleep(ms(step)) });
            devspan::take_summary();
        }
        devspan::flush();
    })
}

#[track_caller]
fn assert_in_order(trace: &Trace, label: &str, on_stream: bool) {
    let slices = trace.slices.iter().filter(|slice| (slice.category == "device") == on_stream);
    let slices = Vec::from_iter(slices.filter(|slice| slice.name.starts_with(label)));
    let found = slices.iter().map(|slice| (slice.name.clone(), (slice.length + 50_000) / 100_000));
    let expected = (1..=6).map(|step| (format!("{label}[{step}]"), 10 * step));
    assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
    assert!(slices.is_sorted_by(|a, b| a.end() <= b.start), "{slices:#?}");
}

#[test]
fn host_slices_keep_their_lengths_and_order_when_the_clock_restarts() {
    restarted().inspect(|trace| assert_in_order(trace, "wait", false));
}

#[test]
fn a_streams_slices_keep_their_lengths_and_order_when_the_clock_restarts() {
    restarted().inspect(|trace| assert_in_order(trace, "launch", true));
}
