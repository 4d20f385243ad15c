//! What the tests of all devices share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use devspan::device::HostClocked;
use devspan::{Error, ErrorKind, Profiler, Stream, Summary};

/// Runs `body` on `stream`, with a profiler whose host clock moves 10 µs at each reading.
pub fn on<T>(stream: &Stream, body: impl FnOnce() -> T) -> T {
    static NOW: AtomicU64 = AtomicU64::new(0);
    let profiler = Profiler::with_clock("test", || NOW.fetch_add(10_000, SeqCst));
    let (_entered, _current) = (profiler.enter(), stream.make_current());
    body()
}

pub fn device_time(summary: &Summary, label: &str) -> Option<Duration> {
    Some(summary.get(label)?.device()?.total())
}

/// A device that can only synchronise, and how often it has.
pub fn fallback() -> (Stream, Arc<AtomicU64>) {
    let count = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&count);
    let device = HostClocked::new("npu:0", move || {
        counter.fetch_add(1, SeqCst);
        Ok(())
    });
    (Stream::from_device(device).unwrap(), count)
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = result.err().expect("it was accepted");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}
