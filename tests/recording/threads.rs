//! Summaries cover all threads: running, parked or gone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use devspan::{Profiler, Summary, span};

use crate::clock::{host, nanos, profiler, shape, sums, work};

#[test]
fn parked_and_finished_threads_are_included() {
    let profiler = profiler();
    let record = |length| {
        let _entered = profiler.enter();
        span!("job", { work(length) });
    };
    let ((recorded, has_recorded), (wake, woken)) = (mpsc::channel(), mpsc::channel::<()>());
    thread::scope(|threads| {
        threads.spawn(|| record(1)).join().unwrap();
        threads.spawn(move || {
            record(10);
            recorded.send(()).unwrap();
            woken.recv().unwrap_err();
        });
        has_recorded.recv().unwrap();
        assert_eq!(sums(&profiler.take_summary(), "job"), (2, 11, 11));
        drop(wake);
    });
    assert!(profiler.take_summary().is_empty());
}

/// On the real clock, so that it takes the fast path.
#[test]
fn nothing_is_lost_or_doubled_while_others_record() {
    const CALLS: u64 = 60_000;
    let (profiler, done) = (Profiler::new("race"), AtomicBool::new(false));
    let write = || {
        let _entered = profiler.enter();
        for call in 0..CALLS {
            span!("outer");
            span!("keyed", key = call % 3, {});
            span!("sampled", every = 4, { span!("inner", {}) });
        }
    };
    let read = || {
        let mut summaries = Vec::new();
        while !done.load(Ordering::Relaxed) {
            summaries.extend(profiler.end_iteration());
            summaries.push(profiler.take_summary());
            profiler.totals();
            summaries.retain(|summary| !summary.is_empty());
            thread::sleep(std::time::Duration::from_micros(200));
        }
        summaries
    };
    let mut summaries: Vec<Summary> = thread::scope(|threads| {
        let readers = [threads.spawn(read), threads.spawn(read)];
        [(); 3]
            .map(|()| threads.spawn(write))
            .into_iter()
            .for_each(|writer| writer.join().unwrap());
        done.store(true, Ordering::Relaxed);
        readers.into_iter().flat_map(|reader| reader.join().unwrap()).collect()
    });
    summaries.extend(profiler.end_iteration());

    let rows =
        |label| summaries.iter().flat_map(Summary::rows).filter(move |row| row.label() == label);
    for label in ["outer", "keyed", "sampled", "inner"] {
        assert_eq!(rows(label).map(|row| row.count()).sum::<u64>(), 3 * CALLS, "{label}");
    }
    let total: u64 = rows("outer").map(|row| nanos(row.host().unwrap().total())).sum();
    assert_eq!(total, nanos(host(&profiler.totals(), "outer").total()));
    let mut numbers: Vec<_> = summaries.iter().map(Summary::iteration).collect();
    numbers.sort_unstable();
    assert!(numbers.windows(2).all(|pair| pair[0] < pair[1]));
}

#[test]
fn a_context_carries_the_profiler_and_the_parent() {
    let _entered = profiler().enter();
    span!("batch", {
        let context = devspan::context();
        thread::scope(|threads| {
            for _ in 0..2 {
                threads.spawn(|| context.run(|| span!("shard", { work(100) })));
            }
        });
        // A thread pool may run the job on the thread that waits for it.
        span!("wait", { context.run(|| span!("shard", { work(7) })) });
        work(1);
    });
    let summary = devspan::take_summary();
    assert_eq!(shape(&summary), "batch×1(shard×3 wait×1)");
    assert_eq!(sums(&summary, "shard"), (3, 207, 207));
    assert_eq!(sums(&summary, "wait"), (1, 7, 0));
    assert_eq!(sums(&summary, "batch"), (1, 8, 1));
}

#[test]
fn a_thread_that_reuses_a_lane_starts_at_the_root() {
    let profiler = profiler();
    for _ in 0..50 {
        let profiler = profiler.clone();
        let job = move || {
            let _entered = profiler.enter();
            span!("job", { span!("part", { work(2) }) });
        };
        thread::spawn(job).join().unwrap();
    }
    assert_eq!(shape(&profiler.take_summary()), "job×50(part×50)");
}
