//! What the page shows beside a [`History`], whose bins would hide it: each of the slowest
//! iterations, even two in one bin, and the unfinished iteration.

use std::collections::HashMap;

use devspan::__raw::{Measures, Name, RawSummary};

use super::clock::{ByClock, Clock};
use super::history::{History, Point, Series};

const MOST_PEAKS: usize = 10;

#[derive(Default)]
pub struct Extremes {
    pub wall: Peaks,
    pub active: Peaks,
    pub labels: HashMap<Name, ByClock<Peaks>>,
    pub unfinished: HashMap<Name, Measures>,
}

/// Slowest first.
#[derive(Default)]
pub struct Peaks(pub Vec<Point>);

impl Extremes {
    /// Takes the history of a single line, so that both have the same times.
    pub fn add(&mut self, line: History) {
        self.wall.add(&line.wall);
        self.active.add(&line.active);
        for (name, series) in line.labels {
            let peaks = self.labels.entry(name).or_default();
            for clock in Clock::ALL {
                peaks[clock].add(&series[clock]);
            }
        }
    }

    pub fn add_unfinished(&mut self, line: &RawSummary) {
        for part in &line.parts {
            let name = line.paths[part.path].name.clone();
            self.unfinished.entry(name).or_default().merge(&part.measures);
        }
    }
}

impl Peaks {
    fn add(&mut self, series: &Series) {
        for bin in series.0.iter().filter(|bin| bin.known > 0) {
            let at = self.0.partition_point(|peak| peak.nanos >= bin.peak.nanos);
            if at < MOST_PEAKS {
                self.0.truncate(MOST_PEAKS - 1);
                self.0.insert(at, bin.peak);
            }
        }
    }
}
