//! devspan's events leave the launch queue to the program, and a stall in one of them shows.

use std::time::Duration;

use devspan::{Summary, span};
use rig::{ms, us};

use crate::support::*;
use crate::table::Table;

const KNOWN_QUEUE: &str = "a launch queue of known size";

fn parent_of_600(scene: &Scene, backlog: Duration, gap: Duration) -> Summary {
    scene.launch(backlog);
    span!("parent", {
        for _ in 0..600 {
            scene.kernel(us(2));
            rig::host_sleep(gap);
        }
    });
    devspan::take_summary()
}

fn host_total(summary: &Summary, label: &str) -> Duration {
    row(summary, label).host().unwrap().total()
}

#[test]
fn children_behind_a_backlog_are_thinned_out_before_the_host_stalls() {
    for gap in [us(0), us(3)] {
        let output = simulated(KNOWN_QUEUE, |scene, sim| {
            let free = parent_of_600(scene, ms(0), gap);
            assert_eq!(fates(&free, "kernel"), "600 timed");

            let summary = parent_of_600(scene, ms(25), gap);
            assert_eq!(sim.stalls(), 0, "{summary}");
            let [free, behind] = [&free, &summary].map(|it| host_total(it, "parent"));
            assert!(behind <= free.mul_f64(1.1), "{behind:?} against {free:?}");

            let kernels = row(&summary, "kernel");
            let dropped = kernels.untimed().dropped();
            assert!(dropped > 0 && timed(kernels) + dropped == 600, "{summary}");
            assert_eq!(fates(&summary, "parent"), "1 timed");
            let table = Table::of(&summary);
            assert!(table.has_note("kernel", &format!("{dropped} dropped")), "{summary}");
            assert!(table.0.contains("\ndropped: "), "{summary}");

            parent_of_600(scene, ms(25), gap);
            assert_eq!(sim.stalls(), 0);
            assert_eq!(fates(&parent_of_600(scene, ms(0), gap), "kernel"), "600 timed");
        });
        let Some(output) = output else { return };
        let is_told = matches!(warnings(&output)[..], [line] if line.contains("count as dropped"));
        assert!(is_told, "{output:#?}");
    }
}

/// Runs 1,200 kernels of each length through `call`, which gets the kernel's number.
fn assert_nothing_is_dropped(call: fn(&Scene, Duration, u32)) {
    let output = simulated(KNOWN_QUEUE, |scene, _| {
        let mut losses = Vec::new();
        for gap in [us(0), us(3)] {
            for length in [us(100), ms(1), ms(10)] {
                for number in 0..1_200 {
                    call(scene, length, number);
                    rig::host_sleep(gap);
                }
                let summary = devspan::take_summary();
                let lost: u64 = summary.rows().iter().map(|row| row.count() - timed(row)).sum();
                losses.extend((lost > 0).then_some((gap, length, lost)));
            }
        }
        assert_eq!(losses, [], "gap, length and calls without a device time");
    });
    assert!(output.is_none_or(|output| warnings(&output).is_empty()));
}

#[test]
fn a_flat_loop_that_is_bound_by_the_device_keeps_all_its_times() {
    assert_nothing_is_dropped(|scene, length, _| scene.kernel(length));
}

#[test]
fn a_nested_loop_that_is_bound_by_the_device_keeps_all_its_times() {
    assert_nothing_is_dropped(|scene, length, _| span!("layer", { scene.kernel(length) }));
}

#[test]
fn a_keyed_loop_that_is_bound_by_the_device_keeps_all_its_times() {
    assert_nothing_is_dropped(|scene, length, number| {
        span!("layer", key = number % 400, { scene.launch(length) });
    });
}

#[test]
fn a_loop_of_steps_that_is_bound_by_the_device_keeps_all_its_times() {
    assert_nothing_is_dropped(|scene, length, number| {
        if number % 4 == 0 {
            span!("step");
            span!("forward", { (0..3).for_each(|_| scene.kernel(length)) });
            span!("update", { scene.launch(length) });
        }
    });
}

#[test]
fn a_stall_in_a_record_is_the_childs_overhead_and_marks_the_parent() {
    simulated(KNOWN_QUEUE, |scene, sim| {
        span!("parent", {
            scene.launch(ms(25));
            // The program fills the queue itself, as far as it can without a stall.
            (0..1_022).for_each(|_| scene.launch(us(1)));
            assert_eq!(sim.stalls(), 0);
            (0..3).for_each(|_| span!("child", {}));
        });
        assert!(sim.stalls() > 0);
        let summary = devspan::take_summary();
        assert!((ms(20)..ms(25)).contains(&row(&summary, "child").overhead()), "{summary}");
        assert!(host_total(&summary, "child") < us(50), "{summary}");
        assert!(row(&summary, "parent").overhead() < us(100), "{summary}");
        let table = Table::of(&summary);
        assert!(table.has_note("parent", "overhead inside"), "{summary}");
        assert!(table.0.contains("\noverhead inside: "), "{summary}");
    });
}

/// Nothing but devspan's calls moves the clock here, so its cost is the time that passes.
#[test]
fn the_time_of_polling_and_reading_events_is_overhead() {
    simulated("driver calls of known cost", |scene, sim| {
        scene.kernel(us(1));
        devspan::take_summary();
        let (began, queries) = (rig::now_ns(), sim.calls("cuEventQuery"));
        (0..3_000).for_each(|_| span!("span", {}));
        assert!(sim.calls("cuEventQuery") > queries);
        let summary = devspan::take_summary();
        let (spent, told) = (rig::since(began), summary.overhead());
        assert!(told.abs_diff(spent) <= spent / 20, "{told:?} of {spent:?}");
    });
}

#[test]
fn two_profilers_on_one_stalled_stream_do_not_fill_it_together() {
    scene(|scene| {
        let profilers = [profiler(), profiler()];
        let spans = |at: usize, count| {
            let _entered = profilers[at].enter();
            for _ in 0..count {
                span!("span", {});
                rig::host_sleep(us(2));
            }
        };
        // They take turns, and then one comes after the other.
        for turn in [1, 1_000] {
            scene.launch(ms(500));
            without_waiting(|| (0..2_000 / turn).for_each(|at| spans(at % 2, turn)));
            for summary in profilers.each_ref().map(|profiler| profiler.take_summary()) {
                let spans = row(&summary, "span");
                assert_eq!(timed(spans) + spans.untimed().dropped(), 1_000);
            }
        }
    });
}
