//! A summary as a table. Each *line* shows one row, with *remarks* in its last column, and the
//! *notes* below the table explain the marks that it uses.
//!
//! ```text
//! Iteration 7: 1.25s
//! label      calls    host  share    self    mean     p99    gpu  gpu share  …  verdict
//! step           1  45.7ms   3.7%  45.6ms  45.7ms  45.7ms  1.24s      99.2%  …  queued
//! └─ kernel      4  41.2us   0.0%  41.2us  10.3us  11.0us  1.23s      98.4%  …  queued
//! ```

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::share::Shares;
use super::{activity, calls};
use crate::summary::keys::{ALL_KEYS, key_sums};
use crate::summary::{
    Balance, Event, Node, Row, Stats, Summary, Verdict, Work, active, at_least, cpu, total,
};
use crate::text::grid::{Align, Grid};
use crate::text::section::Section;
use crate::text::{self, Name, units};

const PENDING: &str = "pending: not finished when read. devspan::flush() waits for them.";
const DROPPED: &str = "dropped: the device was too far behind, as when devspan's events would have \
    filled its launch queue. Annotate fewer spans, or use `every`.";
const ESTIMATE: &str =
    "~: an estimate, since only some of these calls or their children were timed.";
const SYNCHRONISED: &str =
    "synchronised: the host waited for the device at both ends of these calls.";
const EVEN: &str =
    "even: the mean thread's time in its children, as a share of the busiest thread's.";
const EARLIER: &str = "earlier: this much was before the period began, and has no share of it.";
const PARTLY_ACTIVE: &str = ">=: some records were lost or had not come, or kernels were off for \
    some of the calls. devspan::flush() waits for records.";
const OTHER_STREAM: &str = "other stream: more work ran than the named stream had time for, so gpu \
    time misses some. Name the stream that the work is on.";
const OVERHEAD_INSIDE: &str =
    "overhead inside: devspan's work on its children is over 5% of this host time.";
const KEY_SUM: &str = "[*]: the sum of that label's keys.";
const KEYS_OVERLAP: &str =
    ">= in [*]: its keys may have run side by side, or one of them has `>=`.";

/// The columns that give way, least useful first. The totals stay, since they carry the marks.
#[rustfmt::skip]
const SPARE: &[&str] = &[
    "lag in", "lag out", "gpu p99", "p99", "gpu mean", "of peak", "gpu self", "mean", Grid::REMARKS,
    "gpu max", "launches", "flops", "bytes", "items", "waited", "max", "busy", "gpu share", "idle",
    "self", "verdict", "cpu", "share", "calls",
];

/// The aligned table of the call tree. Columns that would be empty are left out. With a width, as
/// in `{:80}`, so are the least useful ones until it fits.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Table::tree(self).text(f.width().filter(|&room| room > 0)))
    }
}

/// All that a summary displays.
pub struct Table {
    pub spans: Section,
    pub events: Section,
    pub slowest: Section,
    pub open: Section,
    pub kernels: Section,
    pub findings: Section,
}

impl Table {
    /// The call tree, and below it the intervals and the sums of keys.
    pub fn tree(summary: &Summary) -> Self {
        let (spans, intervals, sums) = (summary.tree(), summary.trees(true), key_sums(summary));
        let mut lines = Vec::new();
        flatten(&spans, None, &mut lines);
        for row in intervals.iter().map(Node::row) {
            let label = format!("{} (interval)", text::name(&row.name));
            lines.push(Line { label, row, holds_overhead: false });
        }
        for row in &sums {
            lines.push(Line { label: text::name(&row.name), row, holds_overhead: false });
        }
        let mut table = Self::new(summary, &lines, &Vec::from_iter(summary.rows()));
        if summary.is_empty() {
            table.spans.title.get_or_insert_default().push_str(", no spans");
        }
        table
    }

    /// These rows, in the given order and without the tree.
    pub fn flat(summary: &Summary, rows: &[&Row]) -> Self {
        let marked = names_holding_overhead(summary);
        let lines = Vec::from_iter(rows.iter().map(|&row| Line {
            label: text::name(&row.name),
            row,
            holds_overhead: marked.contains(&row.name),
        }));
        // A sum has the single calls of its keys again.
        let is_own = |row: &&Row| summary.get_keyed(row.label(), ALL_KEYS).is_some();
        let own = rows.iter().copied().filter(|row| row.key() != Some(ALL_KEYS) || is_own(row));
        Self::new(summary, &lines, &Vec::from_iter(own))
    }

    fn new(summary: &Summary, lines: &[Line<'_>], rows: &[&Row]) -> Self {
        let (title, grid) = (Some(title(summary)), grid(summary, lines));
        Self {
            spans: Section { title, grid, notes: notes(lines) },
            events: events(summary).into(),
            slowest: calls::tagged(rows),
            open: calls::open(summary.open()),
            kernels: activity::kernels(summary),
            findings: activity::findings(summary),
        }
    }

    /// Those that have anything, in order.
    pub fn sections(self) -> impl Iterator<Item = Section> {
        let Self { spans, events, slowest, open, kernels, findings } = self;
        [spans, events, slowest, open, kernels, findings].into_iter().filter(|it| !it.is_empty())
    }

    /// No line is wider than `room`, as far as the totals allow.
    pub fn text(self, room: Option<usize>) -> String {
        let sections = self.sections().map(|section| section.lines(room).concat().join("\n"));
        Vec::from_iter(sections).join("\n\n")
    }
}

/// The rows that are marked `overhead inside` at any of their places in the tree.
pub fn names_holding_overhead(summary: &Summary) -> BTreeSet<Name> {
    let (tree, mut lines) = (summary.tree(), Vec::new());
    flatten(&tree, None, &mut lines);
    lines.iter().filter(|line| line.holds_overhead).map(|line| line.row.name.clone()).collect()
}

/// A row and its label, drawn as a branch of the tree.
struct Line<'a> {
    label: String,
    row: &'a Row,
    holds_overhead: bool,
}

fn title(summary: &Summary) -> String {
    let [title, noun] =
        if summary.is_window() { ["Window", "window"] } else { ["Iteration", "iteration"] };
    let period = match summary.heading.totals_of {
        None => format!("{title} {}", summary.iteration()),
        Some(0) => "Totals".into(),
        Some(1) => format!("Totals of 1 {noun}"),
        Some(count) => format!("Totals of {count} {noun}s"),
    };
    let profiler = summary.profiler().map(|name| format!(" ({})", text::printable(name)));
    let (wall, activity) = (units::time(summary.wall()), activity::headline(summary));
    format!("{period}{}: {wall}{activity}", profiler.unwrap_or_default())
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
        lines.push(Line { label, row: node.row(), holds_overhead: node.holds_overhead() });
        flatten(node.children(), Some(&format!("{indent}{below}")), lines);
    }
}

fn grid(summary: &Summary, lines: &[Line<'_>]) -> Grid {
    let mut grid = Grid::with_spare(SPARE);
    grid.column("label", Align::Left, lines.iter().map(|line| Some(line.label.clone())));

    let shares = Shares::new(summary);
    let mut figure = |title, cell: &dyn Fn(&Row) -> Option<String>| {
        grid.column(title, Align::Right, lines.iter().map(|line| cell(line.row)));
    };
    figure("calls", &|row| (row.count() > 0).then(|| row.count().to_string()));
    figure("host", &|row| Some(at_least(total(row.host()?), row.host_is_partial())));
    figure("share", &|row| shares.host(row).map(units::percent));
    figure("cpu", &|row| Some(at_least(cpu(row)?, row.cpu_is_partial())));
    figure("self", &|row| Some(self_time(row.host()?)));
    figure("mean", &|row| Some(units::time(row.host()?.mean())));
    figure("p99", &|row| Some(units::time(row.host()?.quantile(0.99))));
    figure("max", &|row| Some(units::time(row.host()?.max())));
    figure("busy", &|row| Some(total(row.busy()?)));
    figure("gpu", &|row| Some(at_least(total(row.device()?), row.device_is_partial())));
    figure("gpu share", &|row| shares.device(row).map(units::percent));
    figure("gpu self", &|row| Some(self_time(row.device()?)));
    figure("gpu mean", &|row| Some(units::time(row.device()?.mean())));
    figure("gpu p99", &|row| Some(units::time(row.device()?.quantile(0.99))));
    figure("gpu max", &|row| Some(units::time(row.device()?.max())));
    figure("active", &|row| Some(active(row.activity()?)));
    // Work that is missing would be taken for gaps, whichever label it has.
    let has_true_gaps = summary.activity().is_some_and(|whole| !whole.is_partial());
    figure("idle", &|row| {
        row.activity().filter(|_| has_true_gaps)?.idle_share().map(units::percent)
    });
    figure("launches", &|row| Some(row.activity()?.launches().to_string()));
    figure("waited", &|row| {
        Some(row.activity()?.waited()).filter(|it| !it.is_zero()).map(units::time)
    });
    figure("bytes", &|row| rate(row.bytes()?, "B/s"));
    figure("of peak", &|row| row.bytes()?.share_of_peak().map(units::percent));
    figure("flops", &|row| rate(row.flops()?, "FLOP/s"));
    figure("items", &|row| rate(row.items()?, "/s"));
    figure("lag in", &|row| Some(units::time(row.lag()?.at_start())));
    figure("lag out", &|row| Some(units::time(row.lag()?.at_end())));

    let verdicts = lines.iter().map(|line| Some(line.row.verdict()?.to_string()));
    grid.column("verdict", Align::Left, verdicts);
    let notes = lines.iter().map(|line| remarks(line.row, line.holds_overhead));
    grid.column(Grid::REMARKS, Align::Left, notes);
    grid
}

fn self_time(stats: &Stats) -> String {
    units::marked(stats.self_time(), stats.self_time_is_estimate())
}

fn events(summary: &Summary) -> Grid {
    let mut grid = Grid::with_spare(&["min", "max", "mean", "longest"]);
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

pub fn remarks(row: &Row, holds_overhead: bool) -> Option<String> {
    let untimed = row.untimed();
    let reasons = untimed.reasons().map(|(reason, count)| (reason.name(), count));
    let lost = row.activity().map_or(0, |activity| activity.lost());
    let others =
        [("cancelled", row.cancelled()), ("synchronised", row.synchronised()), ("lost", lost)];
    let counts = reasons.chain(others).filter(|&(_, count)| count > 0);
    let mut remarks = Vec::from_iter(counts.map(|(what, count)| format!("{count} {what}")));
    let all_passed_over = row.count() > 0 && row.measures.details.asked == 0;
    if row.host().map_or(all_passed_over, Stats::is_estimate) {
        remarks.push(format!("{} timed", row.host().map_or(0, Stats::count)));
    }
    let spread =
        |it: Balance<'_>| format!("{} threads {:.0}% even", it.threads(), 100.0 * it.evenness());
    remarks.extend(row.balance().map(spread));
    remarks.extend(row.earlier().map(|earlier| format!("{} earlier", units::time(earlier))));
    remarks.extend(row.activity().and_then(|it| it.longest_wait()).map(text::printable));
    remarks.extend(row.measures.used_another_stream().then(|| "other stream".into()));
    remarks.extend(row.is_distorted().then(|| "overhead".into()));
    remarks.extend(holds_overhead.then(|| "overhead inside".into()));
    (!remarks.is_empty()).then(|| remarks.join(", "))
}

/// A line for each verdict and mark that the table shows.
fn notes(lines: &[Line<'_>]) -> Vec<String> {
    let shows = |wanted: &dyn Fn(&Row) -> bool| lines.iter().any(|line| wanted(line.row));
    let has_estimate =
        |row: &Row| row.host().into_iter().chain(row.device()).any(Stats::self_time_is_estimate);
    let has_events = shows(&|row| row.is_distorted() && row.device().is_some());
    let or_host = if has_events { ", or add `host`" } else { "" };
    let overhead = format!(
        "overhead: devspan costs over 5% of this time. Annotate the caller instead{or_host}. \
         `every = 64` cuts the cost, but not the error."
    );
    let is_blind = |row: &Row| row.verdict() == Some(Verdict::InStep) && row.activity().is_none();
    let is_sum = |row: &Row| row.key() == Some(ALL_KEYS);
    let is_partly_active = |row: &Row| row.activity().is_some_and(|it| it.is_partial());
    let marks = [
        (shows(&is_sum), KEY_SUM),
        (shows(&|row| is_sum(row) && is_partly_active(row)), KEYS_OVERLAP),
        (shows(&is_blind), "DEVSPAN_KERNELS=1 tells the work from the gaps, on every stream."),
        (shows(&Row::device_is_partial), ">=: only some of the calls have a gpu time."),
        (shows(&Row::host_is_partial), ">=: only some of the calls have a host time."),
        (shows(&|row| !is_sum(row) && is_partly_active(row)), PARTLY_ACTIVE),
        (shows(&Row::cpu_is_partial), ">=: only some of the calls have a cpu time."),
        (shows(&|row| row.balance().is_some()), EVEN),
        (shows(&|row| row.measures.used_another_stream()), OTHER_STREAM),
        (shows(&|row| row.untimed().pending() > 0), PENDING),
        (shows(&|row| row.untimed().dropped() > 0), DROPPED),
        (shows(&has_estimate), ESTIMATE),
        (shows(&|row| row.synchronised() > 0), SYNCHRONISED),
        (shows(&|row| row.earlier().is_some()), EARLIER),
        (shows(&Row::is_distorted), &overhead),
        (lines.iter().any(|line| line.holds_overhead), OVERHEAD_INSIDE),
    ];
    let verdicts = Verdict::ALL.into_iter().filter(|&it| shows(&|row| row.verdict() == Some(it)));
    let marks = marks.into_iter().filter(|&(is_shown, _)| is_shown).map(|(_, note)| note.into());
    verdicts.map(|verdict| format!("{verdict}: {}", verdict.advice())).chain(marks).collect()
}
