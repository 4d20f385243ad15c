//! What the page plots: which labels, and the time of each over the iterations or windows.

use std::collections::BTreeSet;

use devspan::__raw::{self as raw, Name};
use serde::Serialize;

use super::order::{sort_by_self_time, sort_by_total};
use crate::run::Profile;
use crate::run::clock::Clock;
use crate::run::extremes::Peaks;
use crate::run::history::{History, Point, Series};

/// Plots take up to 60 kB for each label.
const MOST_PLOTTED_LABELS: usize = 150;

#[derive(Serialize)]
pub struct Timeline {
    /// How many iterations each point is the mean of.
    stride: u64,
    /// An iteration number, and the nanoseconds if they are known.
    points: Vec<(u64, Option<u64>)>,
    outliers: Vec<Point>,
}

/// The labels with the largest totals, and those with the largest self times.
pub fn plotted(profile: &Profile, clock: Clock) -> BTreeSet<&Name> {
    let [mut by_total, mut by_self] = [(); 2].map(|()| Vec::from_iter(profile.summary.rows()));
    sort_by_total(&mut by_total, clock);
    sort_by_self_time(&mut by_self, clock, profile);
    let largest = [by_total, by_self].map(|rows| rows.into_iter().take(MOST_PLOTTED_LABELS));
    largest.into_iter().flatten().map(|row| raw::parts_of_row(row).0).collect()
}

impl Timeline {
    pub fn new(history: &History, series: &Series, peaks: &Peaks, clock: Clock) -> Option<Self> {
        let points = history.aligned(series, clock).map(|(iterations, bin)| {
            (bin.start, (iterations > 0).then(|| (bin.sum / iterations as f64).round() as u64))
        });
        let stride = history.stride();
        series.has_times().then(|| Self {
            stride,
            points: points.collect(),
            outliers: outliers(series, peaks),
        })
    }
}

/// The slowest iterations that are past Tukey's outer fence, and a quarter over the upper quartile.
fn outliers(series: &Series, peaks: &Peaks) -> Vec<Point> {
    let bins = series.0.iter().filter(|bin| bin.known > 0);
    let mut samples: Vec<u64> = bins.map(|bin| bin.sample).collect();
    samples.sort_unstable();
    let [low, high] = [1, 3].map(|quarter| samples[(samples.len() - 1) * quarter / 4] as f64);
    let fence = (high + 3.0 * (high - low)).max(1.25 * high);

    let is_outlier = |peak: &Point| samples.len() >= 5 && peak.nanos as f64 > fence;
    peaks.0.iter().copied().filter(is_outlier).collect()
}
