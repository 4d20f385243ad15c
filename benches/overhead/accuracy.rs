//! How far devspan's totals are from the monotonic clock's, as shares of those.

use std::hint::black_box;
use std::time::Duration;

use devspan::{Profiler, span};

use crate::timing::{median, nanos_per};

pub fn of_the_clock() -> f64 {
    error_of(|| {
        span!("sleep");
        nanos_per(1, || std::thread::sleep(Duration::from_millis(500)))
    })
}

/// The median and the worst error of 21 estimates, each of 100,000 calls. Calls take 0.5 µs and
/// 1.5 µs in turns, with a period of 64, which a fixed stride would get wrong by half.
pub fn of_sampling() -> [f64; 2] {
    let steps_per_nano = 1.0 / nanos_per(10_000_000, || work(10_000_000));
    let lengths = [500.0, 1_500.0].map(|nanos| (nanos * steps_per_nano) as u64);
    let calls = || {
        for call in 0..100_000 {
            span!("call", every = 64, { work(lengths[call / 32 % 2]) });
        }
    };
    let errors: Vec<f64> = (0..21).map(|_| error_of(|| nanos_per(1, calls))).collect();
    let worst = errors.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs()));
    [median(errors), worst.unwrap()]
}

/// `spans` has spans of one label, and returns their nanoseconds on the monotonic clock.
fn error_of(spans: impl Fn() -> f64) -> f64 {
    let _entered = Profiler::new("accuracy").enter();
    // Without time to spare, an estimate that is too high would be cut to the wall time.
    std::thread::sleep(Duration::from_millis(100));
    let monotonic = spans();
    devspan::take_summary().rows()[0].host().unwrap().total().as_nanos() as f64 / monotonic - 1.0
}

/// Each step waits for the one before.
fn work(steps: u64) {
    black_box((0..steps).fold(black_box(3u64), |value, _| value.wrapping_mul(value) ^ 1));
}
