//! A forked child records for itself, and leaves its parent's figures and files alone.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, process, thread};

use devspan::{Profiler, span};

use crate::{folder, iterate, lines, outline, writing};

/// Runs `child` in a forked process, which then exits. Gives its ID.
fn fork(child: impl FnOnce()) -> i32 {
    // SAFETY: the child only calls devspan, the allocator and `exit`.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child));
        process::exit(outcome.is_err().into());
    }
    let mut status = -1;
    // SAFETY: the pointer is valid.
    unsafe { libc::waitpid(pid, &mut status, 0) };
    assert_eq!(status, 0);
    pid
}

#[test]
fn a_child_writes_files_of_its_own_and_one_without_spans_writes_none() {
    let Some(folder) = folder() else { return };
    let output =
        writing(&folder, "run.jsonl").env("DEVSPAN_TRACE", folder.file("%p.json")).run(|| {
            iterate(1);
            fork(|| ());
            print!("{}", span!("around", { fork(|| iterate(3)) }));
            iterate(1);
        });
    let pid = output.unwrap().stdout;
    assert_eq!(folder.names().len(), 4);
    assert_eq!(outline(&folder.file("run.jsonl")), ["iteration 0 1", "iteration 1 2"]);
    let own = folder.file(&format!("run.pid{pid}.jsonl"));
    assert_eq!(outline(&own), ["iteration 0 1", "iteration 1 1", "iteration 2 1"]);
    assert_eq!(lines(&own)[0]["pid"].to_string(), pid);
    let trace = fs::read_to_string(folder.file(&format!("{pid}.json"))).unwrap();
    assert_eq!((trace.matches("\"step\"").count(), trace.contains("around")), (3, false));
}

#[test]
fn a_child_keeps_the_profilers_and_settings_of_its_parent_and_none_of_the_figures() {
    let Some(folder) = folder() else { return };
    folder.child().run(|| {
        devspan::set_filter("-muted").unwrap();
        let (entered, off) = (Profiler::new("entered"), Profiler::new("off"));
        off.set_enabled(false);
        let _entered = entered.enter();
        span!("before", {});
        let (context, interval) = (devspan::context(), devspan::interval!("across"));
        fork(|| {
            drop(interval);
            span!("muted", {});
            context.run(|| span!("after", {}));
            let summary = entered.take_summary();
            let labels: Vec<_> = summary.rows().iter().map(|row| row.label()).collect();
            assert_eq!((summary.profiler(), labels), (Some("entered"), vec!["after"]));
            let _entered = off.enter();
            span!("unseen", {});
            assert!(devspan::take_summary().is_empty());
        });
        assert_eq!(entered.take_summary().rows().len(), 2);
    });
}

#[test]
fn no_child_hangs_on_a_lock_that_another_thread_held() {
    static IS_OVER: AtomicBool = AtomicBool::new(false);
    let Some(folder) = folder() else { return };
    writing(&folder, "run.jsonl").env("DEVSPAN_WINDOW", "10ms").run(|| {
        iterate(1);
        let busy = thread::spawn(|| {
            for key in (0u32..).take_while(|_| !IS_OVER.load(Relaxed)) {
                span!("keyed", key = key % 500, { devspan::monitoring::record_event("event") });
                devspan::set_filter("*").unwrap();
                devspan::end_iteration();
            }
        });
        for _ in 0..40 {
            fork(|| {
                span!("child", {});
                assert_eq!(devspan::take_summary().rows().len(), 1);
            });
        }
        IS_OVER.store(true, Relaxed);
        busy.join().unwrap();
    });
}
