//! The parts of a summary, for the `devspan` command of the same version. None of it is public API.
#![allow(missing_docs)]

pub use crate::filter::{Filter, matches};
pub use crate::format::activity::headline;
pub use crate::format::calls::{next_tags, slowest_table};
pub use crate::format::run_file;
pub use crate::format::share::Shares;
pub use crate::format::table::{Table, names_holding_overhead, remarks};
pub use crate::summary::keys::{ALL_KEYS, key_sums};
pub use crate::summary::{ActivitySums, RawActivity};
pub use crate::summary::{BUCKETS_PER_OCTAVE, Few, Histogram, OCTAVES, bucket_of, middle_of};
pub use crate::summary::{
    CpuTime, Details, Earlier, Jobs, Measures, Part, Path, RawSummary, Reason, Weight,
};
pub use crate::summary::{Events, RawEvent, RawLag, RawScalars, RawStats};
pub use crate::summary::{RawCall, RawOpenCall, SLOWEST_KEPT, Slowest, keep_oldest};
pub use crate::summary::{Sampling, estimated, scale_up};
pub use crate::summary::{active, total};
pub use crate::text::grid::{Align, Grid};
pub use crate::text::section::Section;
pub use crate::text::{NO_SPAN, Name, units};

pub mod attach {
    pub use crate::attach::*;
}

pub mod text {
    pub use crate::text::{kernel, label, name, printable, steers_a_terminal, width};
}

pub fn parts_of_row(row: &crate::Row) -> (&Name, &Measures) {
    (&row.name, &row.measures)
}

/// The nodes that [`Summary::tree`](crate::Summary::tree) leaves out.
pub fn intervals(summary: &crate::Summary) -> alloc::vec::Vec<crate::Node> {
    summary.trees(true)
}
