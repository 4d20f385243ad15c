//! The settings of the whole process: its files, its windows and its budget.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::environment;
use crate::engine::activity::service;
use crate::engine::collect::{Collector, Plan, saving, timer};
use crate::engine::output::{Destination, Outlet, Payload, Target, Writer, files};
use crate::engine::output::{RUN_FILE, RunFile, TIMELINE, timeline};
use crate::engine::profiler;
use crate::error::{Error, ErrorKind};
use crate::sys::{MOST_SLOWEST, WINDOWS, inside, lock, stderr};

pub fn set_run_file(path: Option<&str>) -> Result<(), Error> {
    let to = destination(path)?;
    inside::run(|| files::choose_run_file(to.clone()));
    switch(&RUN_FILE, to, Box::<RunFile>::default(), |it| saving::cut_run_file(it, path.is_some()));
    Ok(())
}

pub fn set_timeline(path: Option<&str>, slowest: Option<usize>) -> Result<(), Error> {
    if slowest.is_some_and(|slowest| !(1..=MOST_SLOWEST).contains(&slowest)) {
        let message = format!("a flight recorder keeps from 1 to {MOST_SLOWEST} iterations");
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    let to = destination(path)?;
    inside::run(|| files::choose_timeline(to.clone(), slowest));
    switch(&TIMELINE, to, timeline::writer(slowest), saving::write_all);
    Ok(())
}

pub fn set_window(interval: Option<Duration>) {
    let interval = interval.map(|it| it.clamp(*WINDOWS.start(), *WINDOWS.end()));
    change_plan(|plan| plan.window = interval);
}

pub fn set_budget(share: Option<f64>) {
    match share {
        Some(bad) if !(bad > 0.0 && bad <= 1.0) => {
            stderr::warn_once(format!(
                "ignoring a budget of {bad}: it takes a share such as 0.01."
            ));
        }
        _ => change_plan(|plan| plan.budget = share),
    }
}

/// While it is on, a profiler that has ended no iteration is exported in windows.
pub fn set_exporting(is_on: bool) {
    change_plan(|plan| plan.is_exporting = is_on);
}

fn change_plan(change: impl FnOnce(&mut Plan)) {
    inside::run(|| timer::change(change));
}

fn destination(path: Option<&str>) -> Result<Option<Destination>, Error> {
    let Some(path) = path else { return Ok(None) };
    profiler::expect_recording()?;
    let message = || format!("cannot write to {path:?}: it takes {}", Destination::ACCEPTED);
    Destination::parse(path).map(Some).ok_or_else(|| Error::new(ErrorKind::InvalidInput, message()))
}

/// Has each collector `complete` the outlet's file, without waiting for a device, and opens the
/// next.
fn switch<T: Payload>(
    outlet: &Outlet<T>,
    to: Option<Destination>,
    writer: Box<dyn Writer<T>>,
    complete: impl Fn(&mut Collector),
) {
    environment::obey();
    // The first profiler installs the exit handler, which completes the files.
    inside::run(profiler::global);
    let profilers = profiler::all();
    inside::run(|| {
        service::catch_up();
        // All stay locked until the switch, so that no iteration falls between the two files.
        let open = profilers.iter().filter(|profiler| !profiler.is_closed.load(Relaxed));
        let mut collectors: Vec<_> = open.map(|profiler| lock(&profiler.collector)).collect();
        if outlet.has_a_file() {
            for collector in &mut collectors {
                complete(collector);
            }
        }
        outlet.switch(to.map(Target::File), writer, || drop(collectors));
        timer::note_files();
    });
}
