//! By how much one label's time per iteration changed, and how sure that is.
//!
//! Neighbouring iterations are alike, so the unit of evidence is a batch of consecutive ones. The
//! batches of two runs are paired by their place, which cancels a trend that both runs share. Given
//! enough runs, the unit is a run: only that can tell how much one process differs from the next.

use distrs::StudentsT;
use serde::Serialize;

use crate::run::history::{History, Series};

const MOST_BATCHES: usize = 16;
/// With fewer runs on both sides together, their spread says next to nothing.
pub const FEWEST_REPEATS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Statistic {
    /// The geometric mean of the batches' tenth percentiles. Other programs only ever add time, so
    /// they move this far less than they move a median.
    Floor,
    /// It also sees a slowdown in a minority of the iterations.
    Mean,
}

/// One label on one clock in one run.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub history: &'a History,
    pub series: &'a Series,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub statistic: Statistic,
    /// Per iteration.
    pub base_ns: f64,
    pub new_ns: f64,
    /// 0.2 is 20% slower.
    pub change: f64,
    /// Of `change`. Absent if there are too few iterations.
    pub interval: Option<[f64; 2]>,
}

#[derive(Clone, Copy)]
pub struct Caution {
    /// The chance that an interval misses the truth.
    pub risk: f64,
    /// By what share two runs of one build are taken to differ, where that cannot be measured.
    pub drift: f64,
}

#[derive(Default)]
struct Batch {
    iterations: u64,
    /// Those of them in which the label ran.
    ran: u64,
    sum: f64,
    samples: Vec<u64>,
}

/// Absent if the statistic does not suit the label, or if a side has no time.
pub fn estimate(
    statistic: Statistic,
    base: &[Sample<'_>],
    new: &[Sample<'_>],
    caution: Caution,
) -> Option<Estimate> {
    let bins = base.iter().chain(new).map(|run| run.history.wall.0.len());
    let cut = Cut::fitting(bins.min()?)?;
    let [base_batches, new_batches] =
        [base, new].map(|runs| runs.iter().map(|run| run.batches(cut)).collect::<Vec<_>>());
    let ([base_log, new_log], error) = match (&base_batches[..], &new_batches[..]) {
        ([base], [new]) => within_runs(statistic, base, new)?,
        (base, new) => between_runs(statistic, base, new)?,
    };
    let drift = match statistic {
        _ if base.len() + new.len() >= FEWEST_REPEATS => 0.0,
        Statistic::Floor => caution.drift.ln_1p(),
        Statistic::Mean => caution.drift.ln_1p() + unrest(base[0].history, cut),
    };
    let difference = new_log - base_log;
    let interval = error.filter(|error| error.freedom > 0).map(|Error { size, freedom }| {
        let margin = StudentsT::ppf(1.0 - caution.risk / 2.0, freedom as f64) * size + drift;
        [(difference - margin).exp_m1(), (difference + margin).exp_m1()]
    });
    let [base_ns, new_ns] = [base_log, new_log].map(|log| log.exp().round());
    let interval = interval.filter(|[_, high]| high.is_finite());
    Some(Estimate { statistic, base_ns, new_ns, change: difference.exp_m1(), interval })
}

/// The standard error of the difference of two logarithms.
struct Error {
    size: f64,
    freedom: usize,
}

/// A jackknife, which stays right where one batch holds most of the time.
fn within_runs(
    statistic: Statistic,
    base: &[Batch],
    new: &[Batch],
) -> Option<([f64; 2], Option<Error>)> {
    let logs = |left_out: Option<usize>| {
        let [base, new] = [base, new].map(|batches| {
            let kept = batches.iter().enumerate().filter(|&(at, _)| Some(at) != left_out);
            log_of(statistic, kept.map(|(_, batch)| batch))
        });
        Some([base?, new?])
    };
    let count = base.len();
    let differences: Option<Vec<f64>> =
        (0..count).map(|at| logs(Some(at)).map(|[base, new]| new - base)).collect();
    let error = differences.map(|differences| Error {
        size: (squares(&differences) * (count - 1) as f64 / count as f64).sqrt(),
        freedom: count - 1,
    });
    Some((logs(None)?, error))
}

/// Student's test with a pooled variance, so one side may have a single run.
fn between_runs(
    statistic: Statistic,
    base: &[Vec<Batch>],
    new: &[Vec<Batch>],
) -> Option<([f64; 2], Option<Error>)> {
    let logs = |runs: &[Vec<Batch>]| {
        let logs = runs.iter().map(|batches| log_of(statistic, batches.iter()));
        logs.collect::<Option<Vec<f64>>>().filter(|logs| !logs.is_empty())
    };
    let (base, new) = (logs(base)?, logs(new)?);
    let freedom = base.len() + new.len() - 2;
    let variance = (squares(&base) + squares(&new)) / freedom as f64;
    let size = (variance * (1.0 / base.len() as f64 + 1.0 / new.len() as f64)).sqrt();
    Some(([mean(&base), mean(&new)], Some(Error { size, freedom })))
}

/// The logarithm of how far the mean wall time lies above its floor. That much may be the doing of
/// other programs, and in another run it can land on any label.
fn unrest(history: &History, cut: Cut) -> f64 {
    let batches = Sample { history, series: &history.wall }.batches(cut);
    let excess = |batch: &Batch| {
        let log = |statistic| log_of(statistic, std::iter::once(batch));
        Some((log(Statistic::Mean)? - log(Statistic::Floor)?).max(0.0))
    };
    mean(&batches.iter().map(|batch| excess(batch).unwrap_or(0.0)).collect::<Vec<_>>())
}

/// How all the runs of a comparison are cut up.
#[derive(Clone, Copy)]
struct Cut {
    batches: usize,
    /// The floor of more samples would be lower, so a longer run gives no more than the shortest.
    samples_per_batch: usize,
}

impl Cut {
    fn fitting(bins: usize) -> Option<Self> {
        let batches = MOST_BATCHES.min(bins);
        Some(Self { batches, samples_per_batch: bins.checked_div(batches)? })
    }
}

impl Sample<'_> {
    fn batches(&self, cut: Cut) -> Vec<Batch> {
        let mut batches: Vec<Batch> = (0..cut.batches).map(|_| Batch::default()).collect();
        let bins = self.history.wall.0.len();
        for (at, (iterations, bin)) in self.history.aligned(self.series).enumerate() {
            let batch = &mut batches[at * cut.batches / bins];
            batch.iterations += iterations;
            batch.ran += bin.known;
            batch.sum += bin.sum;
            batch.samples.extend((bin.known > 0).then_some(bin.sample));
        }
        let mut random = fastrand::Rng::with_seed(0);
        for Batch { samples, .. } in &mut batches {
            random.shuffle(samples);
            samples.truncate(cut.samples_per_batch);
            samples.sort_unstable();
        }
        batches
    }
}

/// The logarithm of the statistic.
fn log_of<'a>(
    statistic: Statistic,
    batches: impl Iterator<Item = &'a Batch> + Clone,
) -> Option<f64> {
    let sum = |part: fn(&Batch) -> f64| batches.clone().map(part).sum::<f64>();
    let iterations = sum(|batch| batch.iterations as f64);
    let log = match statistic {
        Statistic::Mean => (sum(|batch| batch.sum) / iterations).ln(),
        // A label that runs less often but for longer would look slower.
        Statistic::Floor if sum(|batch| batch.ran as f64) < 0.95 * iterations => return None,
        Statistic::Floor => {
            let floors = batches.filter_map(|batch| batch.samples.get(batch.samples.len() / 10));
            mean(&floors.map(|&nanos| (nanos as f64).ln()).collect::<Vec<_>>())
        }
    };
    log.is_finite().then_some(log)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The sum of the squared distances from the mean.
fn squares(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum()
}
