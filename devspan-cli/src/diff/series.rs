//! A *series* is one figure of one label over the periods of a run, in bounded memory.
//!
//! Its periods are kept in *slots*, which merge in pairs as the run grows. To compare runs, their
//! slots are cut into equally many *batches*, of which a [`Statistic`] is taken.

use serde::Serialize;

const MOST_BATCHES: usize = 16;

/// What a time is divided by.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    Call,
    Item,
    Byte,
    Flop,
    Iteration,
}

/// A figure in one period, with the calls and the work that it can be divided by.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    pub value: f64,
    /// In the order of [`Per`].
    pub amounts: [f64; 4],
}

/// Neighbouring periods share a slot. Past the last slot, the label did not run.
#[derive(Clone, Default)]
pub struct Series(Vec<Slot>);

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The periods in which the label ran and has a value for all its calls.
    known: u64,
    /// The others in which it ran.
    unknown: u64,
    sum: Reading,
    /// One known period, drawn at random, so quantiles do not depend on the size of a slot.
    drawn: Reading,
}

/// A label's series, beside that of the whole period, which says how many periods there were.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub own: &'a Series,
    pub whole: &'a Series,
}

/// Consecutive periods. Neighbours are not independent, so the noise of a single run is measured
/// between its batches.
#[derive(Default)]
pub struct Batch {
    sum: f64,
    divisor: f64,
    /// The part of `divisor` in which the label ran.
    covered: f64,
    /// In rising order.
    values: Vec<f64>,
}

/// How all the runs of a comparison are cut up.
#[derive(Clone, Copy)]
pub struct Cut {
    batches: usize,
    /// The p10 of more values would be lower, so a longer run gives no more than the shortest.
    values_per_batch: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Statistic {
    /// The geometric mean of the batches' tenth percentiles. Other programs only ever add time, so
    /// they move this far less than they move a median.
    #[serde(rename = "floor")] // Its name in version 1 of the JSON.
    P10,
    /// It also sees a slowdown in a minority of the periods.
    Mean,
}

impl Per {
    /// The kinds of declared work. A label that has several is compared by the first.
    pub const WORK: [Self; 3] = [Self::Item, Self::Byte, Self::Flop];

    pub fn noun(self) -> &'static str {
        ["call", "item", "byte", "flop", "iteration"][self as usize]
    }
}

impl Reading {
    pub fn add(&mut self, more: Self) {
        self.value += more.value;
        for (sum, more) in self.amounts.iter_mut().zip(more.amounts) {
            *sum += more;
        }
    }

    fn amount(&self, per: Per) -> Option<f64> {
        self.amounts.get(per as usize).copied()
    }
}

impl Series {
    pub fn slots(&self) -> usize {
        self.0.len()
    }

    pub fn is_known(&self) -> bool {
        self.0.iter().any(|slot| slot.known > 0)
    }

    pub fn add(&mut self, at: usize, reading: Option<Reading>, random: &mut fastrand::Rng) {
        if self.0.len() <= at {
            self.0.resize(at + 1, Slot::default());
        }
        let slot = match reading {
            Some(reading) => Slot { known: 1, unknown: 0, sum: reading, drawn: reading },
            None => Slot { unknown: 1, ..Slot::default() },
        };
        self.0[at].merge(&slot, random);
    }

    /// Makes one slot of every two.
    pub fn halve(&mut self, random: &mut fastrand::Rng) {
        let merged = |pair: &[Slot]| {
            let mut first = pair[0];
            for second in &pair[1..] {
                first.merge(second, random);
            }
            first
        };
        self.0 = self.0.chunks(2).map(merged).collect();
    }
}

impl Slot {
    fn merge(&mut self, more: &Self, random: &mut fastrand::Rng) {
        self.known += more.known;
        self.unknown += more.unknown;
        self.sum.add(more.sum);
        if more.known > 0 && random.u64(..self.known) < more.known {
            self.drawn = more.drawn;
        }
    }
}

impl Sample<'_> {
    /// The mean value in a period.
    pub fn mean(self) -> f64 {
        self.slots().map(|(_, slot)| slot.sum.value).sum::<f64>() / self.periods()
    }

    /// The mean amount in a period.
    pub fn amount(self, per: Per) -> f64 {
        let amounts = self.slots().map(|(periods, slot)| slot.sum.amount(per).unwrap_or(periods));
        amounts.sum::<f64>() / self.periods()
    }

    fn periods(self) -> f64 {
        self.slots().map(|(periods, _)| periods).sum()
    }

    /// Each with the periods in which the label has a value, or did not run.
    fn slots(self) -> impl Iterator<Item = (f64, Slot)> {
        self.whole.0.iter().enumerate().map(move |(at, whole)| {
            let slot = self.own.0.get(at).copied().unwrap_or_default();
            (whole.known.saturating_sub(slot.unknown) as f64, slot)
        })
    }

    pub fn batches(self, per: Per, cut: Cut) -> Vec<Batch> {
        let mut batches: Vec<Batch> = (0..cut.batches).map(|_| Batch::default()).collect();
        for (at, (periods, slot)) in self.slots().enumerate() {
            let batch = &mut batches[at * cut.batches / self.whole.slots()];
            batch.sum += slot.sum.value;
            batch.divisor += slot.sum.amount(per).unwrap_or(periods);
            batch.covered += slot.sum.amount(per).unwrap_or(slot.known as f64);
            let divisor = slot.drawn.amount(per).unwrap_or(1.0);
            batch
                .values
                .extend((slot.known > 0 && divisor > 0.0).then(|| slot.drawn.value / divisor));
        }
        let mut random = fastrand::Rng::with_seed(0);
        for Batch { values, .. } in &mut batches {
            random.shuffle(values);
            values.truncate(cut.values_per_batch);
            values.sort_unstable_by(f64::total_cmp);
        }
        batches
    }
}

impl Cut {
    /// Batches get `least` slots or more, if the runs have that many.
    pub fn fitting<'a>(runs: impl Iterator<Item = &'a Sample<'a>>, least: usize) -> Option<Self> {
        let slots = runs.map(|run| run.whole.slots()).min().filter(|&slots| slots > 0)?;
        let batches = (slots / least).clamp(1, MOST_BATCHES);
        Some(Self { batches, values_per_batch: slots / batches })
    }
}

impl Statistic {
    /// Its logarithm. Absent if it does not suit the label, or if there is no time.
    pub fn log_of<'a>(self, batches: impl Iterator<Item = &'a Batch> + Clone) -> Option<f64> {
        let sum = |part: fn(&Batch) -> f64| batches.clone().map(part).sum::<f64>();
        let divisor = sum(|batch| batch.divisor);
        let log = match self {
            Self::Mean => (sum(|batch| batch.sum) / divisor).ln(),
            // Periods in which the label did not run would be its p10, which would then be 0.
            Self::P10 if sum(|batch| batch.covered) < 0.95 * divisor => return None,
            Self::P10 => {
                let tenths = batches.filter_map(|batch| batch.values.get(batch.values.len() / 10));
                mean(tenths.map(|value| value.ln()))
            }
        };
        log.is_finite().then_some(log)
    }
}

/// Not a number if there are none.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) =
        values.into_iter().fold((0.0, 0.0), |(count, sum), it| (count + 1.0, sum + it));
    sum / count
}
