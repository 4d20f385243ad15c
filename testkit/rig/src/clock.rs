//! The host's clock as a test sees it, virtual or real.

use crate::{driver, raw};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

struct VirtualClock {
    now: extern "C" fn() -> u64,
    advance: extern "C" fn(u64),
}

static VIRTUAL: LazyLock<Option<VirtualClock>> = LazyLock::new(|| {
    let is_virtual = std::env::var_os(driver::CLOCK).is_some_and(|clock| clock == "virtual");
    // SAFETY: the simulator exports both functions with the types of these fields.
    is_virtual.then(|| unsafe {
        VirtualClock { now: raw::symbol("simcuda_now"), advance: raw::symbol("simcuda_advance") }
    })
});

/// Whether this process is on the simulator's virtual clock.
pub fn is_virtual() -> bool {
    VIRTUAL.is_some()
}

/// The host's time in nanoseconds. This is not a driver call and costs no virtual time.
pub fn now_ns() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    match &*VIRTUAL {
        Some(clock) => (clock.now)(),
        // From one second, as the virtual clock is, so that no reading is zero.
        None => 1_000_000_000 + START.elapsed().as_nanos() as u64,
    }
}

/// The time since a reading of [`now_ns`].
pub fn since(start_ns: u64) -> Duration {
    Duration::from_nanos(now_ns() - start_ns)
}

/// Lets time pass on the host.
pub fn host_sleep(duration: Duration) {
    match &*VIRTUAL {
        Some(clock) => (clock.advance)(duration.as_nanos() as u64),
        None => std::thread::sleep(duration),
    }
}

pub const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

pub const fn us(microseconds: u64) -> Duration {
    Duration::from_micros(microseconds)
}

/// How far a measured time may be from `expected`.
pub fn tolerance(expected: Duration) -> Duration {
    if is_virtual() {
        // The cost of a dozen driver calls, and the rounding of `f32` milliseconds.
        us(30) + expected / 1_000_000
    } else {
        // A sleep can overshoot, and a thread can lose its core.
        ms(3) + expected / 20
    }
}

/// Panics unless the two are within [`tolerance`].
#[track_caller]
pub fn assert_close(actual: Duration, expected: Duration) {
    let tolerance = tolerance(expected);
    assert!(
        actual.abs_diff(expected) <= tolerance,
        "{actual:?} is not within {tolerance:?} of {expected:?}"
    );
}
