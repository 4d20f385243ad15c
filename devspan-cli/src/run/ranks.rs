//! How each label's total differs between the ranks of a job.

use std::collections::HashMap;

use devspan::__raw::{self as raw, Name};
use devspan::Summary;
use serde::Serialize;

use super::clock::{ByClock, Clock};

#[derive(Default)]
pub struct Ranks {
    /// How many finished iterations each file has of this profiler.
    pub iterations: Vec<u64>,
    labels: HashMap<Name, Label>,
}

#[derive(Default)]
struct Label {
    /// How many files have it.
    files: usize,
    /// The nanoseconds and the file, wherever a file has a whole total.
    totals: ByClock<Vec<(u64, usize)>>,
}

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
        self.iterations.push(iterations);
        for (name, measures) in totals.rows().iter().map(raw::parts_of_row) {
            let label = self.labels.entry(name.clone()).or_default();
            label.files += 1;
            for clock in Clock::BOTH {
                label.totals[clock].extend(clock.whole_total(measures).map(|total| (total, file)));
            }
        }
    }

    /// Over the ranks whose total is known. It is 0 where the label never ran, or else work that
    /// one rank does for all would be its own median. `names` has one for each file.
    pub fn spread<'a>(&self, name: &Name, clock: Clock, names: &'a [String]) -> Option<Spread<'a>> {
        let label = self.labels.get(name)?;
        let &(max_ns, slowest) = label.totals[clock].iter().max()?;
        let mut totals = vec![0; self.iterations.len() - label.files];
        totals.extend(label.totals[clock].iter().map(|&(nanos, _)| nanos));
        let (ranks, min_ns) = (totals.len(), *totals.iter().min()?);
        Some(Spread { ranks, min_ns, median_ns: median(totals), max_ns, slowest: &names[slowest] })
    }

    /// Whether at most half of the ranks ran it, like a stage of a pipeline.
    pub fn is_special(&self, name: &Name) -> bool {
        self.labels.get(name).is_some_and(|label| 2 * label.files <= self.iterations.len())
    }

    /// The median over the ranks of each one's largest special label.
    pub fn usual_special_total(&self, clock: Clock) -> u64 {
        let mut largest = HashMap::<usize, u64>::new();
        for (_, label) in self.labels.iter().filter(|(name, _)| self.is_special(name)) {
            for &(nanos, file) in &label.totals[clock] {
                largest.entry(file).and_modify(|it| *it = nanos.max(*it)).or_insert(nanos);
            }
        }
        let mut totals: Vec<u64> = largest.into_values().collect();
        totals.resize(self.iterations.len().max(1), 0);
        median(totals)
    }
}

fn median(mut totals: Vec<u64>) -> u64 {
    totals.sort_unstable();
    totals[(totals.len() - 1) / 2].midpoint(totals[totals.len() / 2])
}
