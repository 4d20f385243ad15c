//! The parts of a summary, for the `devspan` command of the same version. None of it is public API.
#![allow(missing_docs)]

pub use crate::filter::Filter;
pub use crate::format::grid::{Align, Grid};
pub use crate::format::run_file;
pub use crate::format::table::{flat_table, remarks};
pub use crate::format::{text, units};
pub use crate::summary::estimate::{Sampling, scale_up};
pub use crate::summary::event::{Events, RawEvent, RawScalars};
pub use crate::summary::histogram::{BUCKETS_PER_OCTAVE, Histogram, OCTAVES, bucket_of, middle_of};
pub use crate::summary::lag::RawLag;
pub use crate::summary::measures::{Details, Measures};
pub use crate::summary::row::Name;
pub use crate::summary::stats::RawStats;
pub use crate::summary::untimed::Reason;
pub use crate::summary::{OVERFLOW, Part, Path, RawSummary};
use crate::summary::{Summary, event::Event, event::Scalars, stats::Stats};

pub fn summary(raw: RawSummary) -> Summary {
    Summary::from_raw(raw)
}

/// `raw.count` is not 0, and `raw.min` does not exceed `raw.max`.
pub fn stats(raw: RawStats) -> Stats {
    Stats(raw)
}

pub fn event(raw: RawEvent) -> Event {
    Event(raw)
}

/// `raw.count` is not 0.
pub fn scalars(raw: RawScalars) -> Scalars {
    Scalars(raw)
}

pub fn parts_of_row(row: &crate::Row) -> (&Name, &Measures) {
    (&row.name, &row.measures)
}

pub fn parts_of_stats(stats: &Stats) -> &RawStats {
    &stats.0
}

pub fn advice(verdict: crate::Verdict) -> &'static str {
    verdict.advice()
}
