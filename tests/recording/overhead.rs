//! The estimate of devspan's own cost.

use devspan::{Profiler, future, interval, span};

use crate::polling::{drive, pause};

/// The estimate is a multiple of the clock's cost, so the order does not depend on any speed.
#[test]
fn a_keyed_span_is_charged_more_than_a_plain_one_and_a_future_more_for_each_poll() {
    let _entered = Profiler::new("real").enter();
    for _ in 0..100 {
        span!("plain", {});
        span!("keyed", key = 1, {});
        drive(future!("one poll", async {}), || {});
        drive(future!("three polls", async { (pause().await, pause().await) }), || {});
    }
    let summary = devspan::take_summary();
    let costs = ["plain", "keyed", "one poll", "three polls"]
        .map(|label| summary.rows().iter().find(|row| row.label() == label).unwrap().overhead());
    assert!(!costs[0].is_zero() && costs.is_sorted_by(|a, b| a < b), "{costs:?}");
    assert_eq!(summary.overhead(), costs.iter().sum());
}

#[test]
fn intervals_and_calls_that_are_passed_over_have_their_cost_too() {
    let _entered = Profiler::new("real").enter();
    for _ in 0..1_000 {
        span!("plain", {});
        span!("sampled", every = 1_000, {});
        drop(interval!("interval"));
        drive(future!("future", every = 1_000, async {}), || ());
    }
    let summary = devspan::take_summary();
    let overhead = |label| summary.get(label).unwrap().overhead();
    assert!(overhead("sampled") > overhead("plain") / 30, "{summary}");
    assert!(overhead("interval") > overhead("plain") * 3, "{summary}");
    assert!(overhead("future") > overhead("plain") * 4, "{summary}");
}
