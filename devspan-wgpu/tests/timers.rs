//! Timers, the registry and the fallback on a real queue. These pass with and without `profile`.

mod common;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use common::{Gpu, check, is_within_a_tenth, within_five_attempts};
use devspan::{DeviceTimer, ErrorKind, Stream, Timer, TryTimeError};
use wgpu::Features;

#[test]
fn a_timer_reads_a_long_pass_without_waiting_for_it() {
    let gpu = Gpu::new();
    let stream = gpu.stream();
    assert!(!stream.synchronises());
    let may_hold = !gpu.can_queue_ahead_for("how soon stop returns");
    within_five_attempts(|| {
        let began = Instant::now();
        let timer = Timer::start(&stream).unwrap();
        gpu.work(400);
        let stopped = timer.stop();
        let host = began.elapsed();
        assert!(!stopped.synchronises());
        let (time, wall) = (stopped.sync_and_get_time().unwrap(), began.elapsed());
        check(
            is_within_a_tenth(time, wall) && (may_hold || host < wall / 10),
            format!("{:?}", [time, host, wall]),
        )
    });
}

#[test]
fn a_timer_leaves_out_earlier_work_and_does_not_wait_for_later_work() {
    let gpu = Gpu::new();
    let stream = gpu.stream();
    within_five_attempts(|| {
        let began = Instant::now();
        gpu.work(200);
        let timer = Timer::start(&stream).unwrap();
        gpu.work(5);
        let stopped = timer.stop();
        gpu.work(200);
        let time = stopped.sync_and_get_time().unwrap();
        let (wall, was_busy) = (began.elapsed(), gpu.is_busy());
        gpu.finish();
        check(time < wall / 4 && was_busy, format!("{time:?} of {wall:?}, busy: {was_busy}"))
    });
}

#[test]
fn trying_is_enough_to_get_a_time_in_the_end() {
    let gpu = Gpu::new();
    let may_hold = !gpu.can_queue_ahead_for("a timer that is not ready");
    let stream = gpu.stream();
    within_five_attempts(|| {
        let began = Instant::now();
        let timer = Timer::start(&stream).unwrap();
        gpu.work(200);
        let (mut answer, mut refusals) = (timer.stop().try_get_time(), 0);
        while let Err(TryTimeError::NotReady(stopped)) = answer {
            assert!(began.elapsed() < Duration::from_secs(60), "it never finished");
            thread::sleep(Duration::from_millis(1));
            (answer, refusals) = (stopped.try_get_time(), refusals + 1);
        }
        let (time, wall) = (answer.unwrap(), began.elapsed());
        check(
            (may_hold || refusals > 0) && is_within_a_tenth(time, wall),
            format!("{time:?} of {wall:?}"),
        )
    });
}

#[test]
fn a_device_timer_that_is_started_again_forgets_its_unfinished_start() {
    let gpu = Gpu::new();
    let _current = gpu.stream().make_current();
    let mut timer = DeviceTimer::new();
    within_five_attempts(|| {
        let began = Instant::now();
        gpu.work(50);
        timer.start().unwrap();
        gpu.work(200);
        timer.start().unwrap();
        gpu.work(5);
        let (time, wall) = (timer.stop().unwrap(), began.elapsed());
        check(time < wall / 4, format!("{time:?} of {wall:?}"))
    });
}

#[test]
fn unread_and_dropped_timers_hold_on_to_no_query() {
    let gpu = Gpu::new();
    let stream = gpu.stream();
    let mut kept = Vec::new();
    // Either kind alone would use up the 4,096 queries.
    for _ in 0..42 {
        for _ in 0..50 {
            kept.push(Timer::start(&stream).unwrap().stop());
            drop(Timer::start(&stream).unwrap().stop());
        }
        gpu.finish();
    }
    for stopped in kept {
        stopped.try_get_time().unwrap();
    }
}

#[test]
fn a_device_that_is_too_far_behind_refuses_timers_until_it_catches_up() {
    let gpu = Gpu::new();
    if !gpu.can_queue_ahead_for("running out of queries") {
        return;
    }
    let stream = gpu.stream();
    let mut millis = 500;
    within_five_attempts(|| {
        millis *= 4;
        gpu.work(millis);
        let (sender, ended) = mpsc::channel();
        gpu.queue.on_submitted_work_done(move || _ = sender.send(()));
        let mut accepted = Vec::new();
        let refusal =
            (0..4_097).find_map(|_| Timer::start(&stream).map(|t| accepted.push(t)).err());
        let Some(refusal) = refusal else {
            assert!(ended.try_recv().is_ok(), "there is no bound");
            gpu.finish();
            return Err(format!("a pass of {millis} ms ended too soon"));
        };
        assert_eq!((refusal.kind(), accepted.len()), (ErrorKind::TooManyEvents, 4_096));
        // Nobody else submits or polls.
        let began = Instant::now();
        while Timer::start(&stream).is_err() {
            assert!(began.elapsed() < Duration::from_secs(120), "it never recovered");
            thread::sleep(Duration::from_millis(10));
        }
        gpu.finish();
        accepted.pop().unwrap().stop().sync_and_get_time().unwrap();
        Ok(())
    });
}

#[test]
fn threads_share_a_stream() {
    let gpu = Gpu::new();
    let stream = gpu.stream();
    let time_some = || {
        for _ in 0..200 {
            let began = Instant::now();
            let time = Timer::start(&stream).unwrap().stop().sync_and_get_time().unwrap();
            assert!(time <= began.elapsed(), "{time:?} is another timer's");
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(time_some))));
}

#[test]
fn a_callback_may_read_a_timer_whose_own_callback_comes_after_it() {
    let gpu = Gpu::new();
    let (stream, (sender, times)) = (gpu.stream(), mpsc::channel());
    let (hand_over, timers) = mpsc::channel::<devspan::StoppedTimer>();
    let buffer =
        common::buffer(&gpu.device, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
    gpu.work(300);
    gpu.queue.write_buffer(&buffer, 0, &[1; 4]);
    gpu.queue.submit([]);
    let again = stream.clone();
    buffer.map_async(wgpu::MapMode::Read, .., move |_| {
        let earlier = timers.try_recv().ok().map(|stopped| stopped.sync_and_get_time());
        sender.send((earlier, Timer::start(&again).unwrap().stop().sync_and_get_time())).unwrap();
    });
    let _ = hand_over.send(Timer::start(&stream).unwrap().stop());
    gpu.finish();
    let (earlier, fresh) = times.try_recv().unwrap();
    earlier.transpose().unwrap();
    fresh.unwrap();
}

#[test]
fn a_callback_that_panics_in_the_applications_poll_costs_no_time() {
    let gpu = Gpu::new();
    if !gpu.can_queue_ahead_for("several callbacks in one poll") {
        return;
    }
    let stream = gpu.stream();
    let buffer =
        common::buffer(&gpu.device, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
    gpu.work(300);
    gpu.queue.write_buffer(&buffer, 0, &[1; 4]);
    gpu.queue.submit([]);
    let stopped = Timer::start(&stream).unwrap();
    buffer.map_async(wgpu::MapMode::Read, .., |_| panic!("the application's own fault"));
    let stopped = stopped.stop();
    assert!(catch_unwind(AssertUnwindSafe(|| gpu.finish())).is_err());
    stopped.try_get_time().unwrap();
}

#[test]
fn the_applications_error_scope_sees_its_own_errors_and_none_of_ours() {
    let gpu = Gpu::new();
    let time_nothing = || Timer::start(&gpu.stream()).unwrap().stop().sync_and_get_time().unwrap();
    let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
    time_nothing();
    assert!(pollster::block_on(scope.pop()).is_none());

    let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
    let device = gpu.device.clone();
    gpu.queue
        .on_submitted_work_done(move || drop(common::buffer(&device, wgpu::BufferUsages::empty())));
    time_nothing();
    assert!(pollster::block_on(scope.pop()).is_some());
}

#[test]
fn a_destroyed_device_gives_errors_and_still_tells_the_application() {
    for features in [devspan_wgpu::FEATURES, Features::empty()] {
        let gpu = Gpu::with(features);
        let (sender, reasons) = mpsc::channel();
        gpu.device.set_device_lost_callback(move |reason, _| sender.send(reason).unwrap());
        let stream = gpu.stream();
        let running = Timer::start(&stream).unwrap();
        gpu.work(20);
        gpu.device.destroy();

        let error = running.stop().sync_and_get_time().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::DeviceLost);
        assert!(error.to_string().ends_with("has been lost or destroyed"), "{error}");
        assert_eq!(Timer::start(&stream).unwrap_err().kind(), ErrorKind::DeviceLost);
        assert_eq!(devspan_wgpu::stream(&gpu.device).unwrap_err().kind(), ErrorKind::DeviceLost);
        gpu.finish();
        assert_eq!(reasons.try_recv(), Ok(wgpu::DeviceLostReason::Destroyed));
    }
}

#[test]
fn a_stream_needs_the_queue_and_then_keeps_it_alive() {
    let (device, queue) = common::bare_device(devspan_wgpu::FEATURES);
    let stream = devspan_wgpu::stream(&device).unwrap();
    drop(queue);
    Timer::start(&stream).unwrap().stop().sync_and_get_time().unwrap();
    // A timestamp in flight must not keep the queue alive.
    drop(Timer::start(&stream).unwrap());
    drop(stream);
    assert_eq!(devspan_wgpu::stream(&device).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn registered_devices_open_by_name_and_number() {
    let (plain, _queue) = common::bare_device(Features::empty());
    let gpu = Gpu::new();
    devspan_wgpu::register("wgpu", [&gpu.device, &plain]).unwrap();

    let (first, second) = (Stream::open("wgpu").unwrap(), Stream::open("wgpu:1").unwrap());
    assert_eq!((first.name(), first.synchronises()), ("wgpu:0", false));
    assert_eq!((second.name(), second.synchronises()), ("wgpu:1", true));
    within_five_attempts(|| {
        let (began, timer) = (Instant::now(), Timer::start(&first).unwrap());
        gpu.work(200);
        let (time, wall) = (timer.stop().sync_and_get_time().unwrap(), began.elapsed());
        check(is_within_a_tenth(time, wall), format!("{time:?} of {wall:?}"))
    });

    let absent = Stream::open("wgpu:2").unwrap_err();
    assert_eq!(absent.kind(), ErrorKind::NoAccelerator);
    assert_eq!(absent.to_string(), "there is no wgpu:2, only 2 registered");
    assert!(Stream::open("vulkan").unwrap_err().to_string().ends_with("cpu, cuda, wgpu"));
    assert_eq!(
        devspan_wgpu::register("wgpu", [&plain]).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
}

#[test]
fn without_timestamps_inside_encoders_a_timer_synchronises_at_both_ends() {
    // The second is what Apple's GPUs have.
    for features in [Features::empty(), Features::TIMESTAMP_QUERY] {
        let gpu = Gpu::with(features);
        let stream = gpu.stream();
        assert!(stream.synchronises());
        within_five_attempts(|| {
            gpu.work(100);
            let timer = Timer::start(&stream).unwrap();
            assert!(!gpu.is_busy());
            let began = Instant::now();
            gpu.work(200);
            let (stopped, wall) = (timer.stop(), began.elapsed());
            assert!(!gpu.is_busy() && stopped.synchronises());
            let time = stopped.try_get_time().unwrap();
            check(is_within_a_tenth(time, wall), format!("{time:?} of {wall:?}"))
        });
    }
}
