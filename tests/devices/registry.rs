//! Devices by name.

use std::time::Instant;

use devspan::device::{self, HostClocked};
use devspan::{Error, ErrorKind, Stream, Timer, span};
use rig::ms;

use crate::support::*;

#[test]
fn a_registered_name_opens_with_its_number() {
    device::register("numbered", |index| match index {
        0..4 => Stream::from_device(HostClocked::immediate(&format!("unit {index}"))),
        _ => Err(Error::new(ErrorKind::NoAccelerator, "there are four units")),
    })
    .unwrap();
    for (name, opened) in
        [("numbered", "unit 0"), ("numbered:0", "unit 0"), ("numbered:3", "unit 3")]
    {
        assert_eq!(Stream::open(name).unwrap().name(), opened);
    }
    assert_refused(Stream::open("numbered:4"), ErrorKind::NoAccelerator, "there are four units");
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    rig::isolated(|| {
        device::register("atom", |_| Stream::open("cpu")).unwrap();
        for name in ["tpu", "tpu:0", "CUDA", " cpu", "", ":0", "a\nb"] {
            let message = format!("cannot open {name:?}: the known devices are atom, cpu, cuda");
            assert_refused(Stream::open(name), ErrorKind::InvalidInput, &message);
        }
    });
}

#[test]
fn only_a_number_follows_the_colon() {
    for name in ["cpu:", "cpu:x", "cpu:-1", "cpu:0:0", "cpu: 0", "cpu:99999999999999999999999"] {
        assert_refused(Stream::open(name), ErrorKind::InvalidInput, "as in cpu:0");
    }
}

#[test]
fn bad_and_taken_names_are_refused() {
    let register =
        |name| device::register(name, |_| Stream::open("cpu").map(|s| s.named("second")));
    device::register("taken", |_| Stream::open("cpu")).unwrap();
    for (name, why) in
        [("", "not empty"), ("a:0", "no colon"), ("cuda", "taken"), ("taken", "taken")]
    {
        assert_refused(register(name), ErrorKind::InvalidInput, why);
    }
    assert_eq!(Stream::open("taken").unwrap().name(), "cpu");
}

#[test]
fn an_opener_may_use_the_registry_or_panic() {
    device::register("lazy", |_| {
        device::register("inner", |_| panic!("the opener's own fault"))?;
        Stream::open("cpu")
    })
    .unwrap();
    Stream::open("lazy").unwrap();
    assert!(std::panic::catch_unwind(|| Stream::open("inner").is_ok()).is_err());
    Stream::open("cpu").unwrap();
}

#[test]
fn cpu_times_the_host_and_needs_no_permission_for_spans() {
    let stream = Stream::open("cpu:0").unwrap();
    assert!(!stream.synchronises());
    let (began, timer) = (Instant::now(), Timer::start(&stream).unwrap());
    let summary = on(&stream, || {
        span!("sleep", { std::thread::sleep(ms(2)) });
        devspan::take_summary()
    });
    let time = timer.stop().try_get_time().unwrap();
    assert!((ms(2)..=began.elapsed()).contains(&time), "{time:?}");
    let in_range = device_time(&summary, "sleep").map(|span| (ms(2)..=time).contains(&span));
    assert_eq!(in_range, devspan::ENABLED.then_some(true));
    assert_refused(Stream::open("cpu:1"), ErrorKind::NoAccelerator, "only cpu:0");
}
