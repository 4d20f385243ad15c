//! The whole reading API compiles without `profile`, and its summaries are empty.
#![cfg(not(feature = "profile"))]

use devspan::{Profiler, span};

#[test]
fn nothing_is_recorded_or_printed() {
    let output = rig::child().driver(rig::Driver::None).env("DEVSPAN", "nonsense").run(|| {
        const { assert!(!devspan::ENABLED) };
        let profiler = Profiler::new("off");
        let (_entered, _flush) = (profiler.enter(), devspan::flush_on_drop());
        devspan::set_enabled(true);
        assert_eq!(devspan::context().run(|| span!("step", { 7 })), 7);
        devspan::log_summary();
        assert!(devspan::end_iteration().is_empty());
        for summary in [devspan::take_summary(), devspan::totals(), profiler.totals()] {
            assert!(
                summary.is_empty() && summary.get("step").is_none() && summary.tree().is_empty()
            );
        }
    });
    assert!(output.is_none_or(|output| output.stderr.is_empty()));
}

#[test]
#[cfg(not(feature = "timers"))]
fn a_stream_is_inert_and_needs_no_driver() {
    // SAFETY: an inert stream never uses its handle.
    let stream = unsafe { devspan::Stream::from_cuda_raw(std::ptr::null_mut()) }.unwrap();
    let _current = stream.named("copy").make_current();
    assert_eq!(span!("step", stream = &stream, { 7 }), 7);
}
