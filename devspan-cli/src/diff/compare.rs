//! What became of each label between two builds.

use std::collections::{BTreeMap, BTreeSet};

use devspan::__raw::{self as raw, Name};
use serde::Serialize;

use super::estimate::{Caution, Estimate, Sample, Statistic, estimate};
use crate::run::clock::Clock;
use crate::run::{Profile, Run};

/// The chance that any interval of a comparison misses the truth.
const RISK: f64 = 0.05;

/// All three are shares: 0.05 is 5%.
#[derive(Clone, Copy, Serialize)]
pub struct Limits {
    pub fail_over: Option<f64>,
    pub drift: f64,
    pub min_share: f64,
}

#[derive(Serialize)]
pub struct Comparison<'a> {
    pub base_runs: usize,
    pub new_runs: usize,
    pub limits: Limits,
    pub profilers: Vec<Profiler<'a>>,
}

#[derive(Serialize)]
pub struct Profiler<'a> {
    pub name: Option<&'a str>,
    pub wall: Option<Estimate>,
    pub changes: Vec<Change<'a>>,
    pub new_labels: Vec<Label<'a>>,
    pub vanished_labels: Vec<Label<'a>>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Label<'a> {
    label: &'a str,
    key: Option<&'a str>,
    #[serde(skip)]
    pub name: &'a Name,
}

#[derive(Serialize)]
pub struct Change<'a> {
    #[serde(flatten)]
    pub label: Label<'a>,
    pub clock: Clock,
    #[serde(flatten)]
    pub estimate: Option<Estimate>,
    /// Too small a part of the time to fail the comparison.
    pub is_minor: bool,
    pub verdict: Verdict,
}

/// From the least to the most pressing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// There is no interval.
    Unknown,
    WithinNoise,
    Faster,
    Slower,
    Regression,
}

/// One profiler's share of each run of a build.
type Side<'a> = Vec<&'a Profile>;

pub fn compare<'a>(base: &'a [Run], new: &'a [Run], limits: Limits) -> Comparison<'a> {
    let mut sides = BTreeMap::<Option<&str>, [Side<'a>; 2]>::new();
    for (side, runs) in [base, new].into_iter().enumerate() {
        for profile in runs.iter().flat_map(|run| &run.profiles) {
            sides.entry(profile.summary.profiler()).or_default()[side].push(profile);
        }
    }
    let mut profilers: Vec<_> =
        sides.iter().map(|(name, sides)| list(*name, sides, limits)).collect();

    // Bonferroni: each label that can fail is tested with two statistics, and they share the risk.
    let tested = profilers.iter().flat_map(|it| &it.changes).filter(|it| !it.is_minor).count();
    let caution = Caution { risk: RISK / (2 * tested.max(1)) as f64, drift: limits.drift };
    for (profiler, sides) in profilers.iter_mut().zip(sides.values()) {
        let [base, new] = sides.each_ref().map(|side| {
            let histories = side.iter().map(|profile| &profile.history);
            histories.map(|history| Sample { history, series: &history.wall }).collect::<Vec<_>>()
        });
        profiler.wall = estimate(Statistic::Mean, &base, &new, caution);
        profiler.changes.iter_mut().for_each(|change| change.judge(sides, caution, limits));
    }
    Comparison { base_runs: base.len(), new_runs: new.len(), limits, profilers }
}

/// The labels of one profiler, largest first, with no verdicts yet.
fn list<'a>(name: Option<&'a str>, sides: &[Side<'a>; 2], limits: Limits) -> Profiler<'a> {
    let [before, after] = sides.each_ref().map(|side| {
        let rows = side.iter().flat_map(|profile| profile.summary.rows());
        rows.map(|row| raw::parts_of_row(row).0).collect::<BTreeSet<&Name>>()
    });
    let label = |name: &&'a Name| Label { label: &name.label, key: name.key.as_deref(), name };

    let mut sized = Vec::new();
    for label in before.intersection(&after).map(label) {
        for clock in Clock::BOTH {
            let all = sides.iter().flat_map(|side| samples(side, label.name, clock));
            sized.extend(all.map(mean_time).reduce(f64::max).map(|size| (size, label, clock)));
        }
    }
    sized.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = sized.first().map_or(0.0, |largest| largest.0 * limits.min_share);
    let changes = sized.into_iter().map(|(size, label, clock)| Change {
        label,
        clock,
        estimate: None,
        is_minor: size < least,
        verdict: Verdict::Unknown,
    });
    Profiler {
        name,
        wall: None,
        changes: changes.collect(),
        new_labels: after.difference(&before).map(label).collect(),
        vanished_labels: before.difference(&after).map(label).collect(),
    }
}

/// From the runs in which the label has a time.
fn samples<'a>(side: &Side<'a>, name: &Name, clock: Clock) -> Vec<Sample<'a>> {
    let sample = |Profile { history, .. }: &'a Profile| {
        let series = &history.labels.get(name)?[clock];
        series.has_times().then_some(Sample { history, series })
    };
    side.iter().copied().filter_map(sample).collect()
}

fn mean_time(Sample { history, series }: Sample<'_>) -> f64 {
    let (iterations, sum) = history
        .aligned(series)
        .fold((0, 0.0), |(count, sum), (iterations, bin)| (count + iterations, sum + bin.sum));
    sum / iterations as f64
}

impl Change<'_> {
    /// Goes by the floor, unless the mean has something more pressing to say.
    fn judge(&mut self, sides: &[Side<'_>; 2], caution: Caution, limits: Limits) {
        let [base, new] = sides.each_ref().map(|side| samples(side, self.label.name, self.clock));
        let threshold = limits.fail_over.filter(|_| !self.is_minor).unwrap_or(f64::INFINITY);
        for statistic in [Statistic::Floor, Statistic::Mean] {
            let Some(estimate) = estimate(statistic, &base, &new, caution) else { continue };
            let verdict = match estimate.interval {
                None => Verdict::Unknown,
                Some([low, _]) if low > 0.0 && estimate.change > threshold => Verdict::Regression,
                Some([low, _]) if low > 0.0 => Verdict::Slower,
                Some([_, high]) if high < 0.0 => Verdict::Faster,
                Some(_) => Verdict::WithinNoise,
            };
            if self.estimate.is_none() || verdict > self.verdict {
                (self.estimate, self.verdict) = (Some(estimate), verdict);
            }
        }
    }
}

impl Comparison<'_> {
    pub fn changes(&self) -> impl Iterator<Item = &Change<'_>> {
        self.profilers.iter().flat_map(|profiler| &profiler.changes)
    }

    pub fn regressions(&self) -> impl Iterator<Item = &Change<'_>> {
        self.changes().filter(|change| change.verdict == Verdict::Regression)
    }
}
