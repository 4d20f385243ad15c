//! Each label's time over the iterations, in bounded memory, for the page's plots.
//!
//! A *bin* holds a range of iteration numbers, whose length is the *stride*. When there are too
//! many bins, neighbours merge and the stride doubles.

use std::collections::HashMap;

use devspan::__raw::{Name, RawSummary};
use serde::Serialize;

use super::clock::{ByClock, Clock, GpuWork};

/// The most bins of one label, and the number that it keeps however many labels there are.
const MOST_BINS: usize = 1_024;
const FEWEST_BINS: usize = 16;
/// Over all labels and clocks.
const BIN_BUDGET: usize = 500_000;

pub struct History {
    /// A bin holds `1 << shift` iteration numbers.
    shift: u32,
    /// It has a bin wherever a label has one.
    pub wall: Series,
    /// The active time of whole iterations, with the bins of `wall`. Labels have an active time
    /// only in the iterations that it knows.
    pub active: Series,
    pub labels: HashMap<Name, ByClock<Series>>,
    random: fastrand::Rng,
}

/// In rising order. Where a label has no bin, it did not run.
#[derive(Default)]
pub struct Series(pub Vec<Bin>);

#[derive(Clone, Copy, Default)]
pub struct Bin {
    /// The first iteration number that it can hold.
    pub start: u64,
    /// The iterations in which the label ran and has a time for all its calls.
    pub known: u64,
    /// The others in which it ran.
    pub unknown: u64,
    pub sum: f64,
    pub peak: Point,
    /// The time of one known iteration, drawn at random, so quantiles do not depend on the stride.
    pub sample: u64,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Point {
    pub iteration: u64,
    pub file: usize,
    pub nanos: u64,
}

impl Default for History {
    fn default() -> Self {
        let random = fastrand::Rng::with_seed(0);
        let (wall, active, labels) = Default::default();
        Self { shift: 0, wall, active, labels, random }
    }
}

impl History {
    pub fn stride(&self) -> u64 {
        1 << self.shift
    }

    /// `summary` has one part per path.
    pub fn add(&mut self, summary: &RawSummary, file: usize, is_wanted: impl Fn(&str) -> bool) {
        let (iteration, start) = (summary.iteration, summary.iteration >> self.shift << self.shift);
        let bin = |nanos: Option<u64>| match nanos {
            Some(nanos) => {
                let peak = Point { iteration, file, nanos };
                Bin { start, known: 1, unknown: 0, sum: nanos as f64, peak, sample: nanos }
            }
            None => Bin { start, unknown: 1, ..Bin::default() },
        };
        self.wall.add(bin(summary.wall.as_nanos().try_into().ok()), &mut self.random);
        let whole = GpuWork::of_line(summary);
        self.active.add(bin(whole.map(|it| it.active)), &mut self.random);

        let named =
            summary.parts.iter().map(|part| (&summary.paths[part.path].name, &part.measures));
        let mut named: Vec<_> = named.filter(|(name, _)| is_wanted(&name.label)).collect();
        named.sort_unstable_by_key(|&(name, _)| name);
        for alike in named.chunk_by(|a, b| a.0 == b.0) {
            let name = alike[0].0;
            let series = match self.labels.get_mut(name) {
                Some(series) => series,
                None => self.labels.entry(name.clone()).or_default(),
            };
            let parts = alike.iter().map(|&(_, measures)| measures);
            // A part without calls is there only for its activity.
            let called = parts.clone().filter(|measures| measures.calls > 0);
            for clock in [Clock::Host, Clock::Device] {
                let total = called.clone().try_fold(0u64, |sum, measures| {
                    Some(sum.saturating_add(clock.whole_total(measures)?))
                });
                if called.clone().next().is_some() {
                    series[clock].add(bin(total), &mut self.random);
                }
            }
            if whole.is_some() {
                let known = GpuWork::of_parts(parts, summary);
                series.active.add(bin(known.map(|it| it.active)), &mut self.random);
            }
        }

        let series = (2 + usize::from(whole.is_some())) * self.labels.len() + 1;
        let room = (BIN_BUDGET / series).clamp(FEWEST_BINS, MOST_BINS);
        while self.wall.0.len() > room {
            self.double_stride();
        }
    }

    fn double_stride(&mut self) {
        self.shift += 1;
        // Each series gets the same draws, so that the order of the map cannot change a result.
        let seed = self.random.u64(..);
        let labels =
            self.labels.values_mut().flat_map(|it| [&mut it.host, &mut it.device, &mut it.active]);
        for series in labels.chain([&mut self.wall, &mut self.active]) {
            let mut random = fastrand::Rng::with_seed(seed);
            for bin in std::mem::take(&mut series.0) {
                series
                    .add(Bin { start: bin.start >> self.shift << self.shift, ..bin }, &mut random);
            }
        }
    }

    /// For each bin of the wall time: the iterations for which `series` has a time, counting as 0
    /// those in which the label did not run, and its bin.
    pub fn aligned(&self, series: &Series, clock: Clock) -> impl Iterator<Item = (u64, Bin)> {
        let mut own = series.0.iter().peekable();
        let whole = if clock == Clock::Active { &self.active } else { &self.wall };
        whole.0.iter().map(move |&Bin { start, known, .. }| {
            let bin = own.next_if(|bin| bin.start == start).copied();
            let bin = bin.unwrap_or(Bin { start, ..Bin::default() });
            (known.saturating_sub(bin.unknown), bin)
        })
    }
}

impl Series {
    pub fn has_times(&self) -> bool {
        self.0.iter().any(|bin| bin.known > 0)
    }

    fn add(&mut self, more: Bin, random: &mut fastrand::Rng) {
        let at = match self.0.last() {
            Some(last) if last.start == more.start => self.0.len() - 1,
            _ => self.0.partition_point(|bin| bin.start < more.start),
        };
        let Some(bin) = self.0.get_mut(at).filter(|bin| bin.start == more.start) else {
            return self.0.insert(at, more);
        };
        bin.known += more.known;
        bin.unknown += more.unknown;
        bin.sum += more.sum;
        if more.peak.nanos > bin.peak.nanos {
            bin.peak = more.peak;
        }
        if more.known > 0 && random.u64(..bin.known) < more.known {
            bin.sample = more.sample;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_long_run_keeps_its_sum_and_its_slowest_iteration_in_few_bins() {
        let mut history = History::default();
        for iteration in 0..10_000 {
            let wall = Duration::from_nanos(if iteration == 4_012 { 900 } else { 100 });
            history.add(&RawSummary { iteration, wall, ..RawSummary::default() }, 0, |_| true);
        }
        let bins = &history.wall.0;
        assert_eq!((history.stride(), bins.len()), (16, 625));
        assert_eq!(bins.iter().map(|bin| bin.sum).sum::<f64>(), 1_000_800.0);
        let peak = bins.iter().map(|bin| bin.peak).max_by_key(|peak| peak.nanos).unwrap();
        assert_eq!((peak.iteration, peak.nanos), (4_012, 900));
    }
}
