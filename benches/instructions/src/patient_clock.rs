//! Replaces the C library's clocks, in this program, by one that stops after a millisecond.
//!
//! Valgrind makes devspan's calibration of the counter so slow that it would give up after its
//! 1.5 ms, and spans would never take the fast path. On this clock that moment never comes. Spans
//! also come out a few nanoseconds long, so histograms take much the same work in every run.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const NANOS_PER_READING: u64 = 1_000;
const STOPS_AT_NANOS: u64 = 1_000_000;

static READINGS: AtomicU64 = AtomicU64::new(0);

pub fn readings() -> u64 {
    READINGS.load(Relaxed)
}

// SAFETY: it has the signature of the function that it replaces.
#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(_: libc::clockid_t, time: *mut libc::timespec) -> libc::c_int {
    let nanos = (READINGS.fetch_add(1, Relaxed) * NANOS_PER_READING).min(STOPS_AT_NANOS);
    // SAFETY: callers pass a place for the result.
    unsafe { time.write(libc::timespec { tv_sec: 0, tv_nsec: nanos as i64 }) };
    0
}
