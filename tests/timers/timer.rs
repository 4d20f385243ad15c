//! `Timer` and `StoppedTimer`.

use devspan::{ErrorKind, StoppedTimer, Timer, TryTimeError};
use rig::{CaptureMode, Gpu, assert_close, ms};

use crate::support::*;

fn time_a_kernel(queue: &Queue, milliseconds: u64) -> StoppedTimer {
    let timer = Timer::start(&queue.stream).unwrap();
    queue.launch(ms(milliseconds));
    timer.stop()
}

#[test]
fn many_can_be_stopped_before_any_is_read_and_each_waits_for_itself_only() {
    on_a_queue(|queue| {
        let began = rig::now_ns();
        let [first, second, third] = [40, 20, 200].map(|length| time_a_kernel(queue, length));
        assert!(rig::since(began) < ms(20) && !first.synchronises());
        assert_close(second.sync_and_get_time().unwrap(), ms(20));
        assert!(rig::since(began) < ms(150));
        assert_close(third.sync_and_get_time().unwrap(), ms(200));
        assert_close(first.sync_and_get_time().unwrap(), ms(40));
    });
}

#[test]
fn the_twin_that_does_not_wait_gives_the_timer_back() {
    on_a_queue(|queue| {
        let Err(TryTimeError::NotReady(timer)) = time_a_kernel(queue, 100).try_get_time() else {
            panic!("the kernel is still running");
        };
        queue.synchronize();
        assert_close(timer.try_get_time().unwrap(), ms(100));
    });
}

#[test]
fn a_timer_on_the_per_thread_stream_is_stopped_on_its_thread_and_read_anywhere() {
    rig::isolated(|| {
        let queue = Queue::of(Gpu::per_thread_stream);
        let (running, stopped) = (Timer::start(&queue.stream).unwrap(), time_a_kernel(&queue, 20));
        let elsewhere = std::thread::spawn(|| {
            let moved = running.stop().sync_and_get_time();
            assert_fails(moved, ErrorKind::WrongThread, "another thread");
            assert_close(stopped.sync_and_get_time().unwrap(), ms(20));
            assert_eq!(rig::current_context(), None);
        });
        elsewhere.join().unwrap();
    });
}

#[test]
fn a_capture_is_an_error_for_the_timer_and_no_harm_to_the_graph() {
    on_a_queue(|queue| {
        let (earlier, running) = (time_a_kernel(queue, 20), Timer::start(&queue.stream).unwrap());
        rig::begin_capture(&queue.cuda, CaptureMode::Global);
        queue.launch(ms(1));
        assert_fails(Timer::start(&queue.stream), ErrorKind::Capturing, "the graph's launch");
        assert_fails(running.stop().sync_and_get_time(), ErrorKind::Capturing, "graph");
        assert_close(earlier.sync_and_get_time().unwrap(), ms(20));
        assert_eq!(rig::end_capture(&queue.cuda).unwrap().node_count(), 1);
    });
}

#[test]
fn failures_of_the_device_are_errors_and_never_times() {
    rig::child().needs_simulator("error injection").run(|| {
        let (queue, sim) = (Queue::new(), rig::sim().unwrap());
        sim.forge_elapsed(1, -2.0);
        assert_fails(time_a_kernel(&queue, 1).sync_and_get_time(), ErrorKind::Device, "-2 ms");

        let running = Timer::start(&queue.stream).unwrap();
        sim.fail_next("cuEventRecord", 1, 1);
        assert!(matches!(running.stop().try_get_time(), Err(TryTimeError::Failed(_))));

        let stopped = time_a_kernel(&queue, 1);
        sim.fault(queue.gpu.context(), 700);
        assert_fails(stopped.sync_and_get_time(), ErrorKind::DeviceLost, "700");
        assert_fails(Timer::start(&queue.stream), ErrorKind::DeviceLost, "700");
    });
}

#[test]
fn events_are_used_again_whether_timers_are_read_or_dropped() {
    rig::child().needs_simulator("counting events").run(|| {
        let queue = Queue::new();
        for _ in 0..100 {
            drop(Timer::start(&queue.stream));
            drop(time_a_kernel(&queue, 5));
            assert_close(time_a_kernel(&queue, 1).sync_and_get_time().unwrap(), ms(1));
        }
        assert!(rig::sim().unwrap().live_events() <= 4);
    });
}
