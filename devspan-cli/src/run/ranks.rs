//! How each label's total differs between the ranks of a job.
//!
//! A rank is known here by the index of a file: its own, or after [`Ranks::join`] its first.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use devspan::__raw::{self as raw, Name};
use devspan::Summary;
use serde::Serialize;

use super::clock::{ByClock, Clock};

#[derive(Default)]
pub struct Ranks {
    /// How many finished iterations each rank has of this profiler.
    pub iterations: BTreeMap<usize, u64>,
    labels: HashMap<Name, Label>,
}

/// For each rank that ran the label, its nanoseconds, if they are a whole total.
type Label = BTreeMap<usize, ByClock<Option<u64>>>;

#[derive(Serialize)]
pub struct Spread<'a> {
    pub ranks: usize,
    pub min_ns: u64,
    pub median_ns: u64,
    pub max_ns: u64,
    pub slowest: &'a str,
}

impl Ranks {
    pub fn add(&mut self, file: usize, totals: &Summary, iterations: u64) {
        self.iterations.insert(file, iterations);
        for (name, measures) in totals.rows().iter().map(raw::parts_of_row) {
            let total = ByClock::new(|clock| clock.whole_total(measures));
            self.labels.entry(name.clone()).or_default().insert(file, total);
        }
    }

    /// Adds the figures of each file to those of the first file of its process.
    pub fn join(&mut self, first_files: &[usize]) {
        for (file, iterations) in mem::take(&mut self.iterations) {
            let sum = self.iterations.entry(first_files[file]).or_default();
            *sum = sum.saturating_add(iterations);
        }
        for label in self.labels.values_mut() {
            for (file, total) in mem::take(label) {
                let sum = label.entry(first_files[file]).or_insert(ByClock::new(|_| Some(0)));
                *sum = ByClock::new(|clock| Some(sum[clock]?.saturating_add(total[clock]?)));
            }
        }
    }

    /// Over the ranks whose total is known. It is 0 where the label never ran, or else work that
    /// one rank does for all would be its own median. `names` has one for each file.
    pub fn spread<'a>(&self, name: &Name, clock: Clock, names: &'a [String]) -> Option<Spread<'a>> {
        let label = self.labels.get(name)?;
        let (max_ns, slowest) = whole_totals(label, clock).max()?;
        let mut totals = vec![0; self.iterations.len() - label.len()];
        totals.extend(whole_totals(label, clock).map(|(nanos, _)| nanos));
        let (ranks, min_ns) = (totals.len(), *totals.iter().min()?);
        Some(Spread { ranks, min_ns, median_ns: median(totals), max_ns, slowest: &names[slowest] })
    }

    /// Whether at most half of the ranks ran it, like a stage of a pipeline.
    pub fn is_special(&self, name: &Name) -> bool {
        self.labels.get(name).is_some_and(|label| 2 * label.len() <= self.iterations.len())
    }

    /// The median over the ranks of each one's largest special label.
    pub fn usual_special_total(&self, clock: Clock) -> u64 {
        let mut largest = HashMap::<usize, u64>::new();
        for (_, label) in self.labels.iter().filter(|(name, _)| self.is_special(name)) {
            for (nanos, rank) in whole_totals(label, clock) {
                largest.entry(rank).and_modify(|it| *it = nanos.max(*it)).or_insert(nanos);
            }
        }
        let mut totals: Vec<u64> = largest.into_values().collect();
        totals.resize(self.iterations.len().max(1), 0);
        median(totals)
    }
}

/// The nanoseconds and the rank.
fn whole_totals(label: &Label, clock: Clock) -> impl Iterator<Item = (u64, usize)> {
    label.iter().filter_map(move |(&rank, total)| Some((total[clock]?, rank)))
}

fn median(mut totals: Vec<u64>) -> u64 {
    totals.sort_unstable();
    totals[(totals.len() - 1) / 2].midpoint(totals[totals.len() / 2])
}
