//! Keeps spans off CUDA's legacy stream while other streams are being captured into graphs.
//!
//! An event that is recorded on the legacy stream destroys the capture of any blocking stream.
//! Asking first is not enough, since another thread can begin a capture between the answer and the
//! record. But programs capture several graphs in a row, so spans *pause* for a second after each
//! that is seen.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use crate::sys::stderr;

const PAUSE_MILLIS: u64 = 1_000;
const NO_PAUSE: u64 = 0;
const FOR_GOOD: u64 = u64::MAX;

#[derive(Default)]
pub struct CaptureWatch {
    paused_until: AtomicU64,
    told_of_pause: AtomicBool,
}

impl CaptureWatch {
    #[cold]
    pub fn saw_capture(&self) {
        self.paused_until.fetch_max(now_millis() + PAUSE_MILLIS, Relaxed);
    }

    /// This program's captures come without warning, so no second one is put at risk.
    #[cold]
    pub fn broke_capture(&self, stream: &str) {
        if self.paused_until.swap(FOR_GOOD, Relaxed) != FOR_GOOD {
            stderr::warn_once(format!(
                "another thread began a capture just before a record on {stream}, which has \
                 invalidated it. Spans on that stream count as captured from now on. Time another \
                 stream, or capture non-blocking ones."
            ));
        }
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        let until = self.paused_until.load(Relaxed);
        until != NO_PAUSE && !self.end_pause(until)
    }

    #[cold]
    fn end_pause(&self, until: u64) -> bool {
        now_millis() >= until
            && self.paused_until.compare_exchange(until, NO_PAUSE, Relaxed, Relaxed).is_ok()
    }

    pub fn tell_of_pause(&self, stream: &str) {
        if self.paused_until.load(Relaxed) != FOR_GOOD && !self.told_of_pause.swap(true, Relaxed) {
            stderr::warn_once(format!(
                "a record on {stream} could destroy a blocking stream's capture, so its spans count \
                 as captured until a second after the last capture. Time another stream, or capture \
                 non-blocking ones."
            ));
        }
    }
}

fn now_millis() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_millis() as u64
}
