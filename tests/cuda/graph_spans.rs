//! Labels inside graph replays.

use devspan::{GraphSpans, span};
use rig::{CaptureMode, Graph, assert_close, begin_capture, end_capture, ms};

use crate::support::*;

/// Captures `model` (35 ms) around `layer[1]` (10 ms) and `layer[2]` (20 ms).
fn capture_model(scene: &Scene) -> (GraphSpans, Graph) {
    let mut spans = GraphSpans::new(&scene.stream);
    let graph = spans.capture(|| {
        begin_capture(&scene.cuda, CaptureMode::Global);
        span!("model", {
            scene.launch(ms(5));
            (1..=2).for_each(|layer| span!("layer", key = layer, { scene.launch(ms(10 * layer)) }));
        });
        end_capture(&scene.cuda).unwrap()
    });
    assert_eq!(fates(&devspan::take_summary(), "model"), "1 captured");
    (spans, graph)
}

#[test]
fn each_replay_adds_a_device_time_to_the_rows_of_its_spans() {
    scene(|scene| {
        let (mut spans, graph) = capture_model(scene);
        assert_eq!(graph.node_count(), 3 + 6);
        for _ in 0..3 {
            assert_eq!(spans.replay(|| (graph.launch(), 7).1), 7);
            let summary = devspan::take_summary();
            let model = row(&summary, "model");
            assert_eq!((model.count(), model.host()), (1, None));
            assert_close(model.device().unwrap().total(), ms(35));
            assert_close(model.device().unwrap().self_time(), ms(5));
            assert_close(summary.get_keyed("layer", 2).unwrap().device().unwrap().total(), ms(20));
            assert_eq!(summary.tree()[0].children().len(), 2);
        }
        assert_eq!(fates(&devspan::totals(), "model"), "3 timed, 1 captured");
    });
}

#[test]
fn a_replay_that_is_overtaken_counts_as_dropped_and_one_that_has_finished_is_kept() {
    scene(|scene| {
        let (mut spans, graph) = capture_model(scene);
        without_waiting(|| (0..3).for_each(|_| spans.replay(|| graph.launch())));
        scene.synchronize();
        spans.replay(|| graph.launch());
        let summary = devspan::take_summary();
        assert_eq!(fates(&summary, "model"), "2 timed, 2 dropped");
        assert_close(device_total(&summary, "model"), ms(70));
    });
}

#[test]
fn the_waiting_twin_drops_none_and_each_replay_stays_in_its_iteration() {
    scene(|scene| {
        let (mut spans, graph) = capture_model(scene);
        let mut delivered = Vec::new();
        for _ in 0..4 {
            spans.wait_and_replay(|| graph.launch());
            delivered.extend(devspan::end_iteration());
        }
        devspan::flush();
        delivered.extend(devspan::end_iteration());
        for summary in &delivered[..4] {
            assert_eq!(fates(summary, "model"), "1 timed");
        }
    });
}

#[test]
fn a_replay_never_shows_the_times_of_another_launch() {
    scene(|scene| {
        let (mut spans, graph) = capture_model(scene);
        let expect = |fate| assert_eq!(fates(&devspan::take_summary(), "model"), fate);
        spans.replay(|| graph.launch());
        expect("1 timed");
        // As when the launch fails.
        spans.replay(|| {});
        expect("1 failed");
        spans.replay(|| graph.launch());
        graph.launch();
        scene.synchronize();
        expect("1 failed");
    });
}

#[test]
fn a_graph_that_outlives_its_handle_does_not_overwrite_the_events_of_other_spans() {
    scene(|scene| {
        let (spans, graph) = capture_model(scene);
        drop(spans);
        (0..40).for_each(|_| scene.kernel(ms(2)));
        graph.launch();
        scene.synchronize();
        let summary = devspan::take_summary();
        let kernels = row(&summary, "kernel").device().unwrap();
        assert_eq!(kernels.count(), 40);
        assert_close(kernels.max(), ms(2));
    });
}

#[test]
fn released_events_are_used_again() {
    simulated("counting events", |scene, sim| {
        for _ in 0..100 {
            let (mut spans, graph) = capture_model(scene);
            spans.replay(|| graph.launch());
            devspan::take_summary();
            drop(graph);
            spans.release();
        }
        assert!(sim.live_events() < 50, "{}", sim.live_events());
    });
}

#[test]
fn only_spans_that_lie_inside_the_capture_are_replayed() {
    scene(|scene| {
        let mut spans = GraphSpans::new(&scene.stream);
        let graph = spans.capture(|| {
            span!("warm-up", { scene.launch(ms(1)) });
            span!("start", { begin_capture(&scene.cuda, CaptureMode::Global) });
            scene.kernel(ms(10));
            span!("end", { end_capture(&scene.cuda).unwrap() })
        });
        assert_eq!(fates(&devspan::take_summary(), "warm-up"), "1 timed");
        spans.replay(|| graph.launch());
        let summary = devspan::take_summary();
        assert_eq!(summary.rows().len(), 1);
        assert_close(device_total(&summary, "kernel"), ms(10));
    });
}

#[test]
fn spans_on_a_side_branch_or_the_legacy_stream_do_not_break_the_capture() {
    scene(|scene| {
        let (main, side) = (scene.gpu.blocking_stream(), scene.gpu.non_blocking_stream());
        let legacy = stream_of(&scene.gpu.legacy_stream());
        for stream in [stream_of(&main), legacy.clone()] {
            let graph = GraphSpans::new(&stream).capture(|| {
                begin_capture(&main, CaptureMode::Relaxed);
                span!("legacy", stream = &legacy, {});
                side.join(&main).unwrap();
                span!("side", stream = &stream_of(&side), {
                    scene.gpu.launch(&side, ms(1));
                    main.join(&side).unwrap();
                });
                end_capture(&main).unwrap()
            });
            assert_eq!(graph.node_count(), 1);
            let summary = devspan::take_summary();
            assert_eq!([fates(&summary, "legacy"), fates(&summary, "side")], ["1 captured"; 2]);
        }
    });
}

#[test]
fn a_panic_ends_the_collecting() {
    scene(|scene| {
        let mut spans = GraphSpans::new(&scene.stream);
        let capture = std::panic::AssertUnwindSafe(|| spans.capture(|| panic!("on purpose")));
        assert!(std::panic::catch_unwind(capture).is_err());
        begin_capture(&scene.cuda, CaptureMode::Global);
        scene.kernel(ms(1));
        assert_eq!(end_capture(&scene.cuda).unwrap().node_count(), 1);
    });
}

#[test]
fn a_profiler_that_is_off_adds_no_node_and_still_launches() {
    scene(|scene| {
        devspan::set_enabled(false);
        let mut spans = GraphSpans::new(&scene.stream);
        let graph = spans.capture(|| {
            begin_capture(&scene.cuda, CaptureMode::Global);
            scene.kernel(ms(1));
            end_capture(&scene.cuda).unwrap()
        });
        assert_eq!(spans.wait_and_replay(|| graph.node_count()), 1);
        assert!(devspan::take_summary().is_empty());
    });
}
