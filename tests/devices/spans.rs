//! Spans on a device from outside the crate.

use std::cell::Cell;
use std::sync::Barrier;
use std::sync::atomic::Ordering::SeqCst;

use devspan::{ErrorKind, Profiler, span};
use rig::ms;

use crate::fake::Fake;
use crate::support::*;

#[test]
fn get_exact_total_and_self_times() {
    let (fake, stream) = Fake::with_stream();
    let summary = on(&stream, || {
        span!("outer", {
            fake.launch(1);
            span!("inner", { fake.launch(10) });
            fake.launch(2);
            span!("inner", { fake.launch(20) });
        });
        devspan::take_summary()
    });
    let outer = summary.get("outer").unwrap();
    assert_eq!(device_time(&summary, "outer"), Some(ms(33)));
    assert_eq!(device_time(&summary, "inner"), Some(ms(30)));
    assert_eq!(outer.device().unwrap().self_time(), ms(3));
    assert_eq!((outer.lag(), outer.verdict(), outer.synchronised()), (None, None, 0));
    assert_eq!(summary.by_stream()[0].0, "fake:0");
}

#[test]
fn land_in_their_own_iteration_without_a_wait() {
    let (fake, stream) = Fake::with_stream();
    let summaries = on(&stream, || {
        for millis in [5, 6, 7] {
            span!("work", { fake.launch(millis) });
            assert_eq!(devspan::end_iteration(), []);
        }
        fake.state().reached = u64::MAX;
        devspan::end_iteration()
    });
    let times: Vec<_> = summaries.iter().map(|summary| device_time(summary, "work")).collect();
    assert_eq!(times, [Some(ms(5)), Some(ms(6)), Some(ms(7)), None]);
    assert_eq!(fake.state().waits, 0);
}

#[test]
fn that_waited_say_so_in_their_row_and_table() {
    let (stream, count) = fallback();
    let summary = on(&stream.with_waiting_spans().named("asked"), || {
        (0..3).for_each(|_| span!("work", {}));
        span!("encode", host, {});
        devspan::take_summary()
    });
    assert_eq!(count.load(SeqCst), 6);
    let row = summary.get("work").unwrap();
    assert_eq!((row.device().unwrap().count(), row.synchronised()), (3, 3));
    let table = summary.to_string();
    assert!(table.contains("3 synchronised"), "{table}");
    assert!(table.contains("\nsynchronised: the host waited for the device"), "{table}");
}

#[test]
fn count_as_failed_on_a_device_that_errs_or_panics() {
    for method in ["record", "is_finished", "wait", "elapsed"] {
        for fault in [Some(ErrorKind::Device), Some(ErrorKind::DeviceLost), None] {
            let (fake, stream) = Fake::with_stream();
            fake.state().fault = Some((method, fault));
            on(&stream, || {
                (0..3).for_each(|_| span!("work", { fake.launch(1) }));
                let summary = devspan::take_summary();
                let row = summary.get("work").unwrap();
                assert_eq!((row.host().unwrap().count(), row.device()), (3, None));
                // After a wait that failed, the device may still finish them.
                let is_open = (method, fault) == ("wait", Some(ErrorKind::Device));
                let untimed = if is_open { row.untimed().total() } else { row.untimed().failed() };
                assert_eq!(untimed, 3, "{method}, {fault:?}: {summary}");

                fake.state().fault = None;
                span!("work", { fake.launch(8) });
                let recovered = (fault == Some(ErrorKind::Device)).then_some(ms(8));
                assert_eq!(device_time(&devspan::take_summary(), "work"), recovered);
            });
        }
    }
}

#[test]
fn warn_of_a_failing_device_once() {
    let output = rig::isolated(|| {
        let (fake, stream) = Fake::with_stream();
        fake.state().fault = Some(("record", Some(ErrorKind::Device)));
        on(&stream, || {
            (0..3).for_each(|_| span!("work", {}));
            devspan::log_summary();
        });
    });
    let Some(rig::Output { stderr, .. }) = output else { return };
    let warning = "a span on fake:0 counts as failed: record is broken.";
    assert_eq!(stderr.matches(warning).count(), 1, "{stderr}");
    assert!(stderr.contains("(gpu=failed) #0"), "{stderr}");
}

#[test]
fn many_threads_that_nobody_reads_do_not_use_up_the_events() {
    // Each may leave 512 spans to a reader, which for all together would be too many events.
    const THREADS: u64 = 260;
    const SPANS: u64 = 512;
    thread_local!(static NOW: Cell<u64> = const { Cell::new(0) });
    rig::child().driver(rig::Driver::None).run(|| {
        let (fake, stream) = Fake::with_stream();
        fake.state().reached = u64::MAX;
        // Spans are too far apart to share events, and end before a read is overdue.
        let profiler = Profiler::with_clock("test", || NOW.replace(NOW.get() + 2_000));
        let all_have_recorded = Barrier::new(THREADS as usize);
        let record = || {
            let (_entered, _current) = (profiler.enter(), stream.make_current());
            (0..SPANS).for_each(|_| span!("kernel", {}));
            all_have_recorded.wait();
        };
        std::thread::scope(|threads| (0..THREADS).for_each(|_| _ = threads.spawn(record)));
        assert_eq!(profiler.take_summary().rows()[0].device().unwrap().count(), THREADS * SPANS);
    });
}

/// On the real clock, so that the calls without a stream take the fast path.
#[test]
fn ask_for_device_time_in_the_middle_of_a_stride() {
    let (_, stream) = Fake::with_stream();
    let _entered = devspan::Profiler::new("real").enter();
    let calls = |count| (0..count).for_each(|_| span!("sampled", every = 1_000_000, {}));
    calls(10);
    let current = stream.make_current();
    calls(5);
    drop(current);
    calls(10);
    let summary = devspan::take_summary();
    let row = summary.get("sampled").unwrap();
    assert_eq!((row.count(), row.untimed().skipped()), (25, 5));
}

/// On the real clock, so that they take the shortcut.
#[test]
fn that_go_untimed_are_counted_on_their_own_stream() {
    let streams = ["a", "b"].map(|name| Fake::with_stream().1.named(name));
    let _entered = Profiler::new("real").enter();
    let calls = |count| {
        for at in 0..count {
            span!("sampled", every = 1_000_000);
            (0..at % 2).for_each(|_| span!("child", {}));
        }
    };
    calls(2);
    for _ in 0..3 {
        for (stream, count) in streams.iter().zip([10, 100]) {
            let current = stream.make_current();
            calls(count);
            drop(current);
            calls(1);
        }
    }
    let summary = devspan::take_summary();
    let counts = |summary: &devspan::Summary| {
        let rows = ["sampled", "child"].map(|label| summary.get(label).unwrap());
        rows.map(|row| (row.count(), row.untimed().skipped(), row.untimed().total()))
    };
    assert_eq!(counts(&summary), [(338, 330, 330), (166, 165, 165)]);
    let by_stream = Vec::from_iter(summary.by_stream().iter().map(|(_, it)| counts(it)));
    assert_eq!(by_stream, [[(30, 30, 30), (15, 15, 15)], [(300, 300, 300), (150, 150, 150)]]);
}
