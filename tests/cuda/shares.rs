//! The gpu share is of the time that spans cover on the busiest stream.

use devspan::{GraphSpans, interval, span};
use rig::{CaptureMode, begin_capture, end_capture, ms};

use crate::support::*;
use crate::table::{Table, percent};

#[track_caller]
fn assert_shares(expected: &[(&str, f64)]) {
    let table = Table::of(devspan::take_summary());
    for &(label, share) in expected {
        let found = table.cell(label, "gpu share").map(percent);
        assert!(found.is_some_and(|it| (it - share).abs() <= 1.0), "{label} in\n{}", table.0);
    }
}

#[test]
fn an_interval_around_the_kernels_does_not_add_to_the_streams_time() {
    scene(|scene| {
        devspan::take_summary();
        let request = interval!("request");
        scene.kernel(ms(300));
        span!("copy", { scene.launch(ms(100)) });
        request.end();
        assert_shares(&[("kernel", 75.0), ("copy", 25.0), ("request (interval)", 100.0)]);
    });
}

#[test]
fn a_span_around_a_replay_does_not_add_to_the_streams_time() {
    scene(|scene| {
        let mut spans = GraphSpans::new(&scene.stream);
        let graph = spans.capture(|| {
            begin_capture(&scene.cuda, CaptureMode::Global);
            scene.kernel(ms(300));
            end_capture(&scene.cuda).unwrap()
        });
        devspan::take_summary();
        span!("step", {
            scene.launch(ms(100));
            spans.replay(|| graph.launch());
        });
        assert_shares(&[("kernel", 75.0), ("step", 100.0)]);
    });
}

#[test]
fn a_replay_counts_towards_the_streams_time_while_the_host_runs_ahead() {
    scene(|scene| {
        let mut spans = GraphSpans::new(&scene.stream);
        let graph = spans.capture(|| {
            begin_capture(&scene.cuda, CaptureMode::Global);
            span!("replayed", { scene.launch(ms(300)) });
            end_capture(&scene.cuda).unwrap()
        });
        devspan::take_summary();
        spans.replay(|| graph.launch());
        scene.kernel(ms(100));
        devspan::end_iteration();
        devspan::flush();
        let table = Table::of(&devspan::end_iteration()[0]);
        let share = |label| table.cell(label, "gpu share").map(|cell| percent(cell).round());
        assert_eq!([share("replayed"), share("kernel")], [Some(75.0), Some(25.0)], "{}", table.0);
    });
}
