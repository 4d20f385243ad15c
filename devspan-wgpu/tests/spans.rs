//! Spans on a real asynchronous queue.
#![cfg(feature = "profile")]

mod common;

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use common::{Gpu, check, is_within_a_tenth, within_five_attempts};
use devspan::{Profiler, Stream, Summary, span};

/// Runs `body` with a profiler of its own.
fn on<T>(stream: &Stream, body: impl FnOnce() -> T) -> T {
    let profiler = Profiler::new("test");
    let (_entered, _current) = (profiler.enter(), stream.make_current());
    body()
}

fn device_time(summary: &Summary, label: &str) -> Duration {
    summary.get(label).unwrap().device().unwrap_or_else(|| panic!("{summary}")).total()
}

#[test]
fn a_long_pass_reads_its_wall_time_and_its_host_time_is_under_a_tenth() {
    let gpu = Gpu::new();
    let may_hold = !gpu.can_queue_ahead_for("how soon the span's end returns");
    on(&gpu.stream(), || {
        within_five_attempts(|| {
            let began = Instant::now();
            span!("pass", { gpu.work(600) });
            let held_for = began.elapsed();
            // wgpu's own wait gives the wall time, so it owes nothing to the code under test.
            gpu.finish();
            let (wall, summary) = (began.elapsed(), devspan::take_summary());
            let host = summary.get("pass").unwrap().host().unwrap().total();
            let time = device_time(&summary, "pass");
            let figures =
                format!("device {time:?}, host {host:?}, held for {held_for:?}, wall {wall:?}");
            println!("{figures}");
            // A row's host time leaves out the submissions at its ends, so it could hide a wait.
            let was_free = may_hold || held_for < time / 10;
            check(is_within_a_tenth(time, wall) && host < time / 10 && was_free, figures)
        });
    });
}

#[test]
fn each_time_lands_in_its_own_iteration_while_the_host_runs_ahead() {
    let gpu = Gpu::new();
    let may_hold = !gpu.can_queue_ahead_for("four iterations pending at once");
    let stream = gpu.stream();
    within_five_attempts(|| {
        on(&stream, || {
            let mut summaries = Vec::new();
            for millis in [300, 3, 300, 3] {
                span!("pass", { gpu.work(millis) });
                summaries.extend(devspan::end_iteration());
            }
            let pending = devspan::totals().get("pass").unwrap().untimed().pending();
            devspan::flush();
            summaries.extend(devspan::end_iteration());

            assert!(summaries.iter().map(Summary::iteration).eq(0..5));
            let times: Vec<_> = summaries[..4].iter().map(|s| device_time(s, "pass")).collect();
            let alternate = times[0].min(times[2]) > 4 * times[1].max(times[3]);
            check((may_hold || pending == 4) && alternate, format!("{pending} pending, {times:?}"))
        })
    });
}

#[test]
fn self_time_leaves_out_nested_spans() {
    let gpu = Gpu::new();
    on(&gpu.stream(), || {
        within_five_attempts(|| {
            span!("outer", {
                gpu.work(30);
                span!("inner", { gpu.work(150) });
                span!("inner", { gpu.work(150) });
            });
            let summary = devspan::take_summary();
            let own = summary.get("outer").unwrap().device().unwrap().self_time();
            let inner = device_time(&summary, "inner");
            assert_eq!(own + inner, device_time(&summary, "outer"));
            check(inner / 40 < own && own < inner / 2, summary.to_string())
        });
    });
}

#[test]
fn a_program_that_never_reads_has_every_span_timed() {
    let gpu = Gpu::new();
    let totals = on(&gpu.stream(), || {
        // More than there are queries.
        for call in 0..5_000 {
            span!("request", { gpu.queue.submit([]) });
            if call % 100 == 99 {
                gpu.finish();
            }
        }
        devspan::totals()
    });
    let row = totals.get("request").unwrap();
    assert_eq!((row.device().unwrap().count(), row.untimed().total()), (5_000, 0), "{totals}");
}

#[test]
fn reading_a_summary_runs_none_of_the_applications_callbacks() {
    let gpu = Gpu::new();
    on(&gpu.stream(), || {
        span!("pass", { gpu.work(1) });
        let (sender, callers) = mpsc::channel();
        gpu.queue.on_submitted_work_done(move || sender.send(thread::current().id()).unwrap());
        thread::sleep(Duration::from_millis(200));
        devspan::totals();
        let mut summaries = devspan::end_iteration();
        assert!(callers.try_recv().is_err());

        gpu.finish();
        assert_eq!(callers.try_recv(), Ok(thread::current().id()));
        summaries.extend(devspan::end_iteration());
        assert!(device_time(&summaries[0], "pass") > Duration::ZERO);
    });
}

#[test]
fn a_callback_that_runs_at_a_spans_edge_may_use_devspan() {
    let gpu = Gpu::new();
    let profiler = Profiler::new("test");
    let (_entered, _current) = (profiler.enter(), gpu.stream().make_current());
    let (sender, answers) = mpsc::channel();
    let same = profiler.clone();
    gpu.queue.on_submitted_work_done(move || {
        span!("ignored");
        // Another thread would never get its answer if this one held a lock of devspan's.
        thread::spawn(move || same.totals()).join().unwrap();
        sender.send(devspan::totals().is_empty()).unwrap();
    });
    span!("pass", { assert_eq!(answers.try_recv(), Ok(true)) });
    let summary = devspan::take_summary();
    assert_eq!(summary.rows().len(), 1, "{summary}");
    assert_eq!(summary.get("pass").unwrap().device().unwrap().count(), 1);
}

#[test]
fn spans_on_a_destroyed_device_count_as_failed() {
    let gpu = Gpu::new();
    let summary = on(&gpu.stream(), || {
        span!("queued", { gpu.work(100) });
        span!("open", { gpu.device.destroy() });
        span!("later", {});
        devspan::take_summary()
    });
    for label in ["queued", "open", "later"] {
        let row = summary.get(label).unwrap();
        assert_eq!((row.count(), row.untimed().failed()), (1, 1), "{summary}");
    }
}

#[test]
fn the_fallback_times_spans_only_when_asked_and_says_so() {
    let gpu = Gpu::with(wgpu::Features::empty());
    let one_pass = || {
        span!("pass", { gpu.work(200) });
        let summary = devspan::take_summary();
        (gpu.is_busy(), summary)
    };
    within_five_attempts(|| {
        let (was_busy, summary) = on(&gpu.stream(), one_pass);
        assert_eq!(summary.get("pass").unwrap().untimed().skipped(), 1);
        gpu.finish();
        check(was_busy, "the host waited".into())
    });
    within_five_attempts(|| {
        let began = Instant::now();
        let (was_busy, summary) = on(&gpu.stream().with_waiting_spans(), one_pass);
        assert!(!was_busy && summary.to_string().contains("1 synchronised"), "{summary}");
        check(
            is_within_a_tenth(device_time(&summary, "pass"), began.elapsed()),
            summary.to_string(),
        )
    });
}
