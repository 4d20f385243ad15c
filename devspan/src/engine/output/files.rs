//! Which files are open. The environment chooses them at first. A `Switch` is the program's request
//! to complete the file of one kind, and to go on with another file or with none.

use std::sync::Once;

use super::destination::Destination;
use super::run_file::{RUN_FILE, RunFile};
use super::timeline::{Canvas, FlightRecorder, TIMELINE};
use crate::error::{Error, ErrorKind};
use crate::sys::{MOST_SLOWEST, settings};

/// Each is spent when its variable is read, or when the program overrides that.
static RUN_FILE_VARIABLE: Once = Once::new();
static TIMELINE_VARIABLE: Once = Once::new();

/// A file to go on with, or none.
pub enum Switch {
    RunFile(Option<Destination>),
    /// With the number of iterations to keep, if not all.
    Timeline(Option<Destination>, Option<usize>),
}

impl Switch {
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

    /// Switches at once, calls `then`, and waits until the earlier file is complete.
    pub fn apply(self, then: impl FnOnce()) {
        match self {
            Self::RunFile(to) => RUN_FILE.switch(to, RunFile::default(), then),
            Self::Timeline(to, None) => TIMELINE.switch(to, Canvas::default(), then),
            Self::Timeline(to, Some(most)) => TIMELINE.switch(to, FlightRecorder::new(most), then),
        }
    }
}

fn parse(path: &str) -> Result<Destination, Error> {
    let message = || format!("cannot write to {path:?}: it takes {}", Destination::ACCEPTED);
    Destination::parse(path).ok_or_else(|| Error::new(ErrorKind::InvalidInput, message()))
}

/// Opens the files that the environment asks for. To be called when a profiler is switched on.
pub fn start() {
    RUN_FILE_VARIABLE.call_once(|| {
        Switch::RunFile(settings::run_file(Destination::ACCEPTED, Destination::parse)).apply(|| ());
    });
    TIMELINE_VARIABLE.call_once(|| {
        let (destination, slowest) = settings::timeline(Destination::ACCEPTED, Destination::parse);
        Switch::Timeline(destination, slowest).apply(|| ());
    });
}

/// Waits until the files hold all that they were sent.
pub fn complete() {
    RUN_FILE.complete();
    TIMELINE.complete();
}

pub fn close() {
    Switch::RunFile(None).apply(|| ());
    Switch::Timeline(None, None).apply(|| ());
}
