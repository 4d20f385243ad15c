//! Every kind of stream, several devices and several threads.

use devspan::{Stream, span};
use rig::{CaptureMode, Gpu, assert_close, ms};

use crate::polling::{pause, poll};
use crate::support::*;

#[test]
fn each_kind_of_stream_is_timed_through_cudarc_and_through_its_raw_handle() {
    scene(|scene| {
        for (kind, cuda) in scene.gpu.streams() {
            // SAFETY: `cuda` outlives the handle, and its span is read before that.
            let raw = || unsafe { Stream::from_cuda_raw(cuda.cu_stream().cast()) }.unwrap();
            for stream in [stream_of(&cuda), raw()] {
                let _current = stream.make_current();
                span!("kernel", key = kind, { scene.gpu.launch(&cuda, ms(20)) });
                let summary = devspan::take_summary();
                let row = summary.get_keyed("kernel", kind).unwrap();
                assert_close(row.device().unwrap().total(), ms(20));
            }
        }
    });
}

#[test]
fn a_parent_and_its_child_on_different_streams_each_get_their_own_time() {
    scene(|scene| {
        let copies = scene.gpu.non_blocking_stream();
        span!("compute", {
            scene.launch(ms(30));
            span!("copy", stream = &stream_of(&copies));
            span!("inherits", { scene.gpu.launch(&copies, ms(70)) });
        });
        let summary = devspan::take_summary();
        assert_close(device_total(&summary, "compute"), ms(30));
        assert_close(row(&summary, "compute").device().unwrap().self_time(), ms(30));
        assert_close(device_total(&summary, "copy"), ms(70));
        assert_close(device_total(&summary, "inherits"), ms(70));
    });
}

#[test]
fn summaries_split_by_the_names_of_streams() {
    scene(|scene| {
        let [legacy, per_thread, _, other] = scene.gpu.streams().map(|(_, cuda)| cuda);
        assert_eq!(stream_of(&legacy).name(), "cuda:0/legacy");
        assert_eq!(stream_of(&per_thread).name(), "cuda:0/per-thread");
        assert_eq!(stream_of(&scene.cuda).name(), "cuda:0/stream1");

        scene.kernel(ms(10));
        span!("kernel", stream = &stream_of(&other).named("copies"), {
            scene.gpu.launch(&other, ms(30));
        });
        span!("host", host, {});
        let summary = devspan::take_summary();
        assert_close(device_total(&summary, "kernel"), ms(40));
        let parts = summary.by_stream();
        assert!(parts.iter().map(|(name, _)| *name).eq(["copies", "cuda:0/stream1"]));
        for ((_, part), length) in parts.iter().zip([ms(30), ms(10)]) {
            assert_eq!(part.rows().len(), 1);
            assert_close(device_total(part, "kernel"), length);
        }
    });
}

#[test]
fn guards_nest_and_may_end_in_any_order() {
    scene(|scene| {
        let [first, second] = ["first", "second"].map(|name| scene.stream.named(name));
        let (first, second) = (first.make_current(), second.make_current());
        drop(first);
        span!("inner", {});
        drop(second);
        span!("outer", {});
        let summary = devspan::take_summary();
        let parts = summary.by_stream();
        let places: Vec<_> = parts.iter().map(|(on, part)| (*on, part.rows()[0].label())).collect();
        assert_eq!(places, [("cuda:0/stream1", "outer"), ("second", "inner")]);
    });
}

#[test]
fn the_per_thread_stream_is_timed_on_each_thread_even_after_the_thread_has_gone() {
    scene(|scene| {
        let cuda = scene.gpu.per_thread_stream();
        let stream = stream_of(&cuda);
        for length in [60, 20] {
            elsewhere(|| {
                let _entered = scene.profiler.enter();
                span!("kernel", stream = &stream, key = length);
                scene.gpu.launch(&cuda, ms(length));
            });
        }
        let summary = devspan::take_summary();
        for length in [60, 20] {
            let row = summary.get_keyed("kernel", length).unwrap();
            assert_close(row.device().unwrap().total(), ms(length));
        }
    });
}

#[test]
fn a_span_that_changes_threads_fails_only_on_the_per_thread_stream() {
    let output = scene(|scene| {
        let per_thread = stream_of(&scene.gpu.per_thread_stream());
        let intervals =
            [devspan::interval!("per-thread", stream = &per_thread), devspan::interval!("shared")];
        scene.launch(ms(20));
        elsewhere(|| drop(intervals));
        let summary = devspan::take_summary();
        assert_eq!(fates(&summary, "per-thread"), "1 failed");
        assert_close(device_total(&summary, "shared"), ms(20));
    });
    if let Some(output) = output {
        assert!(warnings(&output)[0].contains("began on another thread"), "{output:#?}");
    }
}

#[test]
fn a_reader_without_a_context_gets_the_times_and_stays_without_one() {
    scene(|scene| {
        scene.kernel(ms(20));
        elsewhere(|| {
            assert_close(device_total(&scene.profiler.take_summary(), "kernel"), ms(20));
            assert_eq!(rig::current_context(), None);
        });
    });
}

#[test]
fn two_devices_are_timed_and_the_thread_keeps_its_context() {
    scene(|scene| {
        let Some(second) = Gpu::second() else { return };
        let cuda = second.legacy_stream();
        let stream = stream_of(&cuda);
        assert_eq!(stream.name(), "cuda:1/legacy");
        span!("first", {
            scene.launch(ms(20));
            span!("second", stream = &stream, { second.launch(&cuda, ms(50)) });
        });
        let context = Some(second.context().cu_ctx() as usize);
        assert_eq!(rig::current_context(), context);
        let summary = devspan::take_summary();
        assert_eq!(rig::current_context(), context);
        assert_close(device_total(&summary, "first"), ms(20));
        assert_close(device_total(&summary, "second"), ms(50));
    });
}

#[test]
fn the_thread_keeps_its_capture_mode() {
    scene(|scene| {
        for mode in CaptureMode::ALL {
            mode.swap();
            scene.kernel(ms(1));
            devspan::totals();
            devspan::flush();
            assert_eq!(rig::capture_mode(), mode);
        }
    });
}

#[test]
fn a_child_that_ends_on_another_thread_of_the_per_thread_stream_marks_its_parents_self_time() {
    scene(|scene| {
        let cuda = scene.gpu.per_thread_stream();
        let _current = stream_of(&cuda).make_current();
        span!("parent", {
            let mut child = Box::pin(devspan::future!("child", pause()));
            assert!(!poll(&mut child));
            scene.gpu.launch(&cuda, ms(10));
            assert!(elsewhere(|| poll(&mut child)));
        });
        let summary = devspan::take_summary();
        assert_eq!([fates(&summary, "parent"), fates(&summary, "child")], ["1 timed", "1 failed"]);
        assert!(row(&summary, "parent").device().unwrap().self_time_is_estimate(), "{summary}");
    });
}

#[test]
fn a_stream_keeps_its_name_when_its_last_handle_goes_and_a_new_one_is_made() {
    scene(|scene| {
        let streams = [(); 2].map(|()| scene.gpu.non_blocking_stream());
        let name_of = |cuda| {
            span!("kernel", stream = &stream_of(cuda), {});
            let name = devspan::take_summary().by_stream()[0].0.to_owned();
            devspan::flush();
            name
        };
        let names = streams.each_ref().map(name_of);
        assert_ne!(names[0], names[1]);
        assert_eq!([name_of(&streams[1]), name_of(&streams[0])], [&*names[1], &*names[0]]);
    });
}
