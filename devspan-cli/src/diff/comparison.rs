//! The result of a comparison: a verdict for each label and clock.
//!
//! These types are also what `--format json` prints. Shares and changes are fractions: 0.05 is 5%.

use devspan::__raw::text;
use serde::Serialize;
use serde::ser::SerializeMap;

use super::series::{Per, Statistic};
use super::shift::Design;
use super::track::{Meter, Subject};
use crate::run::periods::Unit;

/// The change that matters, where `--fail-over` does not say.
const USUAL_LIMIT: f64 = 0.05;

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
    pub design: Design,
    pub limits: Limits,
    /// The worst of the rows' blind spots.
    pub blind_spot: Option<BlindSpot>,
    pub profilers: Vec<Profiler<'a>>,
}

#[derive(Serialize)]
pub struct Profiler<'a> {
    pub name: Option<&'a str>,
    /// Elsewhere in these figures, an *iteration* is one of these.
    pub unit: Unit,
    /// The mean per iteration.
    pub base_wall_ns: Option<u64>,
    pub new_wall_ns: Option<u64>,
    /// The build that has no iteration with complete activity, if either has any activity.
    pub without_activity: Option<Lacking>,
    /// The iteration's wall time and active time. Empty for windows, and where labels are hidden.
    pub whole: Vec<Change<'a>>,
    pub changes: Vec<Change<'a>>,
    pub new_labels: Vec<Unmatched<'a>>,
    pub vanished_labels: Vec<Unmatched<'a>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Lacking {
    Base,
    New,
    Both,
}

/// A label that only one build has, with its mean per iteration on the clock that has the most.
#[derive(Serialize)]
pub struct Unmatched<'a> {
    #[serde(flatten)]
    pub subject: Subject<'a>,
    pub clock: Option<Meter>,
    pub time_ns: Option<u64>,
}

#[derive(Serialize)]
pub struct Change<'a> {
    #[serde(flatten)]
    pub subject: Subject<'a>,
    pub clock: Meter,
    pub estimate: Option<Estimate>,
    pub calls: Option<Counts>,
    /// The items, bytes or flops that the estimate is per.
    pub work: Option<Counts>,
    /// Only with active time.
    pub launches: Option<Counts>,
    /// Too small a part of the time to fail the comparison.
    pub is_minor: bool,
    pub verdict: Verdict,
    /// What decided the verdict, where the row's time alone did not.
    pub reason: Option<Reason>,
    pub blind_spot: Option<BlindSpot>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Estimate {
    pub statistic: Statistic,
    /// Per iteration.
    pub base_ns: u64,
    pub new_ns: u64,
    pub per: Per,
    pub base_ns_each: f64,
    pub new_ns_each: f64,
    /// The factor that a change in the declared work explains.
    pub expected: f64,
    /// From `base_ns_each` to `new_ns_each`, beyond what is `expected`. 0.2 is 20% slower.
    pub change: f64,
    /// Of `change`. Absent if there are too few iterations.
    pub interval: Option<[f64; 2]>,
}

/// The mean per iteration.
#[derive(Clone, Copy, Serialize)]
pub struct Counts {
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
    /// It looks slower, but the interval includes 0.
    Inconclusive,
    Slower,
    Regression,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    FewerLongerCalls,
    MoreLaunches,
}

/// The noise could hide a regression of the size that was asked for.
#[derive(Clone, Copy, Serialize)]
pub struct BlindSpot {
    pub smallest_visible: f64,
    /// On each side. Absent if no practical number would do.
    pub runs_needed: Option<usize>,
}

impl Limits {
    /// The smallest slowdown that matters.
    pub fn matters(&self) -> f64 {
        self.fail_over.unwrap_or(USUAL_LIMIT)
    }
}

impl<'a> Comparison<'a> {
    pub fn rows(&self) -> impl Iterator<Item = &Change<'a>> {
        self.profilers.iter().flat_map(Profiler::rows)
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.rows().filter(|row| row.verdict == verdict).count()
    }

    /// Whether some row is sure to be slower by what matters, or all are sure not to be.
    pub fn is_clear(&self) -> bool {
        let limit = self.limits.matters();
        let major = || self.rows().filter(|row| !row.is_minor);
        let is_over = |row: &Change<'_>| row.estimate.is_some_and(|it| it.change > limit);
        let may_be_over = |row: &Change<'_>| {
            row.estimate.and_then(|it| it.interval).is_some_and(|[_, high]| high > limit)
        };
        major().any(|row| row.verdict >= Verdict::Slower && is_over(row))
            || !major().any(may_be_over)
    }

    /// What to call the periods of all profilers in a sentence.
    pub fn periods(&self) -> &'static str {
        match Unit::ALL.map(|unit| self.profilers.iter().any(|it| it.unit == unit)) {
            [true, true] => "iterations or windows",
            [false, true] => "windows",
            [_, false] => "iterations",
        }
    }
}

impl<'a> Profiler<'a> {
    pub fn rows(&self) -> impl Iterator<Item = &Change<'a>> {
        self.changes.iter().chain(&self.whole)
    }
}

impl Subject<'_> {
    /// As people see it.
    pub fn title(&self) -> String {
        match self {
            Self::Whole => "(iteration)".into(),
            Self::Keys(label) => format!("{}[*]", text::label(label)),
            Self::One(name) => text::name(name),
        }
    }
}

impl Serialize for Subject<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let (label, key) = match *self {
            Self::Whole => return map.end(),
            Self::Keys(label) => (label, Some("*")),
            Self::One(name) => (&*name.label, name.key.as_deref()),
        };
        map.serialize_entry("label", label)?;
        map.serialize_entry("key", &key)?;
        map.serialize_entry("is_sum_of_keys", &matches!(self, Self::Keys(_)))?;
        map.end()
    }
}
