//! Which iteration and which profiler a span belongs to.

use devspan::{Summary, span};

use crate::clock::{host, nanos, profiler, shape, sums, work};

#[test]
fn each_iteration_has_its_own_figures_and_comes_once() {
    let _entered = profiler().enter();
    for (number, length) in [(0, 900), (1, 20), (2, 50)] {
        span!("step", { work(length) });
        work(5);
        let [summary] = <[Summary; 1]>::try_from(devspan::end_iteration()).unwrap();
        assert_eq!((summary.iteration(), nanos(summary.wall())), (number, length + 5));
        let step = host(&summary, "step");
        assert_eq!([step.min(), step.quantile(0.5), step.max()].map(nanos), [length; 3]);
    }
    let empty = devspan::take_summary();
    assert!(empty.is_empty() && empty.iteration() == 3);
}

#[test]
fn a_span_belongs_to_the_iteration_in_which_it_ends() {
    let _entered = profiler().enter();
    let first = span!("long", {
        span!("short", { work(10) });
        work(5);
        devspan::take_summary()
    });
    assert!(first.get("long").is_none());
    assert_eq!(shape(&first), "long×0(short×1)");
    assert_eq!(sums(&devspan::take_summary(), "long"), (1, 15, 5));
}

#[test]
fn recursive_calls_have_a_total_while_the_outermost_is_open() {
    let _entered = profiler().enter();
    let first = span!("search", {
        span!("search", { work(10) });
        work(5);
        devspan::take_summary()
    });
    assert_eq!(sums(&first, "search"), (1, 10, 10));
    assert_eq!(sums(&devspan::totals(), "search"), (2, 15, 15));
}

#[test]
fn totals_include_the_open_iteration_and_change_nothing() {
    let _entered = profiler().enter();
    span!("step", { work(10) });
    devspan::end_iteration();
    span!("step", { work(30) });
    let totals = devspan::totals();
    assert_eq!(sums(&totals, "step"), (2, 40, 40));
    assert_eq!(totals, devspan::totals());
    assert_eq!(sums(&devspan::take_summary(), "step"), (1, 30, 30));
}

#[test]
fn profilers_do_not_see_one_another() {
    let (outer, inner) = (profiler(), profiler());
    let _outer = outer.enter();
    span!("around", {
        let _inner = inner.enter();
        span!("within", { work(10) });
        assert_eq!(shape(&devspan::take_summary()), "within×1");
    });
    let summary = devspan::take_summary();
    assert_eq!((summary.iteration(), sums(&summary, "around")), (0, (1, 10, 10)));
    assert_eq!(shape(&summary), "around×1");
}

#[test]
fn a_span_stays_with_its_profiler_when_guards_are_dropped_out_of_order() {
    let (first, second) = (profiler(), profiler());
    let (entered_first, entered_second) = (first.enter(), second.enter());
    drop(entered_first);
    span!("late", { drop(entered_second) });
    assert_eq!(shape(&second.take_summary()), "late×1");
    assert!(first.take_summary().is_empty());
}

#[test]
fn a_span_may_outlive_its_profiler() {
    let kept = profiler();
    let _kept = kept.enter();
    let entered = profiler().enter();
    span!("orphan", { drop(entered) });
    span!("next", {});
    assert_eq!(shape(&kept.take_summary()), "next×1");
}

#[test]
fn a_profiler_that_is_switched_off_finishes_its_open_spans() {
    let _entered = profiler().enter();
    span!("open", {
        devspan::set_enabled(false);
        span!("hidden", { work(10) });
    });
    devspan::set_enabled(true);
    span!("hidden", {});
    let summary = devspan::take_summary();
    assert_eq!(shape(&summary), "hidden×1 open×1");
    assert_eq!(sums(&summary, "open"), (1, 10, 10));
}

#[test]
fn the_warm_up_is_delivered_but_left_out_of_the_totals() {
    let _entered = profiler().enter();
    devspan::set_warmup(2);
    for length in [1_000, 100, 10] {
        span!("step", { work(length) });
        assert_eq!(sums(&devspan::take_summary(), "step").1, length);
    }
    let totals = devspan::totals();
    assert_eq!((sums(&totals, "step"), nanos(totals.wall())), ((1, 10, 10), 10));
}
