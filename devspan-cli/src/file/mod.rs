//! Reads a run file, one iteration at a time.

mod lines;
mod schema;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::BufRead;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use devspan::__raw::RawSummary;
use devspan::__raw::run_file::{Header, Standing};

use crate::console::counted;
use lines::{Line, Lines};
pub use schema::{Record, header, record};

#[derive(Debug, PartialEq)]
pub struct Iteration {
    pub summary: RawSummary,
    pub standing: Standing,
}

/// All that a file says besides its iterations.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub header: Header,
    pub first: Option<Mark>,
    /// The wall time of the profiler that ran for longest.
    pub length: Duration,
    pub warnings: Vec<String>,
}

/// Enough of an iteration's line to know it again in another file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub standing: Standing,
    pub iteration: u64,
    pub wall: Duration,
}

impl Mark {
    fn of(Iteration { summary, standing }: &Iteration) -> Self {
        Self { standing: *standing, iteration: summary.iteration, wall: summary.wall }
    }
}

/// Gives each iteration to `take`. Unfinished ones come last, because a later line can replace them.
pub fn read(
    name: &str,
    input: impl BufRead,
    mut take: impl FnMut(Iteration) -> Result<()>,
) -> Result<Source> {
    let mut lines = Lines::new(name, input);
    let mut header = first_line(name, &mut lines)?;

    let mut walls = BTreeMap::<u64, Duration>::new();
    let mut take = |iteration: Iteration| {
        let wall = walls.entry(iteration.standing.profiler_id).or_default();
        *wall = wall.saturating_add(iteration.summary.wall);
        take(iteration)
    };
    let mut first = None;
    let mut warnings = Vec::new();
    let mut unfinished = BTreeMap::new();
    let mut dropped = BTreeMap::<&str, u64>::new();
    let (mut met_unknown, mut has_end) = (false, false);
    let (mut has_iterations, mut has_windows) = (false, false);
    while let Some(line) = lines.next()? {
        let record = match schema::record(line.bytes) {
            Err(_) if is_cut(&line) => {
                warnings.push(format!("{}: the last line is cut, and is left out", line.place()));
                break;
            }
            record => record.with_context(|| line.place())?,
        };
        has_end = matches!(record, Record::End);
        match record {
            Record::Iteration(iteration) => {
                has_windows |= iteration.summary.is_window;
                has_iterations |= !iteration.summary.is_window;
                first.get_or_insert(Mark::of(&iteration));
                let id = (iteration.standing.profiler_id, iteration.summary.iteration);
                if iteration.standing.is_unfinished {
                    unfinished.insert(id, iteration);
                } else {
                    unfinished.remove(&id);
                    take(iteration).with_context(|| line.place())?;
                }
            }
            Record::Device(device) => header.devices.push(device),
            Record::Dropped { iterations, cause } => {
                let sum = dropped.entry(cause).or_default();
                *sum = sum.saturating_add(iterations);
            }
            // It may as well be a damaged line, whose figures would go missing unseen.
            Record::Unknown(kind) if !std::mem::replace(&mut met_unknown, true) => {
                let place = line.place();
                warnings.push(format!(
                    "{place}: lines of unknown kinds, such as `{kind:.40}`, are left out"
                ));
            }
            Record::End | Record::Resumed | Record::Unknown(_) => {}
        }
    }
    unfinished.into_values().try_for_each(take).with_context(|| name.to_owned())?;

    if header.marks_end && !has_end {
        warnings.push(format!(
            "{name}: the file is incomplete, so the figures may lack the end of the run. \
             The program is still running, was killed, or could not write"
        ));
    }
    let noun = match (has_iterations, has_windows) {
        (true, true) => "line",
        (false, true) => "window",
        (_, false) => "iteration",
    };
    warnings.extend(dropped.into_iter().map(|(cause, iterations)| {
        format!("{name}: the figures lack {} that {cause}", counted(iterations, noun))
    }));
    let length = walls.into_values().max().unwrap_or_default();
    Ok(Source { name: name.into(), header, first, length, warnings })
}

/// Reads no further than the first iteration, so it finds neither the length nor any warning.
pub fn beginning(name: &str, input: impl BufRead) -> Result<Source> {
    let mut lines = Lines::new(name, input);
    let header = first_line(name, &mut lines)?;
    let mut first = None;
    while first.is_none()
        && let Some(line) = lines.next()?
    {
        if let Ok(Record::Iteration(iteration)) = schema::record(line.bytes) {
            first = Some(Mark::of(&iteration));
        }
    }
    Ok(Source { name: name.into(), header, first, length: Duration::ZERO, warnings: Vec::new() })
}

fn first_line(name: &str, lines: &mut Lines<'_, impl BufRead>) -> Result<Header> {
    let Some(line) = lines.next()? else {
        bail!("{name}:1: the file is empty, and a run file starts with a header");
    };
    schema::header(line.bytes).with_context(|| line.place())
}

fn is_cut(line: &Line<'_>) -> bool {
    !line.is_ended && serde_json::from_slice::<serde_json::Value>(line.bytes).is_err()
}
