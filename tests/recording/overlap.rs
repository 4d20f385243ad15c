//! Calls that overlap on one thread. A moment is self time of the newest open span, and belongs to
//! the newest open call of each label.

use std::future::pending;

use devspan::{Context, future, span};

use crate::clock::{host, nanos, shape, summary_of, sums, work};
use crate::polling::{Boxed, drive, join, pause, poll, started};

#[test]
fn a_job_that_runs_its_siblings_while_it_waits_counts_each_moment_once() {
    fn job(context: &Context, left: u32) {
        context.run(|| {
            span!("job");
            work(10);
            if left > 1 {
                job(context, left - 1);
            }
            work(1);
        });
    }
    let summary = summary_of(|| span!("batch", { job(&devspan::context(), 4) }));
    assert_eq!(sums(&summary, "job"), (4, 44, 44));
    assert_eq!(sums(&summary, "batch"), (1, 44, 0));
    assert_eq!([host(&summary, "job").min(), host(&summary, "job").max()].map(nanos), [11, 44]);
    assert_eq!(shape(&summary), "batch×1(job×4)");
}

#[test]
fn a_stolen_job_of_another_parent_takes_its_time_from_the_job_that_waits() {
    let summary = summary_of(|| {
        let other = span!("other", { devspan::context() });
        span!("batch");
        span!("job");
        work(1);
        span!("wait", { other.run(|| span!("job", { work(100) })) });
        work(10);
    });
    assert_eq!(sums(&summary, "job"), (2, 111, 111));
    assert_eq!(sums(&summary, "wait"), (1, 100, 0));
    let job_under = |parent| {
        let node = summary.tree().into_iter().find(|node| node.row().label() == parent).unwrap();
        nanos(node.children()[0].row().host().unwrap().total())
    };
    assert_eq!([job_under("batch"), job_under("other")], [11, 100]);
}

#[test]
fn a_poll_of_an_unrelated_future_inside_a_span_is_not_that_spans_self_time() {
    let summary = summary_of(|| {
        let mut task = started(future!("task", async {
            pause().await;
            span!("parse", { work(100) });
            work(1_000);
        }));
        span!("parse", {
            work(1);
            assert!(poll(&mut task));
            work(10);
        });
    });
    assert_eq!(sums(&summary, "parse"), (2, 1_111, 111));
    assert_eq!(sums(&summary, "task"), (1, 1_101, 1_001));
    assert_eq!(shape(&summary), "parse×1 task×1(parse×1)");
}

/// Each call works for 1 ns, waits once and then joins `width` calls.
fn recursive(levels: u32, width: u32) -> Boxed<'static> {
    Box::pin(future!("call", async move {
        work(1);
        pause().await;
        if levels > 1 {
            join((0..width).map(|_| recursive(levels - 1, width)).collect()).await;
        }
    }))
}

#[test]
fn a_chain_of_recursive_futures_counts_each_wait_once() {
    let summary = summary_of(|| drive(recursive(5, 1), || work(100)));
    assert_eq!(sums(&summary, "call"), (5, 505, 505));
    assert_eq!(nanos(summary.get("call").unwrap().busy().unwrap().total()), 5);
}

#[test]
fn joined_recursive_futures_count_each_wait_once() {
    let summary = summary_of(|| drive(recursive(3, 3), || work(100)));
    assert_eq!(sums(&summary, "call"), (13, 313, 313));
    assert_eq!(shape(&summary), "call×13");
}

#[test]
fn a_recursive_future_leaves_the_waits_of_another_label_to_that_one() {
    let leaf = future!("leaf", pause());
    let inner = future!("call", async { (pause().await, leaf.await) });
    let summary = summary_of(|| drive(future!("call", inner), || work(100)));
    assert_eq!(sums(&summary, "call"), (2, 200, 100));
    assert_eq!(sums(&summary, "leaf"), (1, 100, 100));
}

#[test]
fn a_guard_that_ends_early_keeps_only_the_time_in_which_it_was_the_newest() {
    let summary = summary_of(|| {
        span!("parent");
        let first = started(async { span!("first", { pending().await }) });
        work(1);
        let second = started(async { span!("second", { pending().await }) });
        work(10);
        drop(first);
        work(100);
        drop(second);
        work(1_000);
    });
    assert_eq!(sums(&summary, "first"), (1, 11, 1));
    assert_eq!(sums(&summary, "second"), (1, 110, 110));
    assert_eq!(sums(&summary, "parent"), (1, 1_111, 1_000));
}

#[test]
fn three_guards_of_one_label_give_their_union_in_whichever_order_they_end() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let summary = summary_of(|| {
            let mut guards = [1, 10, 100].map(|nanos| {
                let guard = started(async { span!("held", { pending().await }) });
                work(nanos);
                Some(guard)
            });
            for at in order {
                work(1_000);
                guards[at] = None;
            }
        });
        assert_eq!(sums(&summary, "held"), (3, 3_111, 3_111), "{order:?}");
    }
}
