//! `DeviceTimer`.

use devspan::{DeviceTimer, ErrorKind, Stream};
use rig::{Driver, Gpu, assert_close, ms};

use crate::support::*;

#[test]
fn it_times_the_current_stream_again_and_again() {
    on_a_queue(|queue| {
        let _current = queue.stream.make_current();
        let mut timer = DeviceTimer::new();
        for length in [ms(50), ms(10), ms(30)] {
            timer.start().unwrap();
            queue.launch(length);
            assert_close(timer.stop().unwrap(), length);
            assert!(!timer.synchronises());
        }
        assert_fails(timer.stop(), ErrorKind::NotStarted, "call start() first");
    });
}

#[test]
fn a_second_start_starts_it_again() {
    on_a_queue(|queue| {
        let _current = queue.stream.make_current();
        let mut timer = DeviceTimer::new();
        for length in [ms(50), ms(10)] {
            timer.start().unwrap();
            queue.launch(length);
        }
        assert_close(timer.stop().unwrap(), ms(10));
    });
}

#[test]
fn it_stays_on_the_stream_of_its_start_and_waits_for_no_other() {
    on_a_queue(|queue| {
        let (other, mut timer) = (Queue::new(), DeviceTimer::new());
        let current = queue.stream.make_current();
        let began = rig::now_ns();
        timer.start().unwrap();
        drop(current);
        let _current = other.stream.make_current();
        queue.launch(ms(20));
        other.launch(ms(300));
        assert_close(timer.stop().unwrap(), ms(20));
        assert!(rig::since(began) < ms(150));
    });
}

#[test]
fn no_accelerator_and_no_current_stream_are_told_apart() {
    for (driver, kind, remedy) in [
        (Driver::None, ErrorKind::NoAccelerator, "Stream::open(\"cpu\")"),
        (Driver::Stub, ErrorKind::NoAccelerator, "stub"),
        (Driver::Virtual, ErrorKind::NoCurrentStream, "make_current()"),
    ] {
        rig::child().driver(driver).run(|| {
            let mut timer = DeviceTimer::new();
            assert_fails(timer.start(), kind, remedy);
            assert_fails(timer.stop(), ErrorKind::NotStarted, "start()");
        });
    }
}

#[test]
fn it_works_on_an_opened_device_and_under_the_variable() {
    let time_a_kernel = || {
        let (gpu, mut timer) = (Gpu::new(), DeviceTimer::new());
        timer.start().unwrap();
        gpu.launch(&gpu.legacy_stream(), ms(20));
        assert_close(timer.stop().unwrap(), ms(20));
    };
    rig::child().env("DEVSPAN_STREAM", "legacy").run(time_a_kernel);
    rig::isolated(|| {
        let _current = Stream::open("cuda").unwrap().make_current();
        assert_eq!(rig::current_context(), None);
        time_a_kernel();
        assert_fails(Stream::open("cuda:99"), ErrorKind::NoAccelerator, "the last device is");
    });
}

#[test]
fn it_times_the_same_stream_with_and_without_profile() {
    on_a_queue(|queue| {
        let other = Stream::open("cpu").unwrap();
        let _current = queue.stream.make_current();
        let check = || {
            let mut timer = DeviceTimer::new();
            timer.start().unwrap();
            queue.launch(ms(20));
            assert_close(timer.stop().unwrap(), ms(20));
        };
        devspan::span!("elsewhere", stream = &other, { check() });
        devspan::span!("nowhere", stream = None::<&Stream>, { check() });
        let context = devspan::context();
        let is_carried = move || context.run(|| DeviceTimer::new().start().is_ok());
        assert!(std::thread::spawn(is_carried).join().unwrap());
        devspan::totals();
    });
}
