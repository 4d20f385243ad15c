//! What listeners are told. A listener has one *topic*, and gets each *message* of that topic.

use crate::summary::{Record, Summary};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Events = 1,
    Durations = 2,
    Scalars = 4,
    Summaries = 8,
    /// Summaries for the metrics export. It also gets windows until a profiler ends its first
    /// iteration.
    Exports = 16,
}

#[derive(Clone, Copy)]
pub enum Message<'a> {
    Record(&'a str, Record),
    Summary(&'a Summary),
}
