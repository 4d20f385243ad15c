//! The simulator's own powers, and the strictness that hardware cannot be asked to show.

use crate::support::*;
use rig::{Child, Driver, Gpu, assert_close, ms, us};
use std::time::Duration;

fn simulated() -> Child {
    rig::child().needs_simulator("a test of the simulator")
}

#[track_caller]
fn assert_violation(expected: &str, body: impl FnOnce()) {
    if let Some(output) = simulated().allow_violations().run(body) {
        let violations = output.violations();
        assert_eq!(violations.len(), 1, "{violations:?}");
        assert!(violations[0].contains(expected), "{violations:?}");
    }
}

#[test]
fn virtual_time_is_exact() {
    simulated().run(|| {
        let gpu = Gpu::new();
        let (stream, sim) = (gpu.non_blocking_stream(), rig::sim().unwrap());
        let (waits, began) = (sim.waits(), rig::now_ns());
        let hour = Duration::from_secs(3600);
        gpu.launch(&stream, hour);
        let queued = rig::since(began);
        assert!(queued > us(1) && queued < us(10), "{queued:?}");
        assert_eq!(sim.waits(), waits);
        stream.synchronize().unwrap();
        assert_eq!(rig::since(began), queued + hour);
        assert_eq!(sim.waits(), waits + 1);

        sim.set_host_costs(false);
        let began = rig::now_ns();
        Event::recorded(&stream);
        assert_eq!(rig::now_ns(), began);
    });
}

#[test]
fn the_real_clock_is_asynchronous_too() {
    simulated().driver(Driver::RealClock).run(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        let open = gate(&stream);
        let start = Event::recorded(&stream);
        gpu.launch(&stream, ms(50));
        let end = Event::recorded(&stream);
        let began = std::time::Instant::now();
        drop(open);
        assert_eq!(start.time_until(end), ms(50));
        assert!(began.elapsed() >= ms(50));
    });
}

#[test]
fn a_host_function_begins_after_the_work_before_it() {
    simulated().run(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        let (sender, receiver) = std::sync::mpsc::channel();
        let began = rig::now_ns();
        gpu.launch(&stream, ms(10_000));
        host_function(&stream, move || _ = sender.send(rig::since(began)));
        assert!(receiver.recv_timeout(ms(20)).is_err());
        stream.synchronize().unwrap();
        assert_close(receiver.recv().unwrap(), ms(10_000));
    });
}

#[test]
fn the_device_clock_drifts() {
    simulated().run(|| {
        let gpu = Gpu::new();
        let stream = gpu.non_blocking_stream();
        let start = Event::recorded(&stream);
        rig::host_sleep(ms(1_000));
        rig::sim().unwrap().set_drift_ppm(500.0);
        rig::host_sleep(ms(2_000));
        assert_close(start.time_until(Event::recorded(&stream)), ms(3_001));
    });
}

#[test]
fn a_full_queue_blocks_unless_it_is_made_deeper() {
    simulated().run(|| {
        let gpu = Gpu::new();
        let (stream, sim) = (gpu.non_blocking_stream(), rig::sim().unwrap());
        sim.set_queue_depth(250_001);
        gpu.launch(&stream, ms(60_000));
        let began = rig::now_ns();
        let events = Vec::from_iter((0..250_000).map(|_| Event::recorded(&stream)));
        assert_eq!((sim.stalls(), sim.live_events()), (0, 250_000));
        assert_eq!(events[0].record(&stream), 0);
        assert_eq!(sim.stalls(), 1);
        assert_close(rig::since(began), ms(60_000));
        assert_eq!(events[0].destroy(), 0);
        assert_eq!((sim.live_events(), sim.peak_events()), (249_999, 250_000));
    });
}

#[test]
fn errors_can_be_injected() {
    simulated().run(|| {
        let (gpu, other) = (Gpu::new(), Gpu::second().unwrap());
        let (stream, sim) = (gpu.non_blocking_stream(), rig::sim().unwrap());
        let event = Event::finished(&stream);
        sim.fail_next("cuEventQuery", 2, 999);
        assert_eq!([(); 3].map(|()| event.query()), [999, 999, 0]);
        assert_eq!(sim.calls("cuEventQuery"), 3);

        sim.forge_elapsed(1, f32::NAN);
        assert!(event.ms_until(event).unwrap().is_nan());
        assert_eq!(event.ms_until(event), Ok(0.0));

        sim.fault(gpu.context(), 719);
        assert_eq!((event.query(), event.ms_until(event)), (719, Err(719)));
        let v2 = cu!(|out| cuEventElapsedTime_v2(out, event.0, event.0));
        assert_eq!(v2, Ok(0.0));
        assert_eq!(sim.calls("cuEventElapsedTime"), 4);
        other.synchronize();
    });
}

#[test]
fn dead_handles_are_violations() {
    assert_violation("cuEventQuery: event", || {
        let gpu = Gpu::new();
        let event = Event::new();
        drop(gpu);
        let _gpu = Gpu::new();
        assert_eq!(event.query(), 400);
        assert_eq!(rig::sim().unwrap().violations().len(), 1);
    });
    assert_violation("cuStreamQuery: stream", || {
        let gpu = Gpu::new();
        let stream = handle(&gpu.non_blocking_stream());
        assert_eq!(cu!(cuStreamQuery(stream)), 400);
    });
    assert_violation("cuCtxGetId: context", || {
        let context = Gpu::new().context().cu_ctx() as usize;
        assert_eq!(cu!(|out| cuCtxGetId(context, out)), Err(709));
    });
}

#[test]
fn a_call_at_exit_is_a_violation_whenever_its_handler_was_registered() {
    fn register() {
        extern "C" fn handler() {
            assert_eq!(cu!(|out| cuDeviceGetCount(out)), Err(4));
        }
        // SAFETY: the handler is an ordinary function of this program.
        unsafe { libc::atexit(handler) };
    }
    assert_violation("exits", || {
        register();
        Gpu::new();
    });
    assert_violation("exits", || {
        Gpu::new();
        register();
    });
}

#[test]
fn a_call_from_a_thread_local_destructor_is_a_violation() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            rig::current_context();
        }
    }
    thread_local!(static LATE: Late = const { Late });
    assert_violation("thread-local destructor", || {
        let _gpu = Gpu::new();
        elsewhere(|| {
            rig::current_context();
            LATE.with(|_| ());
        });
    });
}
