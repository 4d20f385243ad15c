use crate::support::*;
use rig::{Gpu, assert_close, isolated, ms};

#[test]
fn calls_need_initialisation_and_create_needs_a_context() {
    isolated(|| {
        assert_eq!(Event::create(TIMED), Err(3));
        assert_eq!(cu!(cuInit(0)), 0);
        assert_eq!(Event::create(TIMED), Err(201));
    });
}

#[test]
fn an_interprocess_event_must_be_untimed() {
    isolated(|| {
        let _gpu = Gpu::new();
        assert_eq!(Event::create(4), Err(1));
    });
}

#[test]
fn a_pair_times_the_kernel_between_it() {
    isolated(|| {
        let gpu = Gpu::new();
        for (kind, stream) in gpu.streams() {
            let open = gate(&stream);
            let start = Event::recorded(&stream);
            gpu.launch(&stream, ms(50));
            let end = Event::recorded(&stream);
            assert_eq!(end.query(), 600, "{kind}");
            assert_eq!(start.ms_until(end), Err(600), "{kind}");
            drop(open);
            assert_close(start.time_until(end), ms(50));
            assert_eq!(end.query(), 0, "{kind}");
        }
    });
}

#[test]
fn a_pair_includes_idle_time() {
    isolated(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        let start = Event::finished(&stream);
        rig::host_sleep(ms(10));
        assert!(start.time_until(Event::recorded(&stream)) >= ms(9));
    });
}

#[test]
fn unrecorded_and_untimed_events_have_no_time() {
    isolated(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        let (unrecorded, untimed) = (Event::new(), Event::create(UNTIMED).unwrap());
        assert_eq!(untimed.record(&stream), 0);
        let good = Event::finished(&stream);
        assert_eq!(unrecorded.query(), 0);
        assert_eq!(unrecorded.ms_until(good), Err(400));
        assert_eq!(untimed.ms_until(good), Err(400));
    });
}

#[test]
fn contexts_do_not_mix_but_streams_do() {
    isolated(|| {
        let gpu = Gpu::new();
        let (one, two) = (gpu.non_blocking_stream(), gpu.non_blocking_stream());
        let start = Event::finished(&one);
        assert!(start.ms_until(Event::finished(&two)).is_ok());

        cu!(|out| cuCtxCreate_v2(out, 0, 0)).unwrap();
        let foreign = Event::new();
        assert_eq!(foreign.record(&one), 400);
        assert_eq!(cu!(cuEventRecord(foreign.0, rig::raw::LEGACY)), 0);
        assert_eq!(foreign.synchronize(), 0);
        assert_eq!(start.ms_until(foreign), Err(400));
    });
}

#[test]
fn recording_again_leaves_earlier_waits_alone() {
    isolated(|| {
        let gpu = Gpu::new();
        let [held, waiting, idle] = [(); 3].map(|()| gpu.non_blocking_stream());
        let _open = gate(&held);
        let event = Event::recorded(&held);
        assert_eq!(event.hold_back(&waiting), 0);
        assert_eq!(event.record(&idle), 0);
        assert_eq!(event.synchronize(), 0);
        assert_eq!(cu!(cuStreamQuery(handle(&waiting))), 600);
    });
}

#[test]
fn destroying_a_pending_event_does_not_wait() {
    isolated(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        let _open = gate(&stream);
        assert_eq!(Event::recorded(&stream).destroy(), 0);
        assert_eq!(cu!(cuStreamQuery(handle(&stream))), 600);
    });
}
