//! The host's clock: the CPU's counter where that can be trusted, and the monotonic clock elsewhere.
//!
//! A *tick* is a reading of it. The *floor* is the time of two readings, and no span can cost less.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::time::{Instant, SystemTime};

/// A source of ticks, and their length.
#[derive(Clone, Copy)]
pub struct Clock {
    /// Absent for the CPU's counter.
    source: Option<fn() -> u64>,
    /// Nanoseconds per tick, times 2³². It never changes, so a total reads the same every time.
    scale: u64,
    /// Fewer ticks than this fit a `u64` when scaled. It is 0 unless they are the counter's.
    short_ticks: u64,
    /// In nanoseconds. It is 0 for a clock of the program's.
    pub floor: u64,
}

impl Clock {
    /// The first call takes about a third of a millisecond.
    pub fn system() -> Self {
        static SYSTEM: OnceLock<Clock> = OnceLock::new();
        *SYSTEM.get_or_init(Self::choose)
    }

    fn choose() -> Self {
        let scale = counter::is_steady().then(|| calibrate(counter::read, monotonic)).flatten();
        let clock = scale.map_or(Self::of_nanos(monotonic), Self::of_counter);
        Self { floor: clock.two_reads(), ..clock }
    }

    pub fn of_nanos(now: fn() -> u64) -> Self {
        Self { source: Some(now), scale: 1 << 32, short_ticks: 0, floor: 0 }
    }

    fn of_counter(scale: u64) -> Self {
        Self { source: None, scale, short_ticks: u64::MAX / scale.max(1), floor: 0 }
    }

    /// The same clock, for which a time of `nanos` is no longer short.
    pub fn short_until(self, nanos: u64) -> Self {
        Self { short_ticks: self.short_ticks.min((nanos << 32) / self.scale.max(1)), ..self }
    }

    pub fn is_counter(&self) -> bool {
        self.source.is_none()
    }

    /// `now`, for a clock that `is_counter`.
    #[inline(always)]
    pub fn counter(&self) -> u64 {
        counter::read()
    }

    /// `between`, in the fewest instructions. It declines a time of over 4 s, a step back, and any
    /// clock but the counter.
    #[inline(always)]
    pub fn short_time_between(&self, start: u64, end: u64) -> Option<u64> {
        let ticks = end.wrapping_sub(start);
        if ticks >= self.short_ticks {
            return declined();
        }
        Some(ticks.wrapping_mul(self.scale) >> 32)
    }

    #[inline(always)]
    pub fn now(&self) -> u64 {
        match self.source {
            None => counter::read(),
            Some(now) => now(),
        }
    }

    /// The nanoseconds between two readings, or 0 if the clock stepped back.
    #[inline(always)]
    pub fn between(&self, start: u64, end: u64) -> u64 {
        ((u128::from(end.saturating_sub(start)) * u128::from(self.scale)) >> 32) as u64
    }

    /// Whether `end` is less than `nanos` after `start`, and not before it.
    #[inline(always)]
    pub fn is_within(&self, nanos: u64, start: u64, end: u64) -> bool {
        end >= start && self.between(start, end) < nanos
    }

    /// Like `between`, for a time so long that the counter may have restarted in it. Only what has
    /// passed since then is known.
    pub fn wall(&self, start: u64, end: u64) -> u64 {
        self.between(if end < start / 2 { 0 } else { start }, end)
    }

    pub fn since(&self, start: u64) -> u64 {
        self.between(start, self.now())
    }

    /// In nanoseconds.
    pub fn tick_length(&self) -> f64 {
        self.scale as f64 / (1u64 << 32) as f64
    }

    fn two_reads(&self) -> u64 {
        let round = |_| {
            let start = self.now();
            (0..63).for_each(|_| _ = std::hint::black_box(self.now()));
            self.since(start) / 32
        };
        (0..4).map(round).min().unwrap_or(0)
    }
}

/// Keeps the common case in a straight line.
#[cold]
fn declined<T>() -> Option<T> {
    None
}

/// The time of day, in nanoseconds since 1970.
pub fn unix_nanos() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
}

/// For how many nanoseconds this thread has run. Windows counts that only in steps of 16 ms.
pub fn thread_cpu_nanos() -> Option<u64> {
    #[cfg(unix)]
    {
        // SAFETY: it is plain data, and valid for writing.
        let (status, time) = unsafe {
            let mut time: libc::timespec = std::mem::zeroed();
            (libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time), time)
        };
        (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }
    #[cfg(not(unix))]
    None
}

fn monotonic() -> u64 {
    static START: OnceLock<Instant> = OnceLock::new();
    START.get_or_init(Instant::now).elapsed().as_nanos() as u64
}

/// Measures the scale of `ticks` to 0.03%, or gives up after 1.5 ms.
fn calibrate(ticks: impl Fn() -> u64, nanos: impl Fn() -> u64) -> Option<u64> {
    // A reading of `nanos` between two of `ticks`. The tightest of several rules out interrupts.
    let both = || {
        let bracket = |_| {
            let (before, time, after) = (ticks(), nanos(), ticks());
            (after.wrapping_sub(before), before, time)
        };
        (0..5).map(bracket).min()
    };
    let (first_doubt, first_tick, first_time) = both()?;
    loop {
        let (doubt, tick, time) = both()?;
        let (ticks, nanos) = (tick.checked_sub(first_tick)?, time - first_time);
        let doubt = first_doubt.max(doubt).saturating_add(1);
        if nanos >= 250_000 && ticks / 3_333 >= doubt {
            return u64::try_from((u128::from(nanos) << 32) / u128::from(ticks)).ok();
        }
        if nanos >= 1_500_000 {
            return None;
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    #[inline(always)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 CPU has the instruction.
        unsafe { _rdtsc() }
    }

    /// Whether the counter ticks at one rate, on all cores alike. Linux watches for that, and
    /// stops offering a counter that fails.
    pub fn is_steady() -> bool {
        let lists_it = |file: &str| {
            let path = format!("/sys/devices/system/clocksource/clocksource0/{file}_clocksource");
            let names = std::fs::read_to_string(path);
            names.map(|names| names.split_whitespace().any(|name| name == "tsc"))
        };
        lists_it("current").unwrap_or(false)
            || (lists_it("available").unwrap_or(true) && is_invariant())
    }

    #[allow(unused_unsafe)] // Newer compilers know that it is safe.
    fn is_invariant() -> bool {
        const POWER_MANAGEMENT: u32 = 0x8000_0007;
        // SAFETY: every x86-64 CPU has the instruction.
        let leaf = |number| unsafe { __cpuid(number) };
        leaf(0x8000_0000).eax >= POWER_MANAGEMENT && leaf(POWER_MANAGEMENT).edx & 1 << 8 != 0
    }
}

#[cfg(target_arch = "aarch64")]
mod counter {
    #[inline(always)]
    pub fn read() -> u64 {
        let ticks;
        // SAFETY: operating systems let programs read the virtual counter, and it has no effects.
        unsafe {
            std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags))
        };
        ticks
    }

    /// The architecture demands it.
    pub fn is_steady() -> bool {
        true
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod counter {
    pub fn read() -> u64 {
        0
    }

    pub fn is_steady() -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Calibrates a counter on a machine where each reading takes `step(number)` nanoseconds.
    fn calibrated(ticks_at: impl Fn(u64) -> u64, step: impl Fn(u64) -> u64) -> (Option<u64>, u64) {
        let (time, readings) = (Cell::new(0), Cell::new(0));
        let nanos = || time.replace(time.get() + step(readings.replace(readings.get() + 1)));
        (calibrate(|| ticks_at(nanos()), nanos), time.get())
    }

    #[test]
    fn calibration_is_exact_and_short_despite_interrupts() {
        for megahertz in [24, 1_000, 2_445, 5_200] {
            let step = |reading| if reading % 7 == 1 { 9_000 } else { 20 };
            let (scale, took) = calibrated(|nanos| nanos * megahertz / 1_000, step);
            let clock = Clock::of_counter(scale.unwrap());
            let second = clock.between(0, megahertz * 1_000_000);
            assert!(second.abs_diff(1_000_000_000) < 300_000, "{megahertz} MHz: {second}");
            assert!(took < 1_000_000);
        }
    }

    #[test]
    fn the_short_way_is_exact_or_declines() {
        let clock = Clock::of_counter(1 << 31);
        assert_eq!(clock.short_time_between(10, 8_000_000_010), Some(4_000_000_000));
        assert_eq!(clock.short_time_between(10, 9_000_000_010), None);
        assert_eq!(clock.short_time_between(10, 9), None);
    }

    #[test]
    #[cfg(target_arch = "aarch64")]
    fn the_arm_counter_is_chosen_and_keeps_time() {
        // An emulator's counter is coarse, and some calibrations refuse it.
        let clock = (0..1_000).map(|_| Clock::choose()).find(Clock::is_counter).unwrap();
        let (outer, start, inner) = (Instant::now(), clock.now(), Instant::now());
        std::thread::sleep(std::time::Duration::from_millis(20));
        let (least, measured, most) = (inner.elapsed(), clock.since(start), outer.elapsed());
        let accepted = least.as_nanos() * 99 / 100..most.as_nanos() * 101 / 100;
        assert!(accepted.contains(&measured.into()), "{measured} ns is outside {accepted:?}");
    }

    #[test]
    fn a_counter_that_stands_still_runs_backwards_or_is_slow_to_read_is_refused_in_time() {
        for (scale, took) in [
            calibrated(|_| 5, |_| 20),
            calibrated(|nanos| u64::MAX - nanos, |_| 20),
            calibrated(|nanos| nanos, |_| 2_000),
        ] {
            assert_eq!(scale, None);
            assert!(took < 1_600_000);
        }
    }
}
