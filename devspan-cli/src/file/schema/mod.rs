//! Parses one line of a run file into the library's types.
//!
//! Those types assume sound figures, such as indices in range, so a damaged line is refused here.

/// Declares a struct whose fields before the `;` must be there, and whose others have a default.
macro_rules! mostly_optional {
    ($name:ident { $($needed:ident: $needed_type:ty),*; $($($field:ident),+: $type:ty,)* }) => {
        #[derive(Deserialize)]
        pub struct $name {
            $(pub $needed: $needed_type,)*
            $($(#[serde(default)] $field: $type,)+)*
        }
    };
}

mod activity;
mod call;
mod header;
mod number;
mod part;
mod stats;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use devspan::__raw::run_file::Standing;
use devspan::__raw::{self as raw, Events, Name, RawEvent, RawScalars, RawSummary};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Iteration;
use activity::Activity;
use call::OpenCall;
pub use header::header;
use number::Float;
use part::Part;
use stats::Stats;

pub enum Record {
    Iteration(Iteration),
    Device(String),
    Dropped {
        iterations: u64,
        cause: &'static str,
    },
    End,
    /// The program has gone on since the `end` of a flush.
    Resumed,
    /// Later releases may add kinds of line that can be skipped.
    Unknown(String),
}

/// Any line after the header.
pub fn record(line: &[u8]) -> Result<Record> {
    // Nearly every line starts like this, which saves parsing it twice.
    if line.starts_with(br#"{"kind":"iteration","#) {
        return iteration(parse(line)?, false);
    }
    match parse::<Kind>(line)?.kind.as_str() {
        "iteration" => iteration(parse(line)?, false),
        "unfinished" => iteration(parse(line)?, true),
        "device" => Ok(Record::Device(parse::<Device>(line)?.name)),
        "dropped" => {
            let Dropped { iterations, reason } = parse(line)?;
            let cause = match reason.as_str() {
                "slow_disk" => "the disk was too slow for",
                "too_long" => "had too many rows for a line",
                _ => "the program did not write",
            };
            Ok(Record::Dropped { iterations, cause })
        }
        "end" => Ok(Record::End),
        "resumed" => Ok(Record::Resumed),
        "header" => bail!("a second header. Give each run or rank as a file of its own"),
        other => Ok(Record::Unknown(other.into())),
    }
}

fn parse<T: DeserializeOwned>(line: &[u8]) -> Result<T> {
    let text = str::from_utf8(line)
        .map_err(|error| anyhow!("damaged at column {}: not UTF-8", error.valid_up_to() + 1))?;
    serde_json::from_str(text).map_err(|error| {
        // The parser sees one line at a time, so its line number would mislead.
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        anyhow!("damaged at column {}: {cause:.200}", error.column())
    })
}

fn iteration(line: IterationLine, is_unfinished: bool) -> Result<Record> {
    for (at, path) in line.paths.iter().enumerate() {
        let is_ordered = path.parent.is_none_or(|parent| parent < at);
        ensure!(is_ordered, "damaged: the parent of path {at} does not come before it");
    }
    let mut parts = Vec::with_capacity(line.parts.len());
    for part in line.parts {
        ensure!(part.path < line.paths.len(), "damaged: there is no path {}", part.path);
        parts.push(part.into());
    }
    let mut events = Events::default();
    for Event { name, count, durations, scalars } in line.events {
        let scalars = scalars.map(Scalars::checked).transpose()?;
        let event = devspan::Event(RawEvent {
            count,
            durations: durations.map(|it| devspan::Stats(it.0)),
            scalars,
        });
        ensure!(events.0.insert(name.into(), event).is_none(), "damaged: an event is there twice");
    }
    let summary = RawSummary {
        profiler: line.profiler.map(Arc::from),
        iteration: line.iteration,
        is_window: line.window,
        is_last: false,
        totals_of: line.totals_of,
        wall: Duration::from_nanos(line.wall),
        stream_time: Duration::from_nanos(line.stream_time),
        threads: line.threads,
        paths: line.paths.into_iter().map(Path::into).collect(),
        parts,
        events,
        activity: line.activity.map(|it| it.0),
        open: line.open.into_iter().map(OpenCall::into).collect(),
    };
    let standing =
        Standing { profiler_id: line.profiler_id, is_warmup: line.warmup, is_unfinished };
    Ok(Record::Iteration(Iteration { summary, standing }))
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Kind {
    kind: String,
}

#[derive(Deserialize)]
struct Device {
    name: String,
}

#[derive(Deserialize)]
struct Dropped {
    iterations: u64,
    reason: String,
}

#[derive(Deserialize)]
struct IterationLine {
    iteration: u64,
    wall: u64,
    profiler: Option<String>,
    totals_of: Option<u64>,
    activity: Option<Activity>,
    #[serde(default)]
    profiler_id: u64,
    #[serde(default)]
    stream_time: u64,
    #[serde(default)]
    threads: u32,
    #[serde(default)]
    warmup: bool,
    #[serde(default)]
    window: bool,
    #[serde(default)]
    open: Vec<OpenCall>,
    #[serde(default)]
    paths: Vec<Path>,
    #[serde(default)]
    parts: Vec<Part>,
    #[serde(default)]
    events: Vec<Event>,
}

#[derive(Deserialize)]
struct Path {
    label: String,
    key: Option<String>,
    parent: Option<usize>,
    #[serde(default)]
    interval: bool,
    stride: Option<u32>,
}

impl From<Path> for raw::Path {
    fn from(Path { label, key, parent, interval, stride }: Path) -> Self {
        let name = Name { label: label.into(), key: key.map(Arc::from) };
        Self { parent, name, is_interval: interval, stride: stride.unwrap_or(1) }
    }
}

mostly_optional!(Event {
    name: String;
    count: u64,
    durations: Option<Stats>,
    scalars: Option<Scalars>,
});

#[derive(Deserialize)]
struct Scalars {
    count: u64,
    sum: Float,
    min: Float,
    max: Float,
    last: Float,
}

impl Scalars {
    fn checked(self) -> Result<devspan::Scalars> {
        ensure!(self.count > 0, "damaged: scalars with a count of 0");
        let [sum, min, max, last] = [self.sum, self.min, self.max, self.last].map(|float| float.0);
        Ok(devspan::Scalars(RawScalars { count: self.count, sum, min, max, last }))
    }
}
