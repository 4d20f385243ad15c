//! Recording and reading leave a capture valid and its graph unchanged.

use devspan::span;
use rig::{CaptureMode, assert_close, begin_capture, end_capture, ms};

use crate::support::*;

#[test]
fn a_span_during_a_capture_counts_as_captured_and_adds_no_node() {
    scene(|scene| {
        for (_, cuda) in scene.gpu.streams().into_iter().filter(|(kind, _)| *kind != "legacy") {
            for mode in CaptureMode::ALL {
                let _current = stream_of(&cuda).make_current();
                begin_capture(&cuda, mode);
                span!("inside", { scene.gpu.launch(&cuda, ms(10)) });
                let graph = end_capture(&cuda).unwrap();
                assert_eq!(graph.node_count(), 1);

                span!("replay", { graph.launch() });
                let summary = devspan::take_summary();
                assert_eq!(fates(&summary, "inside"), "1 captured");
                assert!(summary.line("").contains("(gpu=captured)"));
                assert_eq!(fates(&summary, "replay"), "1 timed");
                assert!(device_total(&summary, "replay") >= ms(9));
            }
        }
    });
}

#[test]
fn a_span_that_straddles_either_end_of_a_capture_counts_as_captured() {
    scene(|scene| {
        let graph = span!("around", {
            span!("start", {
                begin_capture(&scene.cuda, CaptureMode::Global);
                scene.launch(ms(10));
            });
            span!("end", { end_capture(&scene.cuda).unwrap() })
        });
        assert_eq!(graph.node_count(), 1);
        let summary = devspan::take_summary();
        assert_eq!([fates(&summary, "start"), fates(&summary, "end")], ["1 captured"; 2]);
        assert_eq!(fates(&summary, "around"), "1 timed");
    });
}

#[test]
fn any_thread_may_read_and_record_during_a_capture() {
    scene(|scene| {
        let other = scene.gpu.non_blocking_stream();
        let disturb = || {
            let _entered = scene.profiler.enter();
            span!("other", stream = &stream_of(&other), { scene.gpu.launch(&other, ms(5)) });
            devspan::totals();
            devspan::end_iteration();
            devspan::take_summary();
            devspan::flush();
        };
        for mode in CaptureMode::ALL {
            scene.kernel(ms(20));
            begin_capture(&scene.cuda, mode);
            scene.launch(ms(1));
            elsewhere(disturb);
            disturb();
            assert_eq!(end_capture(&scene.cuda).unwrap().node_count(), 1);
        }
        let totals = devspan::totals();
        assert_close(device_total(&totals, "kernel"), ms(60));
        assert_eq!(fates(&totals, "other"), "6 timed");
    });
}

#[test]
fn the_first_stream_of_a_context_may_be_handed_over_during_a_capture() {
    rig::isolated(|| {
        let gpu = rig::Gpu::new();
        let cuda = gpu.blocking_stream();
        begin_capture(&cuda, CaptureMode::Global);
        span!("inside", stream = &stream_of(&cuda), { gpu.launch(&cuda, ms(1)) });
        assert_eq!(end_capture(&cuda).unwrap().node_count(), 1);
    });
}

#[test]
fn the_legacy_stream_is_left_alone_while_a_blocking_stream_captures() {
    rig::child().env("DEVSPAN_STREAM", "legacy").run(|| {
        let gpu = rig::Gpu::new();
        let cuda = gpu.blocking_stream();
        begin_capture(&cuda, CaptureMode::Global);
        span!("legacy", { gpu.launch(&cuda, ms(1)) });
        assert_eq!(end_capture(&cuda).unwrap().node_count(), 1);
        assert_eq!(fates(&devspan::take_summary(), "legacy"), "1 captured");
    });
}

#[test]
fn a_capture_that_the_program_has_broken_is_still_a_capture() {
    let output = rig::child().allow_violations().run(|| {
        Scene::play(|scene| {
            begin_capture(&scene.cuda, CaptureMode::Global);
            assert!(scene.cuda.synchronize().is_err());
            span!("inside", {});
            assert!(end_capture(&scene.cuda).is_err());
            assert_eq!(fates(&devspan::take_summary(), "inside"), "1 captured");
        });
    });
    assert!(output.is_none_or(|output| output.violations().len() <= 1));
}

#[test]
fn a_capture_that_begins_between_the_check_and_the_record_survives() {
    // On the real clock a record takes microseconds, so captures do begin in that gap.
    rig::child().driver(rig::Driver::RealClock).run(|| {
        Scene::play(|scene| {
            let context = devspan::context();
            std::thread::scope(|scope| {
                let recorder = scope.spawn(|| {
                    for _ in 0..2_000 {
                        context.run(|| span!("races", {}));
                        scene.profiler.end_iteration();
                    }
                });
                while !recorder.is_finished() {
                    begin_capture(&scene.cuda, CaptureMode::Global);
                    scene.launch(ms(1));
                    assert_eq!(end_capture(&scene.cuda).unwrap().node_count(), 1);
                }
            });
            devspan::flush();
            let totals = devspan::totals();
            let races = row(&totals, "races");
            assert_eq!((races.count(), races.untimed().pending()), (2_000, 0));
        });
    });
}
