//! How each label's total differs between the ranks of a job.
//!
//! A rank is identified by the index of a file. Until [`Ranks::join`], each file counts as a rank.
//! After it, a process that wrote several files is identified by its first.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;

use devspan::__raw::{self as raw, Measures, Name};
use devspan::Summary;
use serde::Serialize;

use super::clock::{Clock, whole_activity};

#[derive(Default)]
pub struct Ranks {
    /// How many finished iterations each rank has of this profiler.
    pub iterations: BTreeMap<usize, u64>,
    /// Those whose activity is missing or partial.
    unwatched: BTreeSet<usize>,
    labels: HashMap<Name, BTreeMap<Figure, ByRank>>,
}

/// What ranks are compared by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figure {
    Total(Clock),
    Waited,
}

/// For each rank that ran the label, its nanoseconds, if they are a whole total.
type ByRank = BTreeMap<usize, Option<u64>>;

#[derive(Serialize)]
pub struct Spread<'a> {
    pub ranks: usize,
    pub min_ns: u64,
    pub median_ns: u64,
    pub max_ns: u64,
    pub slowest: &'a str,
}

impl Figure {
    pub const ALL: [Self; 4] = [
        Self::Total(Clock::Host),
        Self::Total(Clock::Device),
        Self::Total(Clock::Active),
        Self::Waited,
    ];

    /// As the library's table calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Total(clock) => clock.name(),
            Self::Waited => "waited",
        }
    }

    pub fn is_of_activity(self) -> bool {
        matches!(self, Self::Total(Clock::Active) | Self::Waited)
    }

    fn whole_total(self, measures: &Measures) -> Option<u64> {
        match self {
            Self::Total(clock) => clock.whole_total(measures),
            Self::Waited => whole_activity(measures)?.waited().as_nanos().try_into().ok(),
        }
    }
}

impl Ranks {
    pub fn add(&mut self, file: usize, totals: &Summary, iterations: u64) {
        self.iterations.insert(file, iterations);
        if totals.activity().is_none_or(devspan::Activity::is_partial) {
            self.unwatched.insert(file);
        }
        for (name, measures) in totals.rows().iter().map(raw::parts_of_row) {
            let label = self.labels.entry(name.clone()).or_default();
            for figure in Figure::ALL {
                // A row without calls is there only for its activity.
                if measures.calls > 0 || figure.is_of_activity() {
                    label.entry(figure).or_default().insert(file, figure.whole_total(measures));
                }
            }
        }
    }

    /// Adds the figures of each file to those of the first file of its process.
    pub fn join(&mut self, first_files: &[usize]) {
        for (file, iterations) in mem::take(&mut self.iterations) {
            let sum = self.iterations.entry(first_files[file]).or_default();
            *sum = sum.saturating_add(iterations);
        }
        self.unwatched = self.unwatched.iter().map(|&file| first_files[file]).collect();
        for by_rank in self.labels.values_mut().flat_map(BTreeMap::values_mut) {
            for (file, total) in mem::take(by_rank) {
                let sum = by_rank.entry(first_files[file]).or_insert(Some(0));
                *sum = sum.zip(total).map(|(sum, total)| sum.saturating_add(total));
            }
        }
    }

    /// The least, median and largest total over the ranks where it is known. A rank that never ran
    /// the label counts with 0, so that work which one rank does for all stands out. `names` has one
    /// for each file.
    pub fn spread<'a>(&self, name: &Name, of: Figure, names: &'a [String]) -> Option<Spread<'a>> {
        let by_rank = self.labels.get(name)?.get(&of)?;
        let (max_ns, slowest) = whole_totals(by_rank).max()?;
        let idle = self.knowing(of).filter(|rank| !by_rank.contains_key(rank));
        let totals = idle.map(|_| 0).chain(whole_totals(by_rank).map(|(nanos, _)| nanos));
        let totals: Vec<u64> = totals.collect();
        let (ranks, min_ns) = (totals.len(), *totals.iter().min()?);
        Some(Spread { ranks, min_ns, median_ns: median(totals), max_ns, slowest: &names[slowest] })
    }

    /// The ranks on which a label without a row is known to have 0.
    fn knowing(&self, figure: Figure) -> impl Iterator<Item = usize> {
        let knows = move |rank: &usize| !(figure.is_of_activity() && self.unwatched.contains(rank));
        self.iterations.keys().copied().filter(knows)
    }

    /// Whether every rank has all of its activity.
    pub fn are_all_watched(&self) -> bool {
        self.unwatched.is_empty()
    }

    /// The totals of a *special* label: one that at most half of the ranks ran, like a pipeline's stage.
    fn special(&self, name: &Name, clock: Clock) -> Option<&ByRank> {
        let by_rank = self.labels.get(name)?.get(&Figure::Total(clock))?;
        (2 * by_rank.len() <= self.iterations.len()).then_some(by_rank)
    }

    pub fn is_special(&self, name: &Name, clock: Clock) -> bool {
        self.special(name, clock).is_some()
    }

    /// The median over the ranks of each one's largest special label.
    pub fn usual_special_total(&self, clock: Clock) -> u64 {
        let mut largest = HashMap::<usize, u64>::new();
        for by_rank in self.labels.keys().filter_map(|name| self.special(name, clock)) {
            for (nanos, rank) in whole_totals(by_rank) {
                largest.entry(rank).and_modify(|it| *it = nanos.max(*it)).or_insert(nanos);
            }
        }
        let mut totals: Vec<u64> = largest.into_values().collect();
        totals.resize(self.iterations.len().max(1), 0);
        median(totals)
    }
}

/// The nanoseconds and the rank.
fn whole_totals(by_rank: &ByRank) -> impl Iterator<Item = (u64, usize)> {
    by_rank.iter().filter_map(|(&rank, &total)| Some((total?, rank)))
}

fn median(mut totals: Vec<u64>) -> u64 {
    totals.sort_unstable();
    totals[(totals.len() - 1) / 2].midpoint(totals[totals.len() / 2])
}
