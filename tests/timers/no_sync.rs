//! `testing::assert_no_cuda_sync`, and the proof that devspan's own calls do not synchronise.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use devspan::testing::assert_no_cuda_sync;
use devspan::{GraphSpans, Stream, Timer, span};
use rig::{CaptureMode, ms, us};

use crate::support::*;

/// Code that passes never waits this long.
const PATIENT: Duration = Duration::from_secs(60);

fn panic_of<T>(code: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(code)).err().expect("it should have panicked");
    *payload.downcast::<String>().unwrap()
}

#[test]
fn without_a_sync_it_returns_the_value_promptly_and_frees_the_stream() {
    in_real_time(|queue| {
        let began = Instant::now();
        for timeout in [PATIENT, Duration::MAX] {
            let value = assert_no_cuda_sync(&queue.stream, timeout, || {
                assert_no_cuda_sync(&queue.stream, timeout, || queue.launch(ms(1)));
                42
            });
            assert_eq!(value, 42);
            queue.synchronize();
        }
        assert!(began.elapsed() < PATIENT / 2);
    });
}

#[test]
fn each_way_of_waiting_is_caught() {
    in_real_time(|queue| {
        let buffer = queue.cuda.alloc_zeros::<u8>(16).unwrap();
        let waits: [&dyn Fn(); 5] = [
            &|| queue.synchronize(),
            &|| queue.gpu.synchronize(),
            &|| queue.cuda.memcpy_dtoh(&buffer, &mut [0; 16][..]).unwrap(),
            &|| _ = Timer::start(&queue.stream).unwrap().stop().sync_and_get_time(),
            &|| (0..5_000).for_each(|_| queue.launch(us(1))),
        ];
        for wait in waits {
            let message = panic_of(|| assert_no_cuda_sync(&queue.stream, ms(100), wait));
            for part in ["returned quickly", "first launch", "launch queue", "CUDA_LAUNCH_BLOCKING"]
            {
                assert!(message.contains(part), "{message}");
            }
        }
    });
}

#[test]
fn a_wait_is_caught_behind_earlier_work_that_outlasts_the_timeout() {
    in_real_time(|queue| {
        queue.launch(ms(200));
        panic_of(|| assert_no_cuda_sync(&queue.stream, ms(50), || queue.synchronize()));
    });
}

#[test]
fn it_panics_at_the_callers_line() {
    let output = in_real_time(|queue| {
        println!("{}:{}:", file!(), line!() + 1);
        panic_of(|| assert_no_cuda_sync(&queue.stream, ms(20), || queue.synchronize()));
    });
    if let Some(output) = output {
        assert!(output.stderr.contains(&format!("at {}", output.stdout.trim())), "{output:#?}");
    }
}

#[test]
fn a_panic_in_the_code_passes_through_and_frees_the_stream() {
    in_real_time(|queue| {
        let began = Instant::now();
        let code = || std::panic::panic_any(String::from("its own"));
        assert_eq!(panic_of(|| assert_no_cuda_sync(&queue.stream, PATIENT, code)), "its own");
        queue.synchronize();
        assert!(began.elapsed() < PATIENT / 2);
    });
}

#[test]
fn it_does_not_pass_where_it_can_check_nothing() {
    let cpu = Stream::open("cpu").unwrap();
    assert!(panic_of(|| assert_no_cuda_sync(&cpu, PATIENT, || {})).contains("cannot check"));
}

#[test]
fn spans_and_the_reads_that_promise_it_do_not_synchronise() {
    let output = in_real_time(|queue| {
        let _current = queue.stream.make_current();
        let _flush = devspan::flush_on_drop();
        let mut spans = GraphSpans::new(&queue.stream);
        let graph = spans.capture(|| {
            rig::begin_capture(&queue.cuda, CaptureMode::Global);
            span!("replayed", { queue.launch(us(10)) });
            rig::end_capture(&queue.cuda).unwrap()
        });
        graph.launch();
        devspan::take_summary();

        assert_no_cuda_sync(&queue.stream, PATIENT, || {
            for _ in 0..10 {
                span!("step", { span!("kernel", { queue.launch(us(10)) }) });
                spans.replay(|| graph.launch());
                devspan::totals();
                devspan::log_summary();
            }
            // Far more than a launch queue holds.
            (0..5_000).for_each(|_| span!("flood", {}));
            assert!(devspan::end_iteration().is_empty());
        });
    });
    if let Some(output) = output {
        let lines = output.stderr.lines().filter(|line| line.contains(" kernel=")).count();
        assert_eq!(lines, if devspan::ENABLED { 10 } else { 0 }, "{output:#?}");
    }
}

#[test]
#[cfg(feature = "profile")]
fn the_reads_that_say_they_wait_are_caught() {
    in_real_time(|queue| {
        for read in [devspan::flush, || drop(devspan::take_summary())] {
            let code = || {
                span!("span", stream = &queue.stream, {});
                read();
            };
            panic_of(|| assert_no_cuda_sync(&queue.stream, ms(50), code));
        }
    });
}
