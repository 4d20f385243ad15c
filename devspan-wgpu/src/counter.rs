//! The time between two readings of a device's counter.
//!
//! Vulkan's counter may have only 36 bits and wrap, and may start again between submissions. wgpu
//! reports neither. So a difference counts only if it agrees with the time that passed on the
//! host's clock.

use std::time::{Duration, Instant};

const FEWEST_BITS: u32 = 36;
/// The two clocks run at slightly different rates, and devices round the length of a tick.
const RATE_ERROR: f64 = 0.1;
const SLACK: Duration = Duration::from_millis(1);

/// The device read `ticks` at some moment between the other two.
#[derive(Clone, Copy)]
pub struct Reading {
    pub ticks: u64,
    pub submitted: Instant,
    pub collected: Instant,
}

/// Absent unless exactly one number of wraps agrees with the host's clock.
pub fn between(start: Reading, end: Reading, nanos_per_tick: f64) -> Option<Duration> {
    let nanos = |time: Duration| time.as_nanos() as f64;
    let shortest = nanos((end.submitted - start.collected).saturating_sub(SLACK));
    let longest = nanos(end.collected - start.submitted + SLACK);
    let possible = shortest * (1.0 - RATE_ERROR)..=longest * (1.0 + RATE_ERROR);

    // The narrowest counter that holds both. Nothing tells it from a wider one.
    let bits = (u64::BITS - (start.ticks | end.ticks).leading_zeros()).max(FEWEST_BITS);
    let ticks = end.ticks.wrapping_sub(start.ticks) & (u64::MAX >> (u64::BITS - bits));
    let time = ticks as f64 * nanos_per_tick;
    let one_wrap_more = time + f64::from(bits).exp2() * nanos_per_tick;
    let is_sure = possible.contains(&time) && one_wrap_more > longest;
    is_sure.then(|| Duration::from_nanos(time.round() as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WRAP: u64 = 1 << FEWEST_BITS;
    const MILLION: u64 = 1_000_000;

    /// Each reading is its ticks of 1 ns, and the milliseconds of its submission and its
    /// collection.
    fn millis(readings: [(u64, u64, u64); 2]) -> Option<u128> {
        let zero = Instant::now();
        let at = |millis| zero + Duration::from_millis(millis);
        let [start, end] = readings.map(|(ticks, from, to)| Reading {
            ticks,
            submitted: at(from),
            collected: at(to),
        });
        between(start, end, 1.0).map(|time| time.as_millis())
    }

    #[test]
    fn a_counter_of_any_width_may_wrap_inside_a_span() {
        for last in [WRAP - 1, (1 << 48) - 1, u64::MAX] {
            assert_eq!(millis([(last - 2 * MILLION, 0, 1), (3 * MILLION, 1, 7)]), Some(5));
        }
    }

    #[test]
    fn a_counter_that_started_again_gives_no_time() {
        assert_eq!(millis([(900 * MILLION, 0, 1), (3 * MILLION, 50, 60)]), None);
        assert_eq!(millis([(MILLION, 0, 1), (3 * MILLION, 50, 60)]), None);
    }

    #[test]
    fn a_span_that_may_have_outlasted_the_counter_gives_no_time() {
        let long_after = |first| millis([(first, 0, 70_000), (first + 5 * MILLION, 1, 70_000)]);
        assert_eq!(long_after(MILLION), None);
        assert_eq!(long_after(1 << 50), Some(5));
    }
}
