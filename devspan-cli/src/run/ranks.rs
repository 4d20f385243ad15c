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
    /// The nanoseconds and the file, wherever a file has a whole total.
    totals: HashMap<Name, ByClock<Vec<(u64, usize)>>>,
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
            let all = self.totals.entry(name.clone()).or_default();
            for clock in Clock::BOTH {
                all[clock].extend(clock.whole_total(measures).map(|total| (total, file)));
            }
        }
    }

    /// Over the ranks that have a whole total. `names` has one for each file.
    pub fn spread<'a>(&self, name: &Name, clock: Clock, names: &'a [String]) -> Option<Spread<'a>> {
        let mut totals = self.totals.get(name)?[clock].clone();
        totals.sort_unstable();
        let (&(min_ns, _), &(max_ns, slowest)) = (totals.first()?, totals.last()?);
        let ranks = totals.len();
        let median_ns = totals[(ranks - 1) / 2].0.midpoint(totals[ranks / 2].0);
        Some(Spread { ranks, min_ns, median_ns, max_ns, slowest: &names[slowest] })
    }
}
