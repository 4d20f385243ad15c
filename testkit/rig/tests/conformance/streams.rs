use crate::support::*;
use rig::raw::{LEGACY, PER_THREAD};
use rig::{Gpu, isolated, ms};

#[test]
fn legacy_and_blocking_streams_wait_for_each_other() {
    isolated(|| {
        let gpu = Gpu::new();
        let legacy = gpu.legacy_stream();
        for blocking in [gpu.blocking_stream(), gpu.per_thread_stream()] {
            for (busy, other) in [(&legacy, &blocking), (&blocking, &legacy)] {
                let start = Event::finished(busy);
                gpu.launch(busy, ms(20));
                assert!(start.time_until(Event::recorded(other)) >= ms(19));
            }
        }
    });
}

#[test]
fn non_blocking_streams_ignore_legacy() {
    isolated(|| {
        let gpu = Gpu::new();
        let (legacy, free) = (gpu.legacy_stream(), gpu.non_blocking_stream());
        for (held, other) in [(&legacy, &free), (&free, &legacy)] {
            let open = gate(held);
            let behind = Event::recorded(held);
            Event::finished(other);
            assert_eq!(behind.query(), 600);
            drop(open);
            gpu.synchronize();
        }
    });
}

#[test]
fn the_per_thread_stream_differs_between_threads() {
    isolated(|| {
        let gpu = Gpu::new();
        let ids = || {
            gpu.context().bind_to_thread().unwrap();
            [LEGACY, PER_THREAD].map(|stream| cu!(|out| cuStreamGetId(stream, out)).unwrap())
        };
        let (here, there) = (ids(), elsewhere(ids));
        assert_eq!(here, ids());
        assert_eq!(here[0], there[0]);
        assert_ne!(here[1], there[1]);
    });
}

#[test]
fn special_handles_mean_the_current_context() {
    isolated(|| {
        let gpu = Gpu::new();
        let context = gpu.context().cu_ctx() as usize;
        let context_of = |stream| cu!(|out| cuStreamGetCtx(stream, out));
        for stream in [0, LEGACY, PER_THREAD] {
            assert_eq!(context_of(stream), Ok(context));
            assert_eq!(elsewhere(|| context_of(stream)), Err(201));
        }
    });
}

#[test]
fn memory_makes_a_round_trip() {
    isolated(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        let source = stream.clone_htod(&[1u32, 2, 3]).unwrap();
        let mut target = stream.alloc_zeros::<u32>(4).unwrap();
        stream.memcpy_dtod(&source, &mut target).unwrap();
        assert_eq!(stream.clone_dtoh(&target).unwrap(), [1, 2, 3, 0]);
    });
}
