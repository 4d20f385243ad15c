//! Opens the run file and the timeline, and remembers where they go. The `DEVSPAN_*` variables
//! choose that at first, and the program may override them. A forked child inherits the choices,
//! and opens files of its own beside its parent's.

use std::sync::Mutex;

use super::destination::Destination;
use super::run_file::{RUN_FILE, RunFile};
use super::sink::Target;
use super::timeline::{self, TIMELINE};
use crate::engine::model::switches;
use crate::sys::{PerProcess, inherit, lock, settings};

/// Where one of the two files goes, if anywhere.
#[derive(Clone)]
struct Choice {
    to: Option<Destination>,
    /// How many iterations a timeline keeps, if not all.
    slowest: Option<usize>,
}

#[derive(Default)]
struct Files {
    run_file: State,
    timeline: State,
}

#[derive(Default)]
struct State {
    /// Absent until the variable has been read or overridden.
    choice: Option<Choice>,
    is_in_force: bool,
}

static FILES: PerProcess<Mutex<Files>> = PerProcess::new(|parents| {
    let for_a_child = |it: &mut Files| Files {
        run_file: it.run_file.for_a_child(),
        timeline: it.timeline.for_a_child(),
    };
    Mutex::new(inherit(parents, for_a_child).unwrap_or_default())
});

impl State {
    fn chosen(choice: Choice) -> Self {
        Self { choice: Some(choice), is_in_force: true }
    }

    fn for_a_child(&self) -> Self {
        let own = |it: Choice| Choice { to: it.to.and_then(Destination::for_a_child), ..it };
        Self { choice: self.choice.clone().map(own), is_in_force: false }
    }

    /// Gives the choice to put into force, unless that has been done.
    fn start(&mut self, of_variable: impl FnOnce() -> Choice) -> Option<Choice> {
        let is_new = !std::mem::replace(&mut self.is_in_force, true);
        is_new.then(|| self.choice.get_or_insert_with(of_variable).clone())
    }
}

/// Opens the files that have been chosen and are not open. To be called when a profiler is switched
/// on. False if there was nothing to do.
pub fn start() -> bool {
    let Files { run_file, timeline } = &mut *lock(&FILES);
    let is_first = !run_file.is_in_force || !timeline.is_in_force;
    let of_variable = || Choice {
        to: settings::run_file(Destination::ACCEPTED, Destination::parse),
        slowest: None,
    };
    if let Some(Choice { to, .. }) = run_file.start(of_variable) {
        RUN_FILE.switch(to.map(Target::File), Box::<RunFile>::default(), || ());
    }
    let of_variables = || {
        let (to, slowest) = settings::timeline(Destination::ACCEPTED, Destination::parse);
        Choice { to, slowest }
    };
    if let Some(Choice { to, slowest }) = timeline.start(of_variables) {
        TIMELINE.switch(to.map(Target::File), timeline::writer(slowest), || ());
    }
    is_first
}

/// Overrides `DEVSPAN_OUT`. The caller switches the outlet.
pub fn choose_run_file(to: Option<Destination>) {
    lock(&FILES).run_file = State::chosen(Choice { to, slowest: None });
}

/// Overrides `DEVSPAN_TRACE` and `DEVSPAN_TRACE_SLOWEST`. The caller switches the outlet.
pub fn choose_timeline(to: Option<Destination>, slowest: Option<usize>) {
    lock(&FILES).timeline = State::chosen(Choice { to, slowest });
}

/// Waits until the files hold all that they were sent.
pub fn complete(and_close: bool) {
    RUN_FILE.complete(and_close);
    if RUN_FILE.is_open() {
        // Each lane's next span then tells the file that it is complete no longer.
        switches::changed();
    }
    TIMELINE.complete(and_close);
}
