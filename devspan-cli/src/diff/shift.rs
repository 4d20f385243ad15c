//! By how much one label's time per iteration changed, and how sure that is.
//!
//! Given enough runs, the unit of evidence is a run. Two single runs cannot tell how much one
//! process differs from the next. Their batches are paired by place, which cancels a trend that
//! both share, and the interval gets an allowance for what lasts as long as a run.
//!
//! All figures here are natural logarithms, or differences of them.

use distrs::StudentsT;

use super::batches::{Batch, Cut, Sample, Statistic, mean};

/// With fewer runs on both sides together, their spread says next to nothing.
pub const FEWEST_REPEATS: usize = 6;

#[derive(Clone, Copy)]
pub struct Shift {
    pub base: f64,
    pub new: f64,
    /// Absent if there are too few iterations.
    error: Option<Error>,
    /// What other programs may have added. Absent if the spread between runs was measured.
    unrest: Option<f64>,
}

#[derive(Clone, Copy)]
struct Error {
    /// The standard error of the difference.
    size: f64,
    freedom: usize,
    /// The standard deviation of the part of a batch's difference that the next batch shares.
    /// Iterations that vary by chance add nothing to it, and slow spells of the machine do.
    swing: f64,
    /// By how much the batch that moved least falls short of the whole run.
    dip: f64,
}

#[derive(Clone, Copy)]
pub struct Caution {
    /// The chance that an interval misses the truth.
    pub risk: f64,
    /// By how much two runs of one build are taken to differ, where that cannot be measured.
    pub drift: f64,
}

impl Shift {
    /// Absent if the statistic does not suit the label, or if a side has no time.
    pub fn measure(statistic: Statistic, base: &[Sample<'_>], new: &[Sample<'_>]) -> Option<Self> {
        let cut = Cut::fitting(base.iter().chain(new))?;
        let [base_batches, new_batches] =
            [base, new].map(|runs| runs.iter().map(|run| run.batches(cut)).collect::<Vec<_>>());
        let shift = match (&base_batches[..], &new_batches[..]) {
            ([base], [new]) => within_runs(statistic, base, new)?,
            (base, new) => between_runs(statistic, base, new)?,
        };
        let unrest = (base.len() + new.len() < FEWEST_REPEATS).then(|| match statistic {
            Statistic::Floor => 0.0,
            Statistic::Mean => {
                unrest(&Sample::wall(base[0].history).batches(cut)).max(unrest(&base_batches[0]))
            }
        });
        Some(Self { unrest, ..shift })
    }

    pub fn size(&self) -> f64 {
        self.new - self.base
    }

    /// Whether it is slower than two runs on a calm machine would differ by.
    pub fn is_suspect(&self, caution: Caution) -> bool {
        self.size() > caution.drift + self.unrest.unwrap_or(0.0)
    }

    /// How much of this shift a slow spell would account for, if it caused all of `other`. A label
    /// that varies less than the other one takes less harm from it.
    pub fn blame_from(&self, other: &Self) -> f64 {
        let Some((own, theirs)) = self.error.zip(other.error) else { return 0.0 };
        let scale = if own.size < theirs.size { own.size / theirs.size } else { 1.0 };
        (scale * other.size() * self.size().signum()).max(0.0)
    }

    /// Half the width of the interval around [`Self::size`].
    ///
    /// A slow spell of the machine can last a whole run. It never gets more blame than the label's
    /// own swings show to be possible. Within that, it gets as much as is shown by shifts
    /// `elsewhere`, and the interval reaches to the batch that moved least.
    pub fn margin(&self, caution: Caution, elsewhere: f64) -> Option<f64> {
        let Error { size, freedom, swing, dip } = self.error.filter(|error| error.freedom > 0)?;
        let quantile = StudentsT::ppf(1.0 - caution.risk / 2.0, freedom as f64);
        let spell = |evidence: f64| evidence.min(quantile * swing);
        let allowance = self.unrest.map_or(0.0, |it| it + caution.drift.max(spell(elsewhere)));
        Some((quantile * size + allowance).max(spell(dip)))
    }
}

/// A jackknife, which stays right where one batch holds most of the time.
fn within_runs(statistic: Statistic, base: &[Batch], new: &[Batch]) -> Option<Shift> {
    let without = |left_out: Option<usize>| {
        let [base, new] = [base, new].map(|batches| {
            let kept = batches.iter().enumerate().filter(|&(at, _)| Some(at) != left_out);
            statistic.log_of(kept.map(|(_, batch)| batch))
        });
        Some(Shift { base: base?, new: new?, error: None, unrest: None })
    };
    let sizes: Option<Vec<f64>> =
        (0..base.len()).map(|at| Some(without(Some(at))?.size())).collect();
    let whole = without(None)?;
    let error = sizes.map(|sizes| {
        let (count, freedom, centre) = (sizes.len() as f64, sizes.len() - 1, mean(&sizes));
        // Leaving a batch out moves the result by a share of how far that batch falls short.
        let shortfalls: Vec<f64> = sizes
            .iter()
            .map(|size| (size - centre) * (count - 1.0) * whole.size().signum())
            .collect();
        let shared: f64 = shortfalls.windows(2).map(|pair| pair[0] * pair[1]).sum();
        Error {
            size: (squares(&shortfalls) / (count - 1.0) / count).sqrt(),
            freedom,
            swing: (shared / (count - 1.0)).max(0.0).sqrt(),
            dip: match statistic {
                Statistic::Floor => shortfalls.into_iter().fold(0.0, f64::max),
                // It is there to see what only some of the batches have.
                Statistic::Mean => 0.0,
            },
        }
    });
    Some(Shift { error, ..whole })
}

/// Student's test with a pooled variance, so one side may have a single run.
fn between_runs(statistic: Statistic, base: &[Vec<Batch>], new: &[Vec<Batch>]) -> Option<Shift> {
    let logs = |runs: &[Vec<Batch>]| {
        let logs = runs.iter().map(|batches| statistic.log_of(batches.iter()));
        logs.collect::<Option<Vec<f64>>>().filter(|logs| !logs.is_empty())
    };
    let (base, new) = (logs(base)?, logs(new)?);
    let freedom = base.len() + new.len() - 2;
    let variance = (squares(&base) + squares(&new)) / freedom as f64;
    let size = (variance * (1.0 / base.len() as f64 + 1.0 / new.len() as f64)).sqrt();
    let error = Some(Error { size, freedom, swing: 0.0, dip: 0.0 });
    Some(Shift { base: mean(&base), new: mean(&new), error, unrest: None })
}

/// How far the mean lies above the floor. That much may be the doing of other programs, and what
/// they add to the wall time in one run can land on any label in the next.
fn unrest(batches: &[Batch]) -> f64 {
    let excess = |batch: &Batch| {
        let log = |statistic: Statistic| statistic.log_of(std::iter::once(batch));
        Some((log(Statistic::Mean)? - log(Statistic::Floor)?).max(0.0))
    };
    mean(&batches.iter().map(|batch| excess(batch).unwrap_or(0.0)).collect::<Vec<_>>())
}

/// The sum of the squared distances from the mean.
fn squares(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum()
}
