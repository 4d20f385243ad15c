use crate::support::*;
use rig::CaptureMode::{self, Global, Relaxed, ThreadLocal};
use rig::{Gpu, assert_close, begin_capture, capture_status, end_capture, isolated, ms};

#[test]
fn a_plain_record_adds_no_node_and_gets_no_time() {
    isolated(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        assert_eq!(capture_status(&stream), Ok(0));
        begin_capture(&stream, Global);
        assert_eq!(capture_status(&stream), Ok(1));
        let start = Event::recorded(&stream);
        gpu.launch(&stream, ms(1));
        let end = Event::recorded(&stream);
        let graph = end_capture(&stream).unwrap();
        assert_eq!(graph.node_count(), 1);
        graph.launch();
        gpu.synchronize();
        assert_eq!(start.ms_until(end), Err(1));
    });
}

#[test]
fn external_records_time_the_latest_replay() {
    isolated(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        let (start, end) = (Event::new(), Event::new());
        assert_ne!(start.record_external(&stream), 0);
        begin_capture(&stream, Global);
        assert_eq!(start.record_external(&stream), 0);
        gpu.launch(&stream, ms(20));
        assert_eq!(end.record_external(&stream), 0);
        let graph = end_capture(&stream).unwrap();
        assert_eq!(graph.node_count(), 3);
        for _ in 0..2 {
            let open = gate(&stream);
            graph.launch();
            assert_eq!(end.query(), 600);
            drop(open);
            assert_close(start.time_until(end), ms(20));
        }
    });
}

#[test]
fn another_stream_can_fork_and_join() {
    isolated(|| {
        let gpu = Gpu::new();
        let (origin, side) = (gpu.non_blocking_stream(), gpu.non_blocking_stream());
        begin_capture(&origin, Global);
        assert_eq!(Event::recorded(&origin).hold_back(&side), 0);
        assert_eq!(capture_status(&side), Ok(1));
        gpu.launch(&side, ms(1));
        assert_eq!(Event::recorded(&side).hold_back(&origin), 0);
        assert_eq!(end_capture(&origin).unwrap().node_count(), 1);
        assert_eq!(capture_status(&side), Ok(0));
    });
}

#[test]
fn asking_about_legacy_during_a_blocking_capture_is_harmless() {
    isolated(|| {
        let gpu = Gpu::new();
        let (legacy, stream) = (gpu.legacy_stream(), gpu.blocking_stream());
        assert_ne!(cu!(cuStreamBeginCapture_v2(handle(&legacy), 0)), 0);
        begin_capture(&stream, Global);
        assert_eq!(capture_status(&legacy), Err(906));
        assert!(end_capture(&stream).is_ok());
    });
}

#[test]
fn using_legacy_during_a_blocking_capture_invalidates_it() {
    illegal(|| {
        let gpu = Gpu::new();
        let stream = gpu.blocking_stream();
        begin_capture(&stream, Relaxed);
        assert_eq!(Event::new().record(&gpu.legacy_stream()), 906);
        assert_eq!(capture_status(&stream), Ok(2));
        assert_eq!(Event::new().record(&stream), 901);
        assert_eq!(end_capture(&stream).unwrap_err(), 901);
        assert_eq!(capture_status(&stream), Ok(0));
    });
}

#[test]
fn querying_a_captured_event_is_forbidden_even_when_relaxed() {
    illegal(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        Relaxed.swap();
        begin_capture(&stream, Relaxed);
        assert_eq!(Event::recorded(&stream).query(), 907);
        assert_eq!(end_capture(&stream).unwrap_err(), 901);
    });
}

#[test]
fn synchronising_a_capturing_stream_or_its_context_is_illegal() {
    illegal(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        begin_capture(&stream, Relaxed);
        assert_eq!(cu!(cuStreamSynchronize(handle(&stream))), 900);
        assert_eq!(end_capture(&stream).unwrap_err(), 901);
        begin_capture(&stream, Relaxed);
        assert_eq!(cu!(cuCtxSynchronize()), 900);
        assert_eq!(end_capture(&stream).unwrap_err(), 901);
    });
}

#[test]
fn the_callers_mode_decides_whether_a_query_kills_a_capture() {
    illegal(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        let earlier = Event::finished(&gpu.non_blocking_stream());
        let query = |mode: CaptureMode| {
            gpu.context().bind_to_thread().unwrap();
            let before = mode.swap();
            let status = earlier.query();
            before.swap();
            status
        };
        // The capture's mode, the caller's mode, and whether the call is refused on the capturing
        // thread and on another.
        for (capture, caller, refused_here, refused_elsewhere) in [
            (Global, Global, true, true),
            (Global, ThreadLocal, true, false),
            (Global, Relaxed, false, false),
            (ThreadLocal, Global, true, false),
            (ThreadLocal, Relaxed, false, false),
            (Relaxed, Global, false, false),
        ] {
            for (here, refused) in [(true, refused_here), (false, refused_elsewhere)] {
                begin_capture(&stream, capture);
                let status = if here { query(caller) } else { elsewhere(|| query(caller)) };
                let observed = (status != 0, end_capture(&stream).is_err());
                assert_eq!(observed, (refused, refused), "{capture:?} {caller:?} {here}");
            }
        }
        assert_eq!(rig::capture_mode(), Global);
    });
}
