//! Devices that can only synchronise.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use devspan::device::HostClocked;
use devspan::{Error, ErrorKind, Stream, Timer, span};
use rig::ms;

use crate::support::*;

#[test]
fn the_fallback_timer_synchronises_at_both_ends_and_says_so() {
    let (stream, count) = fallback();
    assert!(stream.synchronises());
    let timer = Timer::start(&stream).unwrap();
    assert_eq!(count.load(SeqCst), 1);
    let stopped = timer.stop();
    assert!(stopped.synchronises());
    stopped.try_get_time().unwrap();
    assert_eq!(count.load(SeqCst), 2);
}

#[test]
fn the_fallback_timer_counts_the_wait_at_its_end_and_not_the_one_at_its_start() {
    let device = HostClocked::new("npu:0", || {
        std::thread::sleep(ms(5));
        Ok(())
    });
    let stream = Stream::from_device(device).unwrap();
    let began = Instant::now();
    let time = Timer::start(&stream).unwrap().stop().sync_and_get_time().unwrap();
    assert!((ms(5)..=began.elapsed() - ms(5)).contains(&time), "{time:?}");
}

#[test]
fn the_fallback_timer_returns_the_error_of_its_wait() {
    let device = HostClocked::new("npu:0", || Err(Error::new(ErrorKind::Device, "npu: timeout")));
    let stream = Stream::from_device(device).unwrap();
    assert_refused(Timer::start(&stream), ErrorKind::Device, "npu: timeout");
}

#[test]
fn spans_skip_the_fallback_unless_asked() {
    let (stream, count) = fallback();
    // Asking makes another stream, and leaves this one as it was.
    let _waiting = stream.with_waiting_spans();
    let summary = on(&stream, || {
        span!("work", {});
        devspan::take_summary()
    });
    assert_eq!(count.load(SeqCst), 0);
    if devspan::ENABLED {
        let row = summary.get("work").unwrap();
        assert_eq!((row.device(), row.untimed().skipped(), row.synchronised()), (None, 1, 0));
        assert!(summary.line("").contains("(gpu=skipped)"), "{summary}");
    }
}
