//! ```text
//! Iteration 7: 1.25s
//! label      calls    host  share    self    mean     p99    gpu  gpu share  …  verdict
//! step           1  45.7ms   3.7%  45.6ms  45.7ms  45.7ms  1.24s      99.2%  …  queued
//! └─ kernel      4  41.2us   0.0%  41.2us  10.3us  11.0us  1.23s      98.4%  …  queued
//! ```

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

use super::grid::{Align, Grid};
use super::{text, units};
use crate::summary::Summary;
use crate::summary::event::Event;
use crate::summary::lag::Verdict;
use crate::summary::row::Row;
use crate::summary::tree::Node;
use crate::summary::work::Work;

/// The aligned table of the call tree. Columns that would be empty are left out.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", title(self))?;
        if self.is_empty() {
            return write!(f, ", no spans");
        }
        let (spans, intervals) = (self.tree(), self.trees(true));
        let mut lines = Vec::new();
        flatten(&spans, None, &mut lines);
        lines.extend(
            intervals
                .iter()
                .map(Node::row)
                .map(|row| Line { label: format!("{} (interval)", text::name(&row.name)), row }),
        );
        f.write_str(&below_title(self, &lines))
    }
}

/// The table of some of `summary`'s rows, in the given order and without the tree.
pub fn flat_table(summary: &Summary, rows: &[&Row]) -> String {
    let lines: Vec<_> = rows.iter().map(|row| Line { label: text::name(&row.name), row }).collect();
    title(summary) + &below_title(summary, &lines)
}

fn below_title(summary: &Summary, lines: &[Line<'_>]) -> String {
    let mut text = String::new();
    if !lines.is_empty() {
        text += &format!("\n{}", grid(summary, lines));
    }
    if summary.events().next().is_some() {
        text += &format!("\n\n{}", events(summary));
    }
    notes(lines).iter().fold(text, |text, note| text + "\n" + note)
}

/// A row and its label, drawn as a branch of the tree.
struct Line<'a> {
    label: String,
    row: &'a Row,
}

fn title(summary: &Summary) -> String {
    let period = match summary.heading.totals_of {
        None => format!("Iteration {}", summary.iteration()),
        Some(0) => "Totals".into(),
        Some(1) => "Totals of 1 iteration".into(),
        Some(iterations) => format!("Totals of {iterations} iterations"),
    };
    let profiler =
        summary.heading.profiler.as_ref().map(|name| format!(" ({})", text::printable(name)));
    format!("{period}{}: {}", profiler.unwrap_or_default(), units::time(summary.wall()))
}

/// `indent` is absent for the roots, which hang from no branch.
fn flatten<'a>(nodes: &'a [Node], indent: Option<&str>, lines: &mut Vec<Line<'a>>) {
    for (at, node) in nodes.iter().enumerate() {
        let (branch, below) = match indent {
            None => ("", ""),
            Some(_) if at + 1 == nodes.len() => ("└─ ", "   "),
            Some(_) => ("├─ ", "│  "),
        };
        let indent = indent.unwrap_or("");
        let label = format!("{indent}{branch}{}", text::name(&node.row().name));
        lines.push(Line { label, row: node.row() });
        flatten(node.children(), Some(&format!("{indent}{below}")), lines);
    }
}

fn grid(summary: &Summary, lines: &[Line<'_>]) -> Grid {
    let mut grid = Grid::default();
    grid.column("label", Align::Left, lines.iter().map(|line| Some(line.label.clone())));

    let mut figure = |title, cell: &dyn Fn(&Row) -> Option<String>| {
        grid.column(title, Align::Right, lines.iter().map(|line| cell(line.row)));
    };
    figure("calls", &|row| (row.count() > 0).then(|| row.count().to_string()));
    let at_least = |is_partial| if is_partial { ">=" } else { "" };
    figure("host", &|row| {
        Some(format!("{}{}", at_least(row.host_is_partial()), units::total(row.host()?)))
    });
    figure("share", &|row| units::share(row.host()?.total(), summary.wall()));
    figure("self", &|row| Some(units::self_time(row.host()?)));
    figure("mean", &|row| Some(units::time(row.host()?.mean())));
    figure("p99", &|row| Some(units::time(row.host()?.quantile(0.99))));
    figure("busy", &|row| Some(units::total(row.busy()?)));
    figure("gpu", &|row| {
        Some(format!("{}{}", at_least(row.device_is_partial()), units::total(row.device()?)))
    });
    let period = device_period(summary);
    figure("gpu share", &|row| units::share(row.device()?.total(), period));
    figure("gpu self", &|row| Some(units::self_time(row.device()?)));
    figure("gpu mean", &|row| Some(units::time(row.device()?.mean())));
    figure("gpu p99", &|row| Some(units::time(row.device()?.quantile(0.99))));
    figure("bytes", &|row| rate(row.bytes()?, "B/s"));
    figure("flops", &|row| rate(row.flops()?, "FLOP/s"));
    figure("items", &|row| rate(row.items()?, "/s"));
    figure("lag in", &|row| Some(units::time(row.lag()?.at_start())));
    figure("lag out", &|row| Some(units::time(row.lag()?.at_end())));

    let mut words = |title, cell: &dyn Fn(&Row) -> Option<String>| {
        grid.column(title, Align::Left, lines.iter().map(|line| cell(line.row)));
    };
    words("verdict", &|row| Some(row.verdict()?.to_string()));
    words("notes", &remarks);
    grid
}

/// While the host runs ahead, an iteration takes longer on a stream than on the host.
fn device_period(summary: &Summary) -> Duration {
    let mut streams = BTreeMap::<_, Duration>::new();
    for (seat, measures) in summary.parts() {
        if let Some(device) = &measures.details.device {
            *streams.entry(&seat.stream).or_default() += device.self_time();
        }
    }
    streams.into_values().fold(summary.wall(), Duration::max)
}

fn events(summary: &Summary) -> Grid {
    let mut grid = Grid::default();
    grid.column("event", Align::Left, summary.events().map(|(name, _)| Some(text::label(name))));
    let mut figure = |title, cell: &dyn Fn(&Event) -> Option<String>| {
        grid.column(title, Align::Right, summary.events().map(|(_, event)| cell(event)));
    };
    figure("count", &|event| Some(event.count().to_string()));
    figure("total", &|event| Some(units::time(event.durations()?.total())));
    figure("longest", &|event| Some(units::time(event.durations()?.max())));
    figure("last", &|event| Some(units::number(event.scalars()?.last())));
    figure("mean", &|event| Some(units::number(event.scalars()?.mean())));
    figure("min", &|event| Some(units::number(event.scalars()?.min())));
    figure("max", &|event| Some(units::number(event.scalars()?.max())));
    grid
}

fn rate(work: Work, unit: &str) -> Option<String> {
    Some(units::rate(work.per_second()?) + unit)
}

pub fn remarks(row: &Row) -> Option<String> {
    let untimed = row.untimed();
    let counts = untimed.reasons().map(|(reason, count)| (reason.name(), count));
    let counts =
        counts.chain([("cancelled", row.cancelled()), ("synchronised", row.synchronised())]);
    let mut remarks: Vec<String> = counts
        .filter(|&(_, count)| count > 0)
        .map(|(what, count)| format!("{count} {what}"))
        .collect();
    let timed = row.host().map_or(0, |host| host.count());
    if row
        .host()
        .map_or(row.count() > 0 && row.measures.details.asked == 0, |host| host.is_estimate())
    {
        remarks.push(format!("{timed} timed"));
    }
    if row.is_distorted() {
        remarks.push("overhead".into());
    }
    (!remarks.is_empty()).then(|| remarks.join(", "))
}

/// A line for each mark and verdict that the table shows.
fn notes(lines: &[Line<'_>]) -> Vec<String> {
    let shows = |wanted: &dyn Fn(&Row) -> bool| lines.iter().any(|line| wanted(line.row));
    let mut notes = Vec::new();
    for verdict in Verdict::ALL {
        if shows(&|row| row.verdict() == Some(verdict)) {
            notes.push(format!("{verdict}: {}", verdict.advice()));
        }
    }
    if shows(&Row::device_is_partial) {
        notes.push(">=: only some of the calls have a gpu time.".into());
    }
    if shows(&|row| row.host_is_partial()) {
        notes.push(">=: only some of the calls have a host time.".into());
    }
    if shows(&|row| row.untimed().pending() > 0) {
        notes.push("pending: not finished when read. devspan::flush() waits for them.".into());
    }
    if shows(&|row| row.host().into_iter().chain(row.device()).any(|time| time.0.self_is_estimate))
    {
        notes.push(
            "~: an estimate, since only some of these calls or their children were timed.".into(),
        );
    }
    if shows(&|row| row.synchronised() > 0) {
        notes.push(
            "synchronised: the host waited for the device at both ends of these calls.".into(),
        );
    }
    if shows(&Row::is_distorted) {
        let records_events = shows(&|row| row.is_distorted() && row.device().is_some());
        notes.push(format!(
            "overhead: devspan costs over 5% of this time. \
             Annotate the caller instead{}. `every = 64` cuts the cost, but not the error.",
            if records_events { ", or add `host`" } else { "" }
        ));
    }
    notes
}
