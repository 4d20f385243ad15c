//! Calls that overlap on one stream, with exact times.

use std::future::pending;
use std::sync::Arc;

use devspan::{Row, Summary, future, span};

use crate::fake::Fake;
use crate::polling::{Boxed, drive, join, pause, poll, started};
use crate::program::{Mix, Run, assert_self_within_total, exact_profiler, figures};
use crate::support::on;

fn summary_of(program: impl FnOnce(&Fake)) -> Summary {
    let (fake, stream) = Fake::with_stream();
    on(&stream, || {
        program(&fake);
        devspan::take_summary()
    })
}

/// The timed calls of a label, and its total and self time in milliseconds.
#[track_caller]
fn sums(summary: &Summary, label: &str) -> (u64, u128, u128) {
    let stats = summary.get(label).and_then(Row::device).unwrap();
    (stats.count(), stats.total().as_millis(), stats.self_time().as_millis())
}

fn elsewhere<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    let context = devspan::context();
    std::thread::scope(|threads| threads.spawn(|| context.run(body)).join().unwrap())
}

#[test]
fn a_span_that_ends_early_keeps_only_the_time_in_which_it_was_the_newest() {
    let summary = summary_of(|fake| {
        span!("parent");
        let first = started(async { span!("first", { pending().await }) });
        fake.launch(1);
        let second = started(async { span!("second", { pending().await }) });
        fake.launch(10);
        drop(first);
        fake.launch(100);
        drop(second);
        fake.launch(1_000);
    });
    assert_eq!(sums(&summary, "first"), (1, 11, 1));
    assert_eq!(sums(&summary, "second"), (1, 110, 110));
    assert_eq!(sums(&summary, "parent"), (1, 1_111, 1_000));
}

/// `parent` launches 1 ms, and joins two calls of `child` that cover 220 ms together.
fn joined_children() -> Summary {
    summary_of(|fake| {
        let child = |millis| -> Boxed {
            Box::pin(future!("child", async move {
                fake.launch(millis);
                pause().await;
                fake.launch(millis);
            }))
        };
        let parent = async {
            fake.launch(1);
            join(vec![child(10), child(100)]).await;
        };
        drive(future!("parent", parent), || {});
    })
}

#[test]
fn joined_children_take_their_union_from_the_parent() {
    assert_eq!(sums(&joined_children(), "parent"), (1, 221, 1));
}

#[test]
fn joined_children_of_one_label_add_up_as_on_the_host() {
    assert_eq!(sums(&joined_children(), "child"), (2, 330, 330));
}

#[test]
fn joined_recursive_futures_count_each_moment_once() {
    fn call(fake: &Fake, levels: u32) -> Boxed<'_> {
        Box::pin(future!("call", async move {
            fake.launch(1);
            pause().await;
            join((0..2).filter(|_| levels > 1).map(|_| call(fake, levels - 1)).collect()).await;
        }))
    }
    let summary = summary_of(|fake| drive(call(fake, 3), || fake.launch(100)));
    assert_eq!(sums(&summary, "call"), (7, 307, 307));
}

#[test]
fn stolen_jobs_count_each_moment_once_under_any_parent() {
    let summary = summary_of(|fake| {
        let other = span!("other", { devspan::context() });
        span!("batch");
        let own = devspan::context();
        span!("job");
        fake.launch(1);
        own.run(|| span!("job", { fake.launch(10) }));
        span!("wait", { other.run(|| span!("job", { fake.launch(100) })) });
    });
    assert_eq!(sums(&summary, "job"), (3, 111, 111));
    assert_eq!(sums(&summary, "wait"), (1, 100, 0));
    assert_eq!(sums(&summary, "batch"), (1, 111, 0));
}

#[test]
fn a_future_that_changes_threads_keeps_its_children_and_its_recursion() {
    let summary = summary_of(|fake| {
        let mut task = Box::pin(future!("task", async {
            span!("kernel", { fake.launch(1) });
            pause().await;
            span!("kernel", { fake.launch(10) });
            future!("task", async { (fake.launch(100), pause().await) }).await;
            fake.launch(1_000);
        }));
        assert!(!poll(&mut task) && !elsewhere(|| poll(&mut task)));
        assert!(elsewhere(|| poll(&mut task)));
    });
    assert_eq!(sums(&summary, "task"), (2, 1_111, 1_100));
    assert_eq!(sums(&summary, "kernel"), (2, 11, 11));
}

#[test]
fn a_job_on_another_thread_takes_nothing_from_its_parent() {
    let summary = summary_of(|fake| {
        span!("batch");
        fake.launch(1);
        elsewhere(|| span!("job", { fake.launch(10) }));
    });
    assert_eq!(sums(&summary, "job"), (1, 10, 10));
    assert_eq!(sums(&summary, "batch"), (1, 11, 11));
}

#[test]
fn jobs_of_two_threads_that_overlap_on_one_stream_add_up() {
    let summary = summary_of(|fake| {
        let root = devspan::context();
        span!("job");
        fake.launch(1);
        elsewhere(|| root.run(|| span!("job", { fake.launch(10) })));
    });
    assert_eq!(sums(&summary, "job"), (2, 21, 21));
}

/// The totals of a random program, whose model is in milliseconds here.
fn run(mix: Mix, seed: u64) -> (Run, Summary) {
    let (fake, stream) = Fake::with_stream();
    let (_entered, _current) = (exact_profiler().enter(), stream.make_current());
    let mut run = Mix { on_work: Some(Arc::new(move |it| fake.launch(it))), ..mix }.run(seed);
    run.iterations.push(devspan::take_summary());
    (run, devspan::totals())
}

#[test]
fn in_random_programs_of_one_thread_totals_are_the_union_of_the_spans() {
    for seed in 0..256 {
        let Mix { stolen_jobs, held_guards, length, .. } = Mix::numbered(seed);
        let (run, totals) = run(Mix { stolen_jobs, held_guards, length, ..Mix::default() }, seed);
        let mut totals = figures(&totals, Row::device);
        totals.values_mut().flat_map(|row| &mut row[1..]).for_each(|time| *time /= 1_000_000);
        assert_eq!(totals, run.model, "seed {seed}");
    }
}

#[test]
fn in_any_random_program_self_time_is_within_the_total() {
    for seed in 0..256 {
        let (run, totals) = run(Mix::numbered(seed), seed);
        run.iterations.iter().chain([&totals]).for_each(|it| assert_self_within_total(it, seed));
    }
}
