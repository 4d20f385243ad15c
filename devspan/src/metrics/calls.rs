//! Exports the lengths of single calls. A row has them as a histogram, but the `metrics` facade
//! takes only values. So the middle of each bucket is recorded once for each call in it.

use std::ops::Range;
use std::time::Duration;

use crate::summary::{Stats, middle_of};

/// Exporters take `record_many` one value at a time, and Prometheus's keeps each until its next
/// upkeep. So a row gives them only this many for each second of its summary, within the two
/// limits.
const VALUES_PER_SECOND: u128 = 200_000;
const FEWEST_VALUES: u128 = 1_000;
const MOST_VALUES: u128 = 2_000_000;

/// Where buckets begin in each octave, in 32nds of its start. From 40 on, two of devspan's
/// buckets together are at most 5% wide, and make one.
const EDGES: [u8; 20] =
    [32, 33, 34, 35, 36, 37, 38, 39, 40, 42, 44, 46, 48, 50, 52, 54, 56, 58, 60, 62];

/// Bounds in seconds for the buckets of `devspan_call_seconds` and `devspan_call_device_seconds`.
///
/// No bucket is over 5% wide, so a quantile in `range` is within 5% of the true one. The bounds are
/// edges of devspan's own buckets, the same for every range, and there are about 66 for a factor of
/// ten. The first is the last edge that does not exceed `range.start`, but at least 32 ns.
///
/// ```
/// use std::time::Duration;
///
/// let bounds = devspan::metrics::call_buckets(Duration::from_millis(1)..Duration::from_secs(1));
/// assert!(bounds[0] <= 0.001 && bounds[bounds.len() - 1] >= 1.0);
/// ```
pub fn call_buckets(range: Range<Duration>) -> Vec<f64> {
    // They reach past the longest `Duration`.
    let edges = (0..96).flat_map(|octave| EDGES.map(|edge| u128::from(edge) << octave));
    let edges: Vec<_> = edges.collect();
    let first = edges.partition_point(|&edge| edge <= range.start.as_nanos()).saturating_sub(1);
    let last = edges.partition_point(|&edge| edge < range.end.as_nanos()).max(first);
    edges[first..=last].iter().map(|&nanos| nanos as f64 / 1e9).collect()
}

/// Each length, and how often to record it. The timed calls in `stats` stand for this many `calls`.
pub fn lengths(Stats(raw): &Stats, calls: u64, wall: Duration) -> Vec<(Duration, usize)> {
    let room = wall.as_nanos() * VALUES_PER_SECOND / 1_000_000_000;
    let values = u128::from(calls).min(room.clamp(FEWEST_VALUES, MOST_VALUES));
    let (timed, mut seen, mut given) = (u128::from(raw.count), 0, 0);
    let lengths = raw.histogram.buckets().into_iter().filter_map(|(bucket, count)| {
        // Rounding the running sum moves no quantile by more than half a value. Rounding each
        // count would lose a long thin tail.
        seen += u128::from(count);
        let due = ((seen * values + timed / 2) / timed).min(values);
        let more = due - std::mem::replace(&mut given, due);
        let length = Duration::from_nanos(middle_of(bucket).clamp(raw.min, raw.max));
        (more > 0).then_some((length, more as usize))
    });
    lengths.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::{Sample, bucket_of};

    fn stats(lengths: impl Iterator<Item = u64>) -> Stats {
        let mut stats = None;
        for length in lengths {
            Stats::add(&mut stats, Sample::whole(length));
        }
        stats.unwrap()
    }

    fn count(lengths: &[(Duration, usize)], from: Duration) -> usize {
        lengths.iter().filter(|(length, _)| *length >= from).map(|(_, times)| times).sum()
    }

    #[test]
    fn bounds_cover_their_range_in_narrow_steps_along_devspans_edges() {
        let bounds = call_buckets(Duration::from_nanos(100)..Duration::from_secs(100));
        let nanos: Vec<_> = bounds.iter().map(|bound| (bound * 1e9).round() as u64).collect();
        assert_eq!(nanos[..2], [100, 104]);
        assert!(matches!(bounds[..], [.., below, last] if below < 100.0 && last >= 100.0));
        for pair in nanos.windows(2) {
            assert!(pair[0] < pair[1] && (pair[1] - pair[0]) * 20 <= pair[0], "{pair:?}");
            assert_ne!(bucket_of(pair[0] - 1), bucket_of(pair[0]));
        }
        let narrower = call_buckets(Duration::from_millis(3)..Duration::from_millis(70));
        assert!(bounds.windows(narrower.len()).any(|some| some == narrower));
    }

    #[test]
    fn any_range_has_a_bound() {
        assert_eq!(call_buckets(Duration::ZERO..Duration::ZERO), [32e-9]);
        assert_eq!(call_buckets(Duration::MAX..Duration::ZERO).len(), 1);
        let all = call_buckets(Duration::ZERO..Duration::MAX);
        assert!(all[all.len() - 1] >= Duration::MAX.as_secs_f64());
    }

    #[test]
    fn too_many_calls_are_thinned_evenly_and_keep_a_thin_tail() {
        // 2% are in the tail, where no bucket has a thousandth of the calls.
        let tail = (0..2_000).map(|at| (1e6 * 1.005f64.powi(at)) as u64);
        let stats = stats(std::iter::repeat_n(500, 98_000).chain(tail));
        for (calls, millis, values) in [
            (100_000, 0, 1_000),
            (100_000, 100, 20_000),
            (100_000, 500, 100_000),
            (100_000, 9_000, 100_000),
            (u64::MAX, u64::MAX, 2_000_000),
        ] {
            let lengths = lengths(&stats, calls, Duration::from_millis(millis));
            assert_eq!(count(&lengths, Duration::ZERO), values);
            assert_eq!(count(&lengths, Duration::from_millis(1)), values / 50);
        }
    }
}
