//! Which files are open. The environment chooses them at first, and the program may switch later. A
//! forked child opens its own, beside those that its parent had chosen.

use std::sync::Mutex;

use super::destination::Destination;
use super::run_file::{RUN_FILE, RunFile};
use super::sink::Target;
use super::timeline::{self, TIMELINE};
use crate::engine::model::switches;
use crate::sys::{PerProcess, inherit, lock, settings};

/// A file, if any, and for a timeline how many of the slowest it keeps.
type Choice = (Option<Destination>, Option<usize>);

/// For the run file and the timeline: what the program has chosen, and whether that is in force.
#[derive(Default)]
struct Choices([(Option<Choice>, bool); 2]);

static CHOICES: PerProcess<Mutex<Choices>> = PerProcess::new(|parents| {
    let for_a_child = |(choice, _): (Option<Choice>, bool)| {
        (choice.map(|(to, slowest)| (to.and_then(|to| to.for_a_child()), slowest)), false)
    };
    Mutex::new(inherit(parents, |it| Choices(it.0.clone().map(for_a_child))).unwrap_or_default())
});

/// Opens the files that have been chosen and are not open. To be called when a profiler is switched on.
/// False if there was nothing to do.
pub fn start() -> bool {
    let [(run_file, has_run_file), (timeline, has_timeline)] = &mut lock(&CHOICES).0;
    let is_first = !*has_run_file || !*has_timeline;
    if !std::mem::replace(has_run_file, true) {
        let variable = || (settings::run_file(Destination::ACCEPTED, Destination::parse), None);
        let (to, _) = run_file.get_or_insert_with(variable).clone();
        RUN_FILE.switch(to.map(Target::File), Box::<RunFile>::default(), || ());
    }
    if !std::mem::replace(has_timeline, true) {
        let variable = || settings::timeline(Destination::ACCEPTED, Destination::parse);
        let (to, slowest) = timeline.get_or_insert_with(variable).clone();
        TIMELINE.switch(to.map(Target::File), timeline::writer(slowest), || ());
    }
    is_first
}

/// Overrides the variable. The caller switches the outlet.
pub fn choose(is_timeline: bool, choice: Choice) {
    lock(&CHOICES).0[usize::from(is_timeline)] = (Some(choice), true);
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
