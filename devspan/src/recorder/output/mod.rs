//! The files that a process writes: the run file and the timeline.
//!
//! Recording threads put plain data into an `Outlet`. Behind it, a `Sink` has a bounded queue and a
//! thread, on which a `Writer` makes the text and an `OutFile` takes it.

mod destination;
mod file;
mod os;
mod outlet;
mod run_file;
mod sink;
mod source;
pub mod timeline;

use std::prelude::rust_2024::*;
use std::sync::{Arc, Once};

use crate::error::{Error, ErrorKind};
use crate::summary::Summary;
use crate::sys::{environment, stderr};
use destination::Destination;
use outlet::Outlet;
use run_file::{Line, RunFile};
pub use source::{Iteration, Source, Stage};
use timeline::{MOST_SLOWEST, TIMELINE};

static RUN_FILE: Outlet<Line> = Outlet::new();

/// Each is spent when its variable is read, or when the program overrides that.
static RUN_FILE_VARIABLE: Once = Once::new();
static TIMELINE_VARIABLE: Once = Once::new();

/// A file that the program has asked for, or its wish to have none.
pub enum Choice {
    RunFile(Option<Destination>),
    /// With the number of iterations to keep, if not all.
    Timeline(Option<Destination>, Option<usize>),
}

impl Choice {
    pub fn run_file(path: Option<&str>) -> Result<Self, Error> {
        Ok(Self::RunFile(path.map(parse).transpose()?))
    }

    pub fn timeline(path: Option<&str>, slowest: Option<usize>) -> Result<Self, Error> {
        if slowest.is_some_and(|slowest| !(1..=MOST_SLOWEST).contains(&slowest)) {
            let message = format!("a flight recorder keeps from 1 to {MOST_SLOWEST} iterations");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(Self::Timeline(path.map(parse).transpose()?, slowest))
    }

    pub fn override_variable(&self) {
        match self {
            Self::RunFile(_) => RUN_FILE_VARIABLE.call_once(|| ()),
            Self::Timeline(..) => TIMELINE_VARIABLE.call_once(|| ()),
        }
    }

    /// Completes the file that was open before.
    pub fn apply(self) {
        match self {
            Self::RunFile(None) => RUN_FILE.close(),
            Self::RunFile(Some(to)) => RUN_FILE.open(to, RunFile::default()),
            Self::Timeline(None, _) => TIMELINE.close(),
            Self::Timeline(Some(to), slowest) => timeline::open(to, slowest),
        }
    }
}

fn parse(path: &str) -> Result<Destination, Error> {
    let message = || format!("cannot write to {path:?}: it takes {}", Destination::ACCEPTED);
    Destination::parse(path).ok_or_else(|| Error::new(ErrorKind::InvalidInput, message()))
}

/// Opens the files that the environment asks for. To be called when a profiler is switched on.
pub fn start() {
    let unless_off = |value: &str| match environment::switch(value) {
        Some(false) => Some(None),
        // `1` reads as a switch, and is not meant as a name.
        Some(true) => None,
        None => Destination::parse(value).map(Some),
    };
    let read = |name| environment::read(name, Destination::ACCEPTED, unless_off).flatten();
    RUN_FILE_VARIABLE.call_once(|| Choice::RunFile(read("DEVSPAN_OUT")).apply());
    TIMELINE_VARIABLE.call_once(|| {
        let accepted = format!("a number of iterations from 1 to {MOST_SLOWEST}");
        let slowest = environment::read("DEVSPAN_TRACE_SLOWEST", &accepted, |value| {
            let is_off = environment::switch(value) == Some(false);
            let slowest = value.parse().ok().filter(|slowest| (1..=MOST_SLOWEST).contains(slowest));
            (is_off || slowest.is_some()).then_some(slowest)
        });
        let (destination, slowest) = (read("DEVSPAN_TRACE"), slowest.flatten());
        if destination.is_none() && slowest.is_some() {
            stderr::warn_once("DEVSPAN_TRACE_SLOWEST has no effect without DEVSPAN_TRACE.".into());
        }
        Choice::Timeline(destination, slowest).apply();
    });
}

pub fn any_is_open() -> bool {
    RUN_FILE.is_open() || TIMELINE.is_open()
}

/// Tells both files of an iteration.
pub fn iteration(source: &Arc<Source>, iteration: Iteration, summary: &Summary) {
    if RUN_FILE.is_open() {
        RUN_FILE.send(Line { profiler_id: source.id, iteration, summary: summary.to_raw() });
    }
    if iteration.stage == Stage::Finished || !summary.is_empty() {
        timeline::iteration(source, iteration);
    }
}

/// Waits until the files hold all that they were sent.
pub fn complete() {
    RUN_FILE.complete();
    TIMELINE.complete();
}

pub fn close() {
    RUN_FILE.close();
    TIMELINE.close();
}
