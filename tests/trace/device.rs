//! Streams on the timeline.

use std::time::Duration;

use devspan::{GraphSpans, Stream, span};
use rig::{Gpu, assert_close, host_sleep, ms, us};

use crate::read::Slice;
use crate::{poll, traced, yield_once};

#[track_caller]
fn assert_lasts(slice: &Slice, expected: Duration) {
    assert_near(slice.length, expected);
}

/// Within the cost of some driver calls.
#[track_caller]
fn assert_near(nanos: u64, expected: Duration) {
    assert_close(Duration::from_nanos(nanos), expected);
}

#[test]
fn each_stream_has_a_track_with_arrows_from_the_launches() {
    let trace = traced(
        |child| child,
        || {
            let gpu = Gpu::new();
            let (compute, copy) = (gpu.non_blocking_stream(), gpu.non_blocking_stream());
            let copy_stream = Stream::from_cudarc(&copy).unwrap().named("copy");
            let _current = Stream::from_cudarc(&compute).unwrap().named("compute").make_current();
            for _ in 0..3 {
                span!("step", {
                    span!("a", { gpu.launch(&compute, ms(10)) });
                    span!("b", { gpu.launch(&compute, ms(20)) });
                });
                span!("upload", stream = &copy_stream, { gpu.launch(&copy, ms(5)) });
                devspan::end_iteration();
            }
            devspan::flush();
        },
    );
    let Some(trace) = trace else { return };
    let on =
        |track| trace.of("device").into_iter().filter(move |slice| slice.track_name() == track);
    let compute: Vec<_> = on("compute (test)").collect();
    assert_eq!((compute.len(), on("copy (test)").count(), trace.dropped), (9, 3, 0));
    for (at, step) in compute.chunks(3).enumerate() {
        assert_eq!([&step[0].name, &step[1].name, &step[2].name], ["step", "a", "b"]);
        step.iter().zip([30, 10, 20]).for_each(|(slice, millis)| assert_lasts(slice, ms(millis)));
        // The host ran ahead, so each step waits for those before it.
        assert!((step[0].start - compute[0].start).abs_diff(at as u64 * 30_000_000) < 100_000);
    }
    assert_near(compute[0].start - trace.launch_of(compute[0]).start, ms(0));
    assert!(trace.of("device").iter().all(|slice| trace.launch_of(slice).name == slice.name));
}

#[test]
fn a_long_run_on_a_drifting_clock_stays_on_one_row_and_keeps_its_lengths() {
    let trace = traced(
        |child| child,
        || {
            let (gpu, mut random) = (Gpu::new(), fastrand::Rng::with_seed(5));
            rig::sim().unwrap().set_drift_ppm(-50.0);
            let stream = gpu.non_blocking_stream();
            let _current = Stream::from_cudarc(&stream).unwrap().make_current();
            for _ in 0..400 {
                span!("outer");
                for _ in 0..3 {
                    span!("inner", { gpu.launch(&stream, us(random.u64(..2_000))) });
                }
                host_sleep(us(random.u64(..5_000)));
            }
            devspan::flush();
            let totals = devspan::totals();
            let total = totals.get("inner").unwrap().device().unwrap().total();
            devspan::monitoring::record_event_duration("inner", total);
        },
    );
    let Some(trace) = trace else { return };
    let executions = trace.of("device");
    assert_eq!(executions.len(), 1_600);
    assert!(executions.iter().all(|slice| slice.track == executions[0].track));
    let inner = executions.iter().filter(|slice| slice.name == "inner");
    assert_eq!(trace.marks[0]["args"]["duration_ns"], inner.map(|slice| slice.length).sum::<u64>());
}

#[test]
fn futures_that_interleave_on_a_stream_get_a_second_row() {
    let trace = traced(
        |child| child,
        || {
            let gpu = Gpu::new();
            let stream = gpu.non_blocking_stream();
            let _current = Stream::from_cudarc(&stream).unwrap().named("gpu").make_current();
            let work = || async {
                gpu.launch(&stream, ms(1));
                yield_once().await;
                gpu.launch(&stream, ms(1));
            };
            let mut a = Box::pin(devspan::future!("a", work()));
            let mut b = Box::pin(devspan::future!("b", work()));
            assert!(!poll(a.as_mut()) && !poll(b.as_mut()) && poll(a.as_mut()) && poll(b.as_mut()));
            devspan::flush();
        },
    );
    let Some(trace) = trace else { return };
    let [a, b] = trace.of("device")[..] else { panic!("{:?}", trace.slices) };
    assert_eq!([a.track_name(), b.track_name()], ["gpu (test)", "gpu, row 2 (test)"]);
    [a, b].into_iter().for_each(|slice| assert_lasts(slice, ms(3)));
    assert_eq!(trace.launch_of(b).category, "future");
}

#[test]
fn spans_inside_a_graph_are_shown_for_each_replay() {
    let trace = traced(
        |child| child,
        || {
            let gpu = Gpu::new();
            let raw = gpu.non_blocking_stream();
            let mut spans = GraphSpans::new(&Stream::from_cudarc(&raw).unwrap().named("gpu"));
            let graph = spans.capture(|| {
                rig::begin_capture(&raw, rig::CaptureMode::Global);
                span!("outer", {
                    gpu.launch(&raw, ms(1));
                    span!("inner", { gpu.launch(&raw, ms(2)) });
                });
                rig::end_capture(&raw).unwrap()
            });
            (0..2).for_each(|_| spans.wait_and_replay(|| graph.launch()));
            devspan::flush();
        },
    );
    let Some(trace) = trace else { return };
    assert_eq!(trace.names("device"), ["outer", "inner", "outer", "inner"]);
    for replay in trace.of("device").chunks(2) {
        assert_eq!(replay[1].track_name(), "gpu, earliest possible starts (test)");
        assert_lasts(replay[0], ms(3));
        assert_near(replay[1].start - replay[0].start, ms(1));
    }
}

#[test]
fn the_flight_recorder_waits_for_an_iterations_device_times() {
    let trace = traced(
        |child| child.env("DEVSPAN_TRACE_SLOWEST", "1"),
        || {
            let gpu = Gpu::new();
            let stream = gpu.non_blocking_stream();
            let _current = Stream::from_cudarc(&stream).unwrap().make_current();
            for iteration in 0..20 {
                span!("kernel", key = iteration, { gpu.launch(&stream, ms(500)) });
                host_sleep(if iteration == 7 { ms(900) } else { ms(1) });
                devspan::end_iteration();
            }
            devspan::flush();
        },
    );
    let Some(trace) = trace else { return };
    assert_eq!(trace.names("device"), ["kernel[7]"]);
    assert_eq!(trace.launch_of(trace.of("device")[0]).name, "kernel[7]");
}

#[cfg(feature = "timers")]
#[test]
fn a_device_without_a_link_to_the_hosts_clock_says_so() {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use devspan::{Error, device::Device};

    /// The microseconds of all work so far.
    static QUEUED: AtomicU64 = AtomicU64::new(0);
    struct Unlinked;
    impl Device for Unlinked {
        type Event = AtomicU64;
        fn name(&self) -> String {
            "npu:0".into()
        }
        fn create_event(&self) -> Result<AtomicU64, Error> {
            Ok(AtomicU64::new(0))
        }
        fn record(&self, event: &AtomicU64) -> Result<(), Error> {
            event.store(QUEUED.load(Relaxed), Relaxed);
            Ok(())
        }
        fn is_finished(&self, _: &AtomicU64) -> Result<bool, Error> {
            Ok(true)
        }
        fn wait(&self, _: &AtomicU64) -> Result<(), Error> {
            Ok(())
        }
        fn elapsed(&self, start: &AtomicU64, end: &AtomicU64) -> Result<Duration, Error> {
            Ok(us(end.load(Relaxed) - start.load(Relaxed)))
        }
    }

    let trace = traced(
        |child| child,
        || {
            let _current = Stream::from_device(Unlinked).unwrap().make_current();
            let launch = |micros| (QUEUED.fetch_add(micros, Relaxed), host_sleep(us(2)));
            span!("step", {
                span!("a", { launch(100) });
                span!("b", { launch(200) });
            });
            host_sleep(us(996));
            span!("late", { launch(50) });
            devspan::flush();
        },
    );
    let Some(trace) = trace else { return };
    let expected = [("step", 0, 300), ("a", 0, 100), ("b", 100, 200), ("late", 1_000, 50)];
    assert_eq!(crate::layout(&trace, "device"), expected);
    assert_eq!(trace.of("device")[0].track_name(), "npu:0, earliest possible starts (test)");
}

#[test]
fn a_stream_keeps_its_track_when_its_last_handle_goes_and_a_new_one_is_made() {
    let trace = traced(
        |child| child,
        || {
            let gpu = Gpu::new();
            let cuda = gpu.non_blocking_stream();
            for _ in 0..3 {
                let stream = Stream::from_cudarc(&cuda).unwrap();
                span!("kernel", stream = &stream, { gpu.launch(&cuda, ms(1)) });
                drop(stream);
                devspan::take_summary();
                devspan::flush();
            }
        },
    );
    let Some(trace) = trace else { return };
    let tracks = Vec::from_iter(trace.of("device").into_iter().map(|slice| &slice.track));
    assert_eq!(tracks, [tracks[0]; 3]);
}
