//! Parses and checks the statistics of some calls on one clock: count, sums, extremes and
//! histogram.

use anyhow::{Context, Result, ensure};
use devspan::__raw::{self as raw, BUCKETS_PER_OCTAVE, Histogram, OCTAVES, RawStats};
use serde::Deserialize;

use super::number::{Amount, widened};

#[derive(Deserialize)]
#[serde(try_from = "UncheckedStats")]
pub struct Stats(pub RawStats);

#[derive(Default, Deserialize)]
#[serde(default)]
struct UncheckedStats {
    count: u64,
    total: u64,
    sum: Option<u64>,
    #[serde(rename = "self")]
    self_time: u64,
    min: u64,
    max: u64,
    estimate: bool,
    self_estimate: bool,
    histogram: Option<Vec<(u16, u64)>>,
    wide: Option<Box<[Amount; 3]>>,
}

/// Takes `(bucket, count)` for buckets that exist, in rising order.
fn histogram(buckets: &[(u16, u64)]) -> Histogram {
    let mut few = raw::Few::default();
    let fits = |&(bucket, count): &_| (0..count).all(|_| few.push(bucket).is_some());
    if buckets.iter().all(fits) {
        return few.into();
    }
    let (first, last) = (buckets[0].0, buckets[buckets.len() - 1].0);
    let mut counts = vec![0; usize::from(last - first) + 1];
    for &(bucket, count) in buckets {
        counts[usize::from(bucket - first)] = count;
    }
    Histogram::of_counts(first, counts)
}

impl TryFrom<UncheckedStats> for Stats {
    type Error = anyhow::Error;

    fn try_from(stats: UncheckedStats) -> Result<Self> {
        let UncheckedStats { count, total, self_time, min, max, .. } = stats;
        let buckets = stats.histogram.context("statistics without a histogram")?;
        ensure!(count > 0, "statistics of no calls");
        ensure!(min <= max, "the shortest call is longer than the longest");
        ensure!(buckets.is_sorted_by(|a, b| a.0 < b.0), "a histogram's buckets are out of order");
        if let Some(&(last, _)) = buckets.last() {
            ensure!(usize::from(last) < OCTAVES * BUCKETS_PER_OCTAVE, "there is no bucket {last}");
        }
        let [total, sum, self_time] =
            widened([total, stats.sum.unwrap_or(total), self_time], stats.wide);
        Ok(Self(RawStats {
            count,
            sum,
            total,
            self_time,
            min,
            max,
            histogram: histogram(&buckets),
            is_estimate: stats.estimate,
            self_is_estimate: stats.self_estimate,
        }))
    }
}
