//! Timers on a device from outside the crate.

use devspan::{DeviceTimer, ErrorKind, Stream, Timer, TryTimeError, device, span};
use rig::ms;

use crate::fake::Fake;
use crate::support::*;

#[test]
fn timers_on_a_registered_device_are_exact_and_wait_only_when_read() {
    let (fake, stream) = Fake::with_stream();
    device::register("exact", move |_| Ok(stream.clone())).unwrap();
    let stream = Stream::open("exact:0").unwrap();
    let [first, second, third] = [3, 5, 7].map(|millis| {
        fake.launch(100);
        let timer = Timer::start(&stream).unwrap();
        fake.launch(millis);
        timer.stop()
    });
    assert_eq!((fake.state().waits, first.synchronises()), (0, false));
    assert_eq!(second.sync_and_get_time(), Ok(ms(5)));
    assert_eq!(first.try_get_time().unwrap(), ms(3));
    assert!(matches!(third.try_get_time(), Err(TryTimeError::NotReady(_))));

    let (_current, mut timer) = (stream.make_current(), DeviceTimer::new());
    for millis in [11, 13] {
        timer.start().unwrap();
        fake.launch(millis);
        assert_eq!(timer.stop(), Ok(ms(millis)));
    }
}

#[test]
fn a_timer_polls_the_device_and_a_summary_does_not() {
    let (fake, stream) = Fake::with_stream();
    on(&stream, || {
        let timer = Timer::start(&stream).unwrap();
        span!("work", { fake.launch(4) });
        let stopped = timer.stop();
        fake.state().reached_at_poll = u64::MAX;
        assert_eq!(device_time(&devspan::totals(), "work"), None);
        assert_eq!(stopped.try_get_time().unwrap(), ms(4));
        assert_eq!(device_time(&devspan::totals(), "work"), devspan::ENABLED.then_some(ms(4)));
    });
    assert_eq!(fake.state().waits, 0);
}

#[test]
fn a_device_that_cannot_make_an_event_gives_no_stream() {
    for (fault, kind, words) in [
        (Some(ErrorKind::Device), ErrorKind::Device, "create_event is broken"),
        (None, ErrorKind::DeviceLost, "fake:0 panicked"),
    ] {
        let fake = Fake::default();
        fake.state().fault = Some(("create_event", fault));
        assert_refused(Stream::from_device(fake), kind, words);
    }
}

#[test]
fn a_timer_returns_the_devices_error_and_the_next_one_works() {
    for method in ["record", "wait", "elapsed"] {
        let (fake, stream) = Fake::with_stream();
        let timer = Timer::start(&stream).unwrap();
        fake.state().fault = Some((method, Some(ErrorKind::Device)));
        assert_refused(timer.stop().sync_and_get_time(), ErrorKind::Device, method);

        fake.state().fault = None;
        let timer = Timer::start(&stream).unwrap();
        fake.launch(2);
        assert_eq!(timer.stop().sync_and_get_time(), Ok(ms(2)));
    }
}

#[test]
fn a_device_that_is_lost_or_panics_is_never_called_again() {
    for method in ["record", "poll", "is_finished", "elapsed"] {
        for fault in [Some(ErrorKind::DeviceLost), None] {
            let (fake, stream) = Fake::with_stream();
            let timer = Timer::start(&stream).unwrap();
            fake.state().reached = u64::MAX;
            fake.state().fault = Some((method, fault));
            let Err(TryTimeError::Failed(error)) = timer.stop().try_get_time() else {
                panic!("{method} did not fail");
            };
            assert_eq!(error.kind(), ErrorKind::DeviceLost);

            let calls = fake.state().calls;
            assert_eq!(Timer::start(&stream).err(), Some(error));
            on(&stream, || span!("work", { devspan::take_summary() }));
            assert_eq!(fake.state().calls, calls);
        }
    }
}

#[cfg(not(feature = "profile"))]
#[test]
fn without_profile_spans_leave_the_device_alone() {
    let (fake, stream) = Fake::with_stream();
    let calls = fake.state().calls;
    on(&stream, || {
        span!("work", stream = &stream, { fake.launch(1) });
        assert!(devspan::take_summary().is_empty());
    });
    assert_eq!(fake.state().calls, calls);
}
