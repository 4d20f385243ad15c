//! Single calls as plain figures: the slowest of a row, and those that were still open.

use devspan::__raw::units;
use serde::Serialize;

use crate::run::open::Open;
use crate::run::{Profile, Run};

#[derive(Serialize)]
pub struct Call {
    pub length_ns: u64,
    pub ended_unix_ms: u64,
    pub ended_utc: String,
    pub tag: Option<String>,
}

#[derive(Serialize)]
pub struct OpenCall<'a> {
    label: &'a str,
    key: Option<&'a str>,
    tag: Option<&'a str>,
    age_ns: u64,
    unlisted: u64,
    /// An index into the report's files.
    file: usize,
    /// Absent for a single rank.
    rank: Option<&'a str>,
}

pub fn slowest(row: &devspan::Row) -> Vec<Call> {
    let figures = |call: &devspan::Call| Call {
        length_ns: call.0.length,
        ended_unix_ms: call.0.ended_unix_ms,
        ended_utc: units::time_of_day(call.0.ended_unix_ms),
        tag: call.tag().map(String::from),
    };
    row.slowest().iter().map(figures).collect()
}

pub fn open<'a>(run: &'a Run, profile: &'a Profile) -> Vec<OpenCall<'a>> {
    let figures = |Open { file, call }: &'a Open| OpenCall {
        label: call.label(),
        key: call.key(),
        tag: call.tag(),
        age_ns: call.0.age,
        unlisted: call.unlisted(),
        file: *file,
        rank: run.rank_name(*file),
    };
    profile.open.iter().map(figures).collect()
}
