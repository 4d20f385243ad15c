//! The start and end of threads and processes.

use std::os::fd::AsRawFd;

use devspan::span;

use crate::clock::{profiler, shape, stderr_of, summary_of, sums, work};

#[test]
fn a_program_that_never_reads_gets_its_totals_at_exit() {
    let stderr = stderr_of(&[], || {
        let _flush = devspan::flush_on_drop();
        (0..3).for_each(|_| {
            span!("step", { std::thread::sleep(std::time::Duration::from_millis(1)) })
        });
    });
    let lines: Vec<Vec<_>> =
        stderr.lines().map(|line| line.split_whitespace().take(2).collect()).collect();
    assert_eq!(lines, [["[PROFILE]", "Totals:"], ["label", "calls"], ["step", "3"]]);
}

#[test]
fn a_program_that_has_read_all_or_has_no_spans_gets_nothing_at_exit() {
    assert_eq!(stderr_of(&[], || _ = (span!("step", {}), devspan::totals())), "");
    assert_eq!(stderr_of(&[], devspan::flush), "");
}

#[test]
fn spans_after_the_last_read_and_spans_that_are_open_at_exit_get_a_line() {
    let stderr = stderr_of(&[], || {
        let _entered = profiler().enter();
        span!("read", { work(1) });
        devspan::take_summary();
        span!("open");
        span!("ended", { work(5) });
        span!("inner");
        work(2);
        std::process::exit(0);
    });
    assert_eq!(stderr, "[PROFILE] open=7ns ended=5ns inner=2ns #1\n");
}

#[test]
fn lanes_that_no_thread_takes_again_are_let_go_with_nothing_lost() {
    let summary = summary_of(|| {
        let (context, all) = (devspan::context(), std::sync::Barrier::new(40));
        for _ in 0..2 {
            let burst = || context.run(|| span!("burst", every = 4, { _ = all.wait() }));
            std::thread::scope(|threads| {
                let threads: Vec<_> = (0..40).map(|_| threads.spawn(burst)).collect();
                threads.into_iter().for_each(|thread| thread.join().unwrap());
            });
            (0..40).for_each(|_| devspan::flush());
        }
    });
    assert_eq!(shape(&summary), "burst×80");
}

#[test]
fn a_profiler_that_was_never_read_prints_its_totals_when_dropped() {
    let stderr = stderr_of(&[], || {
        {
            let _entered = profiler().enter();
            span!("step", { work(5) });
        }
        eprintln!("dropped");
    });
    assert!(
        stderr.starts_with("[PROFILE] Totals (test): 5ns\n") && stderr.ends_with("5ns\ndropped\n"),
        "{stderr}"
    );
}

#[test]
fn spans_in_thread_local_destructors_are_recorded() {
    struct Noisy;
    impl Drop for Noisy {
        fn drop(&mut self) {
            span!("destructor", { span!("child", {}) });
            devspan::totals();
        }
    }
    thread_local! {
        static BEFORE: Noisy = const { Noisy };
        static AFTER: Noisy = const { Noisy };
    }
    let stderr = stderr_of(&[], || {
        let job = || {
            BEFORE.with(|_| ());
            span!("job", {});
            AFTER.with(|_| ());
        };
        (0..3).for_each(|_| std::thread::spawn(job).join().unwrap());
        eprintln!("{}", shape(&devspan::take_summary()));
    });
    assert_eq!(stderr, "destructor×6(child×6) job×3\n");
}

#[test]
fn setting_up_is_charged_to_no_span() {
    // Each reading of this clock takes a microsecond, so a span that holds any but its own shows.
    let reading_takes_time = || {
        thread_local!(static READINGS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });
        READINGS.replace(READINGS.get() + 1) * 1_000
    };
    let summary = summary_of(|| {
        let _entered = devspan::Profiler::with_clock("first", reading_takes_time).enter();
        span!("first", {});
        assert_eq!(sums(&devspan::take_summary(), "first"), (1, 1_000, 1_000));
    });
    assert!(summary.is_empty());
}

#[test]
fn a_closed_stderr_is_no_panic() {
    stderr_of(&[], || {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        // SAFETY: both descriptors are open.
        assert_eq!(unsafe { libc::dup2(writer.as_raw_fd(), 2) }, 2);
        span!("step", {});
        devspan::log_summary();
    });
}

#[test]
fn a_thread_that_holds_stderr_blocks_neither_a_line_nor_the_exit() {
    let stderr = stderr_of(&[], || {
        let (locked, is_locked) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let _stderr = std::io::stderr().lock();
            locked.send(()).unwrap();
            loop {
                std::thread::park();
            }
        });
        is_locked.recv().unwrap();
        span!("unread", {});
        let _entered = profiler().enter();
        span!("logged", {});
        devspan::log_summary();
    });
    assert!(stderr.contains("logged=") && stderr.contains("unread"), "{stderr}");
}
