//! CPU time, held against the system's own count, and the balance of threads.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{future, thread};

use devspan::{Profiler, future, interval, profiled, span};
use rig::ms;

use crate::clock::{nanos, profiler, stderr_of, work};

fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn compute(time: Duration) {
    let began = thread_time();
    while thread_time() - began < time {}
}

/// Checks that `label` has at least the CPU time that it computed for, and no more than the thread had.
#[track_caller]
fn check(label: &str, computed: Duration, program: impl FnOnce()) {
    let _entered = Profiler::new("cpu").enter();
    let began = thread_time();
    program();
    let (most, summary) = (thread_time() - began, devspan::take_summary());
    let cpu = summary.get(label).unwrap().cpu().unwrap();
    assert!((computed.mul_f64(0.99)..=most).contains(&cpu), "{most:?} in all\n{summary}");
    assert!(summary.line("").contains("(cpu=") && summary.to_string().contains("  cpu  "));
}

#[test]
fn waiting_is_not_in_it_and_recursion_counts_once() {
    #[profiled("walk", cpu)]
    fn walk(depth: u32) {
        compute(ms(2));
        thread::sleep(ms(10));
        if depth > 1 {
            walk(depth - 1);
        }
    }
    check("walk", ms(8), || walk(4));
}

#[test]
fn a_future_has_that_of_its_polls() {
    check("task", ms(6), || {
        let cpu = future::poll_fn(|_| (compute(ms(2)), Poll::<()>::Pending).1);
        let mut task = pin!(future!("task", cpu, cpu));
        for _ in 0..3 {
            let _ = task.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        }
    });
}

#[test]
fn it_is_absent_or_marked_where_it_was_not_taken_and_scaled_under_sampling() {
    let _entered = Profiler::new("cpu").enter();
    span!("mixed", cpu, {});
    span!("mixed", {});
    span!("plain", {});
    interval!("interval", cpu).end();
    (0..200).for_each(|_| span!("sampled", cpu, every = 8, { compute(Duration::from_micros(50)) }));
    let summary = devspan::take_summary();
    let row = |label| summary.get(label).unwrap();
    assert!(row("plain").cpu().is_none() && row("interval").cpu().is_none());
    assert!(row("mixed").cpu_is_partial() && summary.line("").contains("(cpu>="));
    assert!(
        row("sampled").cpu().unwrap() > ms(9) && summary.line("").contains("(cpu=~"),
        "{summary}"
    );
}

#[test]
fn the_variable_gives_it_to_every_span() {
    let stderr = stderr_of(&[("DEVSPAN_CPU", "1")], || {
        (0..3).for_each(|_| span!("step", {}));
        devspan::log_summary();
    });
    assert!(stderr.contains("(cpu="), "{stderr}");
}

#[test]
fn threads_that_take_turns_in_being_late_do_not_even_out() {
    let _entered = profiler().enter();
    span!("run");
    let (run, all_busy) = (devspan::context(), std::sync::Barrier::new(2));
    for loads in [[30, 10], [10, 30]] {
        span!("step", {
            let context = devspan::context();
            let job = |load| {
                context.run(|| {
                    span!("job", { (work(load), context.run(|| span!("stolen", { work(10) }))) })
                });
                run.run(|| span!("log", { work(1) }));
                all_busy.wait();
            };
            thread::scope(|threads| {
                loads.map(|load| threads.spawn(move || job(load))).map(|it| it.join().unwrap())
            });
        });
        assert!(devspan::take_summary().get("run").is_none());
    }
    let totals = devspan::totals();
    let balance = totals.get("step").unwrap().balance().unwrap();
    assert_eq!((balance.threads(), nanos(balance.busiest()), balance.evenness()), (2, 80, 0.75));
    assert!(totals.to_string().contains("2 threads 75% even"), "{totals}");
}
