//! `testing::device_sleep`.

use std::time::Duration;

use devspan::testing::{DeviceSleepCtl, device_sleep};
use devspan::{ErrorKind, Stream, Timer};
use rig::{CaptureMode, ms};

use crate::support::*;

const VERY_LONG: Duration = Duration::from_secs(60);

/// The time between two events around a sleep, which `then` gets as soon as it is queued.
fn time_a_sleep(queue: &Queue, length: Duration, then: fn(DeviceSleepCtl)) -> Duration {
    let timer = Timer::start(&queue.stream).unwrap();
    let sleep = device_sleep(&queue.stream, length).unwrap();
    let stopped = timer.stop();
    then(sleep);
    stopped.sync_and_get_time().unwrap()
}

#[test]
fn it_lasts_its_time_even_if_the_handle_is_dropped() {
    in_real_time(|queue| assert!(time_a_sleep(queue, ms(300), drop) >= ms(300)));
}

#[test]
fn its_time_begins_when_the_stream_gets_there() {
    in_real_time(|queue| {
        queue.launch(ms(150));
        assert!(time_a_sleep(queue, ms(100), drop) >= ms(100));
    });
}

#[test]
fn it_does_not_hold_the_host_and_ends_when_cancelled() {
    in_real_time(|queue| {
        let cancels: [fn(DeviceSleepCtl); 2] = [
            |sleep| sleep.cancel(),
            |sleep| {
                std::thread::sleep(ms(50));
                sleep.cancel();
                sleep.cancel();
            },
        ];
        for (length, cancel) in [VERY_LONG, Duration::MAX].into_iter().zip(cancels) {
            assert!(time_a_sleep(queue, length, cancel) < VERY_LONG / 2);
        }
    });
}

#[test]
fn it_refuses_a_capturing_stream_and_a_device_that_cannot_be_held() {
    on_a_queue(|queue| {
        rig::begin_capture(&queue.cuda, CaptureMode::Global);
        assert_fails(device_sleep(&queue.stream, ms(1)), ErrorKind::Capturing, "capturing");
        assert_eq!(rig::end_capture(&queue.cuda).unwrap().node_count(), 0);
        let cpu = Stream::open("cpu").unwrap();
        assert_fails(device_sleep(&cpu, ms(1)), ErrorKind::Unsupported, "cpu cannot be held");
    });
}
