//! What became of each label between two builds.

use std::collections::{BTreeMap, BTreeSet};

use devspan::__raw::{self as raw, Name};
use serde::Serialize;

use super::batches::{Sample, Statistic, mean};
use super::kinship::Kinship;
use super::shift::{Caution, Shift};
use crate::run::clock::Clock;
use crate::run::periods::Unit;
use crate::run::{Profile, Run};

/// The chance that any interval of a comparison misses the truth.
const RISK: f64 = 0.05;
/// A label goes by the first, unless the second has something more pressing to say.
const STATISTICS: [Statistic; 2] = [Statistic::Floor, Statistic::Mean];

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
    /// What all figures are per. Elsewhere in `diff`, an *iteration* is one of these.
    pub unit: Unit,
    /// The mean per iteration.
    pub base_wall_ns: Option<u64>,
    pub new_wall_ns: Option<u64>,
    /// The side that has no iteration with complete activity, if either has any activity.
    pub without_activity: Option<&'static str>,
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
    pub estimate: Option<Estimate>,
    /// Only with active time. They explain a change, and fail nothing.
    pub launches: Option<Launches>,
    /// Too small a part of the time to fail the comparison.
    pub is_minor: bool,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Serialize)]
pub struct Estimate {
    pub statistic: Statistic,
    /// Per iteration.
    pub base_ns: u64,
    pub new_ns: u64,
    /// 0.2 is 20% slower.
    pub change: f64,
    /// Of `change`. Absent if there are too few iterations.
    pub interval: Option<[f64; 2]>,
}

/// The mean per iteration.
#[derive(Clone, Copy, Serialize)]
pub struct Launches {
    pub base: f64,
    pub new: f64,
}

/// From the least to the most pressing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// There is no interval.
    Unknown,
    WithinNoise,
    Faster,
    /// Too much slower to pass, but too unsteady to tell from the machine.
    Inconclusive,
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
    let risk = RISK / (STATISTICS.len() * tested.max(1)) as f64;
    let caution = Caution { risk, drift: limits.drift.ln_1p() };
    for (profiler, sides) in profilers.iter_mut().zip(sides.values()) {
        judge(&mut profiler.changes, sides, caution, limits.fail_over);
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

    let is_watched =
        sides.each_ref().map(|side| side.iter().any(|it| it.history.active.has_times()));
    let has_activity = sides.iter().flatten().any(|it| it.summary.activity().is_some());

    let mut sized = Vec::new();
    for label in before.intersection(&after).map(label) {
        for clock in Clock::ALL {
            let all = sides.iter().flat_map(|side| samples(side, label.name, clock));
            // Most labels launch nothing.
            let is_shown =
                |&size: &f64| clock != Clock::Active || (is_watched == [true; 2] && size > 0.0);
            let size = all.map(Sample::mean).reduce(f64::max).filter(is_shown);
            sized.extend(size.map(|size| (size, label, clock)));
        }
    }
    sized.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = sized.first().map_or(0.0, |largest| largest.0 * limits.min_share);
    let changes = sized.into_iter().map(|(size, label, clock)| Change {
        label,
        clock,
        estimate: None,
        launches: Launches::of(sides, label.name).filter(|_| clock == Clock::Active),
        is_minor: size < least,
        verdict: Verdict::Unknown,
    });
    let [base_wall_ns, new_wall_ns] = sides.each_ref().map(|side| {
        let walls: Vec<_> = side.iter().map(|it| Sample::wall(&it.history).mean()).collect();
        Some(mean(&walls)).filter(|nanos| nanos.is_finite()).map(|nanos| nanos.round() as u64)
    });
    Profiler {
        name,
        unit: sides.iter().flatten().next().map_or(Unit::Iteration, |it| it.periods.main_unit()),
        base_wall_ns,
        new_wall_ns,
        without_activity: match is_watched {
            [true, true] => None,
            [false, true] => Some("base"),
            [true, false] => Some("new"),
            [false, false] => has_activity.then_some("both"),
        },
        changes: changes.collect(),
        new_labels: after.difference(&before).map(label).collect(),
        vanished_labels: before.difference(&after).map(label).collect(),
    }
}

/// From the runs in which the label has a time.
fn samples<'a>(side: &Side<'a>, name: &Name, clock: Clock) -> Vec<Sample<'a>> {
    let sample = |Profile { history, .. }: &'a Profile| {
        let series = &history.labels.get(name)?[clock];
        series.has_times().then_some(Sample { history, series, clock })
    };
    side.iter().copied().filter_map(sample).collect()
}

fn judge(changes: &mut [Change<'_>], sides: &[Side<'_>; 2], caution: Caution, limit: Option<f64>) {
    let kinship = Kinship::of(sides.iter().flatten().map(|profile| &profile.summary));
    for statistic in STATISTICS {
        let mut shifts = Vec::new();
        // The labels that are large enough to say something about the machine.
        let mut witnesses = Vec::new();
        for change in changes.iter_mut() {
            let Change { label, clock, is_minor, .. } = *change;
            let [base, new] = sides.each_ref().map(|side| samples(side, label.name, clock));
            let Some(shift) = Shift::measure(statistic, &base, &new) else { continue };
            witnesses.extend((!is_minor).then_some((label.label, clock, shift)));
            shifts.push((change, shift));
        }

        for (change, shift) in shifts {
            let elsewhere = witnesses.iter().fold(0.0, |most, (label, clock, other)| {
                let blame = if *clock == change.clock { shift.blame_from(other) } else { 0.0 };
                if blame > most && !kinship.are_kin(label, change.label.label) {
                    blame
                } else {
                    most
                }
            });
            let estimate = Estimate::new(statistic, shift, shift.margin(caution, elsewhere));
            let is_over = !change.is_minor && limit.is_some_and(|limit| estimate.change > limit);
            let verdict = match estimate.interval {
                None => Verdict::Unknown,
                Some([low, _]) if low > 0.0 && is_over => Verdict::Regression,
                Some([low, _]) if low > 0.0 => Verdict::Slower,
                Some([_, high]) if high < 0.0 => Verdict::Faster,
                Some(_) if shift.is_suspect(caution) && !change.is_minor => Verdict::Inconclusive,
                Some(_) => Verdict::WithinNoise,
            };
            if change.estimate.is_none() || verdict > change.verdict {
                (change.estimate, change.verdict) = (Some(estimate), verdict);
            }
        }
    }
}

impl Launches {
    fn of(sides: &[Side<'_>; 2], name: &Name) -> Option<Self> {
        let [base, new] = sides.each_ref().map(|side| {
            let of_run =
                |run: Sample<'_>| run.history.launches[name] as f64 / run.iterations() as f64;
            let runs: Vec<_> = samples(side, name, Clock::Active).into_iter().map(of_run).collect();
            Some(mean(&runs)).filter(|launches| launches.is_finite())
        });
        Some(Self { base: base?, new: new? })
    }
}

impl Estimate {
    fn new(statistic: Statistic, shift: Shift, margin: Option<f64>) -> Self {
        let [base_ns, new_ns] = [shift.base, shift.new].map(|log| log.exp().round() as u64);
        let interval = margin.map(|it| [shift.size() - it, shift.size() + it].map(f64::exp_m1));
        let interval = interval.filter(|[_, high]| high.is_finite());
        Self { statistic, base_ns, new_ns, change: shift.size().exp_m1(), interval }
    }
}

impl Comparison<'_> {
    pub fn changes(&self) -> impl Iterator<Item = &Change<'_>> {
        self.profilers.iter().flat_map(|profiler| &profiler.changes)
    }

    /// For a sentence about all profilers.
    pub fn periods(&self) -> &'static str {
        match Unit::ALL.map(|unit| self.profilers.iter().any(|it| it.unit == unit)) {
            [true, true] => "iterations or windows",
            [false, true] => "windows",
            [_, false] => "iterations",
        }
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.changes().filter(|change| change.verdict == verdict).count()
    }
}
