//! Counts, totals, self times, quantiles and the tree.

use std::panic::{catch_unwind, resume_unwind};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use devspan::span;

use crate::clock::{host, nanos, shape, step_back, summary_of, sums, work};

#[test]
fn a_parent_keeps_what_its_children_leave() {
    let summary = summary_of(|| {
        work(1);
        span!("step");
        work(10);
        for length in [100, 300, 800] {
            span!("kernel", { work(length) });
        }
        span!("copy", { span!("kernel", { work(4_000) }) });
    });
    assert_eq!(sums(&summary, "step"), (1, 5_210, 10));
    assert_eq!(sums(&summary, "kernel"), (4, 5_200, 5_200));
    assert_eq!(sums(&summary, "copy"), (1, 4_000, 0));
    let kernel = host(&summary, "kernel");
    assert_eq!([kernel.min(), kernel.mean(), kernel.max()].map(nanos), [100, 1_300, 4_000]);
    assert_eq!(shape(&summary), "step×1(copy×1(kernel×1) kernel×3)");
    assert_eq!(nanos(summary.wall()), 5_211);
    assert!(summary.get("kernel").unwrap().device().is_none());
    assert!(summary.get("absent").is_none());
}

#[test]
fn recursion_counts_each_moment_once_and_adds_no_depth() {
    fn descend(levels: u32) {
        span!("descend");
        work(10);
        if levels > 1 {
            descend(levels - 1);
        } else {
            span!("leaf", { work(5) });
        }
    }
    let summary = summary_of(|| (0..2).for_each(|_| descend(3)));
    assert_eq!(sums(&summary, "descend"), (6, 70, 60));
    let descend = host(&summary, "descend");
    assert_eq!([descend.min(), descend.mean(), descend.max()].map(nanos), [15, 25, 35]);
    assert_eq!(shape(&summary), "descend×6(leaf×2)");
}

#[test]
fn mutual_recursion_counts_each_moment_once_for_both() {
    let summary = summary_of(|| {
        span!("a");
        work(1);
        span!("b");
        work(10);
        span!("a");
        work(100);
        span!("c");
        work(1_000);
        span!("b");
        work(10_000);
    });
    assert_eq!(sums(&summary, "a"), (2, 11_111, 101));
    assert_eq!(sums(&summary, "b"), (2, 11_110, 10_010));
    assert_eq!(shape(&summary), "a×2(b×2(c×1))");
}

#[test]
fn quantiles_are_within_two_percent_from_nanoseconds_to_days() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut lengths: Vec<u64> = (0..2_000).map(|_| 2f64.powf(random.f64() * 48.0) as u64).collect();
    let summary = summary_of(|| lengths.iter().for_each(|&length| span!("call", { work(length) })));
    lengths.sort_unstable();
    let call = host(&summary, "call");
    for percent in 1..=100 {
        let (got, exact) =
            (nanos(call.quantile(percent as f64 / 100.0)), lengths[percent * 20 - 1]);
        assert!(got.abs_diff(exact) <= exact / 50, "p{percent}: {got} for {exact}");
    }
    assert_eq!([-1.0, 0.0, f64::NAN].map(|q| call.quantile(q)), [call.min(); 3]);
    assert_eq!([1.0, 7.0, f64::INFINITY].map(|q| call.quantile(q)), [call.max(); 3]);
}

#[test]
fn a_clock_that_steps_back_gives_no_huge_time() {
    let summary = summary_of(|| {
        span!("parent");
        span!("child", { work(500) });
        span!("back", { step_back(1_000) });
    });
    assert_eq!(sums(&summary, "back"), (1, 0, 0));
    assert_eq!(sums(&summary, "parent"), (1, 0, 0));
    assert_eq!(nanos(summary.wall()), 0);
}

#[test]
fn a_panic_ends_the_spans_that_it_leaves() {
    let summary = summary_of(|| {
        let panics = || {
            span!("outer");
            span!("inner");
            work(7);
            resume_unwind(Box::new(()));
        };
        catch_unwind(panics).unwrap_err();
        span!("after");
    });
    assert_eq!(sums(&summary, "inner"), (1, 7, 7));
    assert_eq!(shape(&summary), "after×1 outer×1(inner×1)");
}

#[test]
fn spans_that_end_out_of_order_leave_the_tree_intact() {
    let pause = || {
        let mut polled = false;
        std::future::poll_fn(move |_| {
            if std::mem::replace(&mut polled, true) { Poll::Ready(()) } else { Poll::Pending }
        })
    };
    let summary = summary_of(|| {
        let mut first = pin!(async { span!("first", { pause().await }) });
        let mut second = pin!(async { span!("second", { pause().await }) });
        let mut context = Context::from_waker(Waker::noop());
        for _ in 0..2 {
            let _ = first.as_mut().poll(&mut context);
            work(10);
            let _ = second.as_mut().poll(&mut context);
            work(10);
        }
        span!("after");
    });
    assert_eq!([sums(&summary, "first").1, sums(&summary, "second").1], [20, 20]);
    assert_eq!(shape(&summary), "after×1 first×1(second×1)");
}
