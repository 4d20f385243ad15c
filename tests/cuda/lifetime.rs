//! Exit, thread-local destructors, fork, and contexts that go away. The simulator reports any call
//! made at such a time, and that fails the test.

use std::cell::RefCell;

use devspan::{Stream, span};
use rig::{Gpu, assert_close, ms, raw};

use crate::support::*;

struct OnDrop(Option<Box<dyn FnOnce()>>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// Runs `act` in a thread-local's destructor. Those run newest first.
fn at_thread_exit(act: impl FnOnce() + 'static) {
    thread_local!(static LAST: RefCell<Option<OnDrop>> = const { RefCell::new(None) });
    LAST.set(Some(OnDrop(Some(Box::new(act)))));
}

#[test]
fn at_exit_unresolved_times_show_as_pending() {
    for reads in [true, false] {
        let output = rig::isolated(|| {
            let gpu = Gpu::new();
            let cuda = gpu.non_blocking_stream();
            let _current = stream_of(&cuda).make_current();
            span!("kernel", { gpu.launch(&cuda, ms(300)) });
            if reads {
                devspan::log_summary();
            }
        });
        let expected = if reads { "(gpu=pending) #0" } else { "1 pending" };
        if let Some(output) = output {
            assert!(output.stderr.contains(expected), "{output:#?}");
        }
    }
}

#[test]
fn a_span_in_an_exit_handler_that_runs_after_devspans_makes_no_call() {
    static STREAM: std::sync::OnceLock<Stream> = std::sync::OnceLock::new();
    extern "C" fn handler() {
        span!("late", stream = STREAM.get(), {});
        devspan::log_summary();
    }
    let output = rig::isolated(|| {
        elsewhere(|| span!("early", {}));
        // SAFETY: it only stores the pointer.
        unsafe { libc::atexit(handler) };
        // Handlers run newest first, and a context's first stream adds one of devspan's.
        STREAM.set(stream_of(&Gpu::new().legacy_stream())).unwrap();
    });
    if let Some(output) = output {
        assert!(output.stderr.contains("(gpu=skipped)"), "{output:#?}");
    }
}

#[test]
fn a_stream_in_a_thread_local_is_let_go_at_the_next_flush() {
    rig::isolated(|| {
        let stream = stream_of(&Gpu::new().non_blocking_stream());
        elsewhere(move || {
            at_thread_exit(move || drop(stream));
            span!("span", host, {});
        });
        assert!(has_primary_context());
        devspan::flush();
        assert!(!has_primary_context());
    });
}

#[test]
fn spans_and_reads_in_a_destructor_that_runs_after_devspans_make_no_call() {
    let acts: [fn(&Stream); 3] = [
        |stream| span!("late", stream = stream, {}),
        |_| span!("late", {}),
        |_| {
            devspan::flush();
            devspan::log_summary();
            span!("late", {});
        },
    ];
    rig::child().env("DEVSPAN_STREAM", "legacy").run(|| {
        let gpu = Gpu::new();
        let stream = stream_of(&gpu.legacy_stream());
        for act in acts {
            elsewhere(|| {
                gpu.context().bind_to_thread().unwrap();
                let stream = stream.clone();
                at_thread_exit(move || act(&stream));
                span!("early", {});
            });
        }
        devspan::flush();
        let totals = devspan::totals();
        assert_eq!(fates(&totals, "early"), "3 timed");
        assert_eq!((row(&totals, "late").count(), timed(row(&totals, "late"))), (3, 0));
    });
}

#[test]
fn a_forked_child_makes_no_call_and_the_parent_goes_on() {
    scene(|scene| {
        let only_owner = stream_of(&scene.gpu.non_blocking_stream());
        scene.kernel(ms(20));
        // SAFETY: the child takes no lock that another thread could hold.
        let child = unsafe { libc::fork() };
        if child == 0 {
            span!("child", {});
            drop(only_owner);
            devspan::flush();
            let is_quiet = fates(&devspan::take_summary(), "child") == "1 skipped";
            let is_refused = Stream::from_cudarc(&scene.cuda).is_err();
            std::process::exit(i32::from(!(is_quiet && is_refused)));
        }
        let mut status = -1;
        // SAFETY: the pointer is valid for writing.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
        assert_close(device_total(&devspan::take_summary(), "kernel"), ms(20));
    });
}

#[test]
fn pending_spans_keep_a_cudarc_stream_alive_and_no_longer() {
    rig::isolated(|| {
        for _ in 0..3 {
            let gpu = Gpu::new();
            let cuda = gpu.non_blocking_stream();
            span!("kernel", stream = &stream_of(&cuda), { gpu.launch(&cuda, ms(20)) });
            drop((gpu, cuda));
            assert!(has_primary_context());
            elsewhere(|| {
                assert_close(device_total(&devspan::take_summary(), "kernel"), ms(20));
                assert_eq!(rig::current_context(), None);
            });
            assert!(!has_primary_context());
        }
    });
}

#[test]
fn letting_go_of_a_stream_leaves_the_threads_context_current_even_if_that_is_dead() {
    rig::isolated(|| {
        let stream = stream_of(&Gpu::new().non_blocking_stream());
        let Some(second) = Gpu::second() else { return };
        drop(second);
        let dead = rig::current_context();
        drop(stream);
        assert_eq!(rig::current_context(), dead);
    });
}

#[test]
fn the_context_of_a_raw_stream_may_be_destroyed_after_the_flush() {
    rig::isolated(|| {
        // SAFETY: pointers are valid for writing. Each stream is flushed and dropped in time.
        unsafe {
            raw::check(raw::cuInit(0)).unwrap();
            for _ in 0..3 {
                let context = raw::get(|context| raw::cuCtxCreate_v2(context, 0, 0)).unwrap();
                let created = raw::get(|stream| raw::cuStreamCreate(stream, 1)).unwrap();
                for handle in [0, raw::PER_THREAD, created] {
                    let _current = Stream::from_cuda_raw(handle as _).unwrap().make_current();
                    (0..40).for_each(|_| span!("span", {}));
                }
                devspan::flush();
                raw::check(raw::cuCtxDestroy_v2(context)).unwrap();
                assert_eq!(fates(&devspan::take_summary(), "span"), "120 timed");
            }
        }
    });
}

#[test]
fn an_interval_that_a_destructor_ends_calls_no_driver() {
    thread_local! {
        static KEPT: std::cell::Cell<Option<devspan::Interval>> = const { std::cell::Cell::new(None) };
    }
    scene(|scene| {
        let context = devspan::context();
        elsewhere(|| KEPT.with(|kept| context.run(|| kept.set(Some(devspan::interval!("kept"))))));
        assert_eq!(fates(&scene.profiler.take_summary(), "kept"), "1 skipped");
    });
}
