//! Options, nesting and device self time.

use std::time::Duration;

use devspan::{Stream, Summary, span};
use rig::{assert_close, ms, us};

use crate::support::*;

fn device_self(summary: &Summary, label: &str) -> Duration {
    row(summary, label).device().unwrap().self_time()
}

#[test]
fn device_self_time_leaves_out_the_children() {
    scene(|scene| {
        span!("parent", {
            scene.launch(ms(10));
            scene.kernel(ms(20));
            scene.kernel(ms(30));
        });
        let summary = devspan::take_summary();
        assert_close(device_total(&summary, "parent"), ms(60));
        assert_close(device_self(&summary, "parent"), ms(10));
        assert_close(device_self(&summary, "kernel"), ms(50));
    });
}

#[test]
fn self_time_leaves_out_children_of_earlier_iterations() {
    scene(|scene| {
        span!("parent", {
            scene.kernel(ms(20));
            assert_close(device_total(&devspan::take_summary(), "kernel"), ms(20));
            scene.launch(ms(10));
        });
        assert_close(device_self(&devspan::take_summary(), "parent"), ms(10));
    });
}

#[test]
fn recursion_counts_each_moment_once() {
    fn descend(scene: &Scene, depth: u32) {
        span!("descend");
        scene.launch(ms(10));
        if depth > 1 {
            span!("between");
            descend(scene, depth - 1);
        }
    }
    scene(|scene| {
        descend(scene, 4);
        let summary = devspan::take_summary();
        let stats = row(&summary, "descend").device().unwrap();
        assert_eq!(stats.count(), 4);
        assert_close(stats.total(), ms(40));
        assert_close(stats.self_time(), ms(40));
        assert_close(stats.min(), ms(10));
        assert_close(stats.max(), ms(40));
        assert_close(device_total(&summary, "between"), ms(30));
        assert_close(device_self(&summary, "between"), ms(0));
    });
}

#[test]
fn host_spares_one_span_and_no_stream_spares_its_children_too() {
    scene(|scene| {
        span!("outer", {
            span!("host", host, { scene.kernel(ms(10)) });
            span!("none", stream = None::<&Stream>, { span!("child", { scene.launch(ms(20)) }) });
        });
        span!("some", stream = Some(&scene.stream), { scene.launch(ms(5)) });
        let summary = devspan::take_summary();
        for label in ["host", "none", "child"] {
            assert_eq!((row(&summary, label).count(), fates(&summary, label).as_str()), (1, ""));
        }
        assert_close(device_total(&summary, "kernel"), ms(10));
        assert_close(device_self(&summary, "outer"), ms(20));
        assert_close(device_total(&summary, "some"), ms(5));
    });
}

#[test]
fn a_sampled_span_counts_every_call_and_estimates_its_device_total() {
    scene(|scene| {
        for _ in 0..400 {
            span!("sampled", every = 8);
            scene.kernel(us(500));
        }
        let summary = devspan::take_summary();
        for label in ["sampled", "kernel"] {
            let row = row(&summary, label);
            assert!((25..100).contains(&timed(row)), "{summary}");
            assert_eq!(timed(row) + row.untimed().skipped(), 400);
            let stats = row.device().unwrap();
            assert!(stats.is_estimate());
            assert!(stats.total().abs_diff(ms(200)) < ms(10), "{summary}");
        }
        assert!(summary.line("").contains("(gpu=~"), "{}", summary.line(""));
    });
}

#[test]
fn a_rate_comes_from_the_device_time() {
    scene(|scene| {
        span!("copy", bytes = 1_000_000_000, { scene.launch(ms(100)) });
        let summary = devspan::take_summary();
        let rate = row(&summary, "copy").bytes().unwrap().per_second().unwrap();
        assert!((rate / 1e10 - 1.0).abs() < 0.05, "{rate}");
    });
}

#[test]
fn self_time_is_marked_when_a_child_has_no_time() {
    simulated("error injection", |scene, sim| {
        let parents_line = |failing_records| {
            span!("parent", {
                sim.fail_next("cuEventRecord", failing_records, 999);
                scene.kernel(ms(20));
            });
            let table = devspan::take_summary().to_string();
            table.lines().find(|line| line.starts_with("parent")).unwrap().to_owned()
        };
        assert!(parents_line(1).contains("~20.0ms"));
        assert!(!parents_line(0).contains('~'));
    });
}
