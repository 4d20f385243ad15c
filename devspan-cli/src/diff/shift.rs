//! A *shift* is the change of one statistic from the base to the new build, with its standard
//! error.
//!
//! Times change by factors, so all figures here are natural logarithms, or differences of them.

use distrs::StudentsT;
use serde::Serialize;

use super::series::{Batch, Cut, Per, Sample, Statistic, mean};

/// With fewer runs on both sides together, their spread says next to nothing.
pub const FEWEST_REPEATS: usize = 6;
/// The p10 of a batch with fewer periods is often a disturbed one.
const SLOTS_FOR_P10: usize = 8;
/// Keeping fewer pairs would cost more certainty than outliers do.
const FEWEST_KEPT: usize = 8;
const MOST_ADVISED_RUNS: usize = 100_000;

/// How the runs were made, which decides whether noise is measured between batches, runs or pairs.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Design {
    /// One run a side. Their batches are paired by place, which cancels a trend that both share.
    Single,
    /// Several runs a side, in no known order.
    Repeated,
    /// Each run was made right beside one of the other build, so the machine did the same to both.
    Paired,
}

/// One statistic in both builds.
#[derive(Clone, Copy)]
pub struct Shift {
    pub base: f64,
    pub new: f64,
    /// Absent if there are too few periods or runs.
    error: Option<Error>,
}

#[derive(Clone, Copy)]
struct Error {
    /// The standard error of the difference.
    size: f64,
    /// The degrees of freedom.
    freedom: usize,
    /// On each side.
    runs: usize,
}

/// Two runs that were made one right after the other.
struct Pair {
    base: f64,
    new: f64,
}

/// What decides the width of an interval, besides the noise.
#[derive(Clone, Copy)]
pub struct Caution {
    /// The chance that an interval misses the truth.
    pub risk: f64,
    /// By how much two runs of one build are taken to differ, where that cannot be measured.
    pub drift: f64,
}

impl Shift {
    /// Absent if the statistic does not suit the label, or if a side has no time.
    pub fn measure(
        sides: &[Vec<Option<Sample<'_>>>; 2],
        per: Per,
        statistic: Statistic,
        design: Design,
    ) -> Option<Self> {
        let samples = sides.iter().flatten().flatten();
        if design == Design::Single {
            let cut = Cut::fitting(samples, 1)?;
            let [base, new] =
                sides.each_ref().map(|runs| Some((*runs.first()?)?.batches(per, cut)));
            return within_runs(statistic, &base?, &new?);
        }
        let cut = Cut::fitting(samples, SLOTS_FOR_P10)?;
        let log = |run: &Option<Sample<'_>>| statistic.log_of((*run)?.batches(per, cut).iter());
        let [base, new] = sides.each_ref().map(|runs| runs.iter().map(log));
        if design == Design::Paired {
            between_pairs(
                base.zip(new)
                    .filter_map(|(base, new)| Some(Pair { base: base?, new: new? }))
                    .collect(),
            )
        } else {
            between_runs(&base.flatten().collect::<Vec<_>>(), &new.flatten().collect::<Vec<_>>())
        }
    }

    /// Half the width of the interval around the difference.
    pub fn margin(&self, caution: Caution) -> Option<f64> {
        let Error { size, freedom, .. } = self.error.filter(|error| error.freedom > 0)?;
        Some(caution.quantile(freedom) * size + caution.drift)
    }

    /// How many runs a side would bring the margin down to `wanted`, if they are as noisy as these.
    pub fn runs_for(&self, wanted: f64, caution: Caution) -> Option<usize> {
        let Error { size, runs, .. } = self.error?;
        // Drift is a margin, and so about two standard errors.
        let of_one_run = size.hypot(caution.drift / 2.0) * (runs as f64).sqrt();
        let first = (runs + 1).max(FEWEST_REPEATS / 2);
        std::iter::successors(Some(first), |runs| Some(runs + 1 + runs / 10))
            .take_while(|&runs| runs <= MOST_ADVISED_RUNS)
            .find(|&runs| caution.quantile(runs - 1) * of_one_run / (runs as f64).sqrt() <= wanted)
    }
}

impl Caution {
    fn quantile(self, freedom: usize) -> f64 {
        StudentsT::ppf(1.0 - self.risk / 2.0, freedom as f64)
    }
}

/// A jackknife, which stays right where one batch holds most of the time.
fn within_runs(statistic: Statistic, base: &[Batch], new: &[Batch]) -> Option<Shift> {
    let without = |left_out: Option<usize>| {
        let [base, new] = [base, new].map(|batches| {
            let kept = batches.iter().enumerate().filter(|&(at, _)| Some(at) != left_out);
            statistic.log_of(kept.map(|(_, batch)| batch))
        });
        base.zip(new)
    };
    let sizes: Option<Vec<f64>> =
        (0..base.len()).map(|at| without(Some(at)).map(|(base, new)| new - base)).collect();
    let error = sizes.map(|sizes| {
        let count = sizes.len() as f64;
        let size = (squares(&sizes) * (count - 1.0) / count).sqrt();
        Error { size, freedom: sizes.len() - 1, runs: 1 }
    });
    without(None).map(|(base, new)| Shift { base, new, error })
}

/// Student's test with a pooled variance, so one side may have a single run.
fn between_runs(base: &[f64], new: &[f64]) -> Option<Shift> {
    let freedom = base.len().checked_sub(1)? + new.len().checked_sub(1)?;
    let variance = (squares(base) + squares(new)) / freedom as f64;
    let size = (variance * (1.0 / base.len() as f64 + 1.0 / new.len() as f64)).sqrt();
    let error = Some(Error { size, freedom, runs: base.len().min(new.len()) });
    let [base, new] = [base, new].map(|logs| mean(logs.iter().copied()));
    Some(Shift { base, new, error })
}

/// Tukey and McLaughlin's test of a trimmed mean. The highest and the lowest 30% of the differences
/// are left out: a busy virtual machine can change its pace in the middle of every second pair.
fn between_pairs(mut pairs: Vec<Pair>) -> Option<Shift> {
    let difference = |pair: &Pair| pair.new - pair.base;
    pairs.sort_by(|a, b| difference(a).total_cmp(&difference(b)));
    let runs = pairs.len();
    let trimmed = (runs * 3 / 10).min(runs.saturating_sub(FEWEST_KEPT) / 2);
    let kept = &pairs[trimmed..runs - trimmed];
    let (least, most) = (difference(kept.first()?), difference(kept.last()?));
    let clamped: Vec<f64> = pairs.iter().map(|pair| difference(pair).clamp(least, most)).collect();
    let freedom = kept.len() - 1;
    let size = (squares(&clamped) / (kept.len() * freedom) as f64).sqrt();
    Some(Shift {
        base: mean(kept.iter().map(|pair| pair.base)),
        new: mean(kept.iter().map(|pair| pair.new)),
        error: Some(Error { size, freedom, runs }),
    })
}

/// The sum of the squared distances from the mean.
fn squares(values: &[f64]) -> f64 {
    let mean = mean(values.iter().copied());
    values.iter().map(|value| (value - mean).powi(2)).sum()
}
