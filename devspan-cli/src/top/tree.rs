//! The section with each profiler's call tree.

use std::time::Duration;

use devspan::__raw::{self as raw, text, units};
use devspan::{Node, Row};

use super::columns::{Columns, Kind, cut};
use super::figure::{Figure, Place};
use super::recent::Profile;
use super::section::{Section, Tone};
use super::view::View;
use super::watch::{Snapshot, State};

/// A line of the tree. It has no row if it is there only for its children's sake.
struct Branch<'a> {
    profile: &'a Profile,
    label: String,
    place: Place,
    row: Option<&'a Row>,
}

pub fn section(snapshot: &Snapshot, view: &View, width: usize) -> Section {
    let (mut branches, mut starts) = (Vec::new(), Vec::new());
    for profile in &snapshot.profiles {
        starts.push((branches.len(), profile));
        flatten(profile, &profile.spans, Place::ABOVE_SPANS, None, view, &mut branches);
        let spans = branches.len();
        flatten(profile, &profile.intervals, Place::ABOVE_INTERVALS, None, view, &mut branches);
        branches[spans..].iter_mut().for_each(|branch| branch.label += " (interval)");
    }
    let otherwise = match (&snapshot.profiles[..], view.patterns.text.is_empty()) {
        ([], _) => "nothing has come yet",
        (_, true) => "no span has ended",
        (_, false) => "no label matches the filter",
    };
    let tones = branches.iter().map(|_| Tone::Plain);
    let mut section = Section::new(columns(&branches, view), width, tones, otherwise);
    if snapshot.profiles.len() > 1 {
        for (start, profile) in starts.into_iter().rev() {
            let heading = format!("{}: {}", name(profile, snapshot), period(profile, snapshot));
            section.rows.insert(start, (Tone::Strong, cut(&heading, width)));
        }
    }
    section
}

/// Those that some row has.
pub fn figures(snapshot: &Snapshot, view: &View) -> Vec<Figure> {
    let is_in = |figure: Figure, Profile { summary, .. }: &Profile| {
        summary.rows().iter().any(|row| figure.value(row, view.clock, summary.wall()).is_some())
    };
    let is_known = |&figure: &Figure| snapshot.profiles.iter().any(|it| is_in(figure, it));
    Figure::ALL.into_iter().filter(is_known).collect()
}

/// Tells `profile` from the others.
pub fn name(profile: &Profile, snapshot: &Snapshot) -> String {
    let Some(name) = profile.summary.profiler() else { return "(global)".into() };
    let alike = snapshot.profiles.iter().filter(|it| it.summary.profiler() == Some(name));
    let number = (alike.count() > 1).then(|| format!(" #{}", profile.id));
    text::label(name) + &number.unwrap_or_default()
}

/// `the last 10.0s, GPU active 9.20s (92.0%)`
pub fn period(profile: &Profile, snapshot: &Snapshot) -> String {
    let mut text = format!("the last {}", units::time(profile.summary.wall()));
    let silence = profile.silence.filter(|_| snapshot.state == State::Running);
    text.extend(silence.map(|time| {
        let time = humantime::format_duration(Duration::from_secs(time.as_secs()));
        format!(", then nothing for {time}")
    }));
    text + &raw::headline(&profile.summary)
}

/// `indent` is absent for the roots, which hang from no branch.
fn flatten<'a>(
    profile: &'a Profile,
    nodes: &'a [Node],
    parent: Place,
    indent: Option<&str>,
    view: &View,
    branches: &mut Vec<Branch<'a>>,
) {
    let wall = profile.summary.wall();
    let value = |node: &Node| view.sort.value(node.row(), view.clock, wall).unwrap_or(-1.0);
    let shown = nodes.iter().filter(|node| is_shown(node, view));
    let mut shown = Vec::from_iter(shown.map(|node| (value(node), node)));
    shown.sort_by(|one, other| other.0.total_cmp(&one.0));
    for (at, (_, node)) in shown.iter().enumerate() {
        let (branch, below) = match indent {
            None => ("", ""),
            Some(_) if at + 1 == shown.len() => ("└─ ", "   "),
            Some(_) => ("├─ ", "│  "),
        };
        let (indent, row) = (indent.unwrap_or(""), node.row());
        let label = format!("{indent}{branch}{}", text::name(raw::parts_of_row(row).0));
        let place = parent.child(row);
        let row = view.patterns.allow(row.label()).then_some(row);
        branches.push(Branch { profile, label, place, row });
        flatten(profile, node.children(), place, Some(&format!("{indent}{below}")), view, branches);
    }
}

fn is_shown(node: &Node, view: &View) -> bool {
    view.patterns.allow(node.row().label()) || node.children().iter().any(|it| is_shown(it, view))
}

fn columns(branches: &[Branch<'_>], view: &View) -> Columns {
    let mut columns = Columns::default();
    columns.add("label", Kind::Text, 0, branches.iter().map(|it| Some(it.label.clone())));
    for figure in Figure::ALL {
        let rank = match figure {
            _ if figure == view.sort => 1,
            Figure::Calls | Figure::Host => 2,
            Figure::Gpu | Figure::Active => 3,
            Figure::P99 | Figure::Max => 4,
            Figure::P50 => 5,
        };
        let title =
            format!("{}{}", if figure == view.sort { "▾" } else { "" }, figure.title(view.clock));
        let cell = |it: &Branch<'_>| figure.cell(it.row?, view.clock, it.profile.summary.wall());
        columns.add(&title, Kind::Number, rank, branches.iter().map(cell));
    }
    let idle = |it: &Branch<'_>| {
        // Work that is missing would be taken for gaps, whichever label it has.
        it.profile.summary.activity().filter(|whole| !whole.is_partial())?;
        it.row?.activity()?.idle_share().map(units::percent)
    };
    columns.add("idle", Kind::Number, 7, branches.iter().map(idle));
    let sparklines = branches.iter().map(|branch| sparkline(branch, view));
    columns.add(&view.sort.title(view.clock), Kind::Sparkline, 6, sparklines);
    let verdicts = branches.iter().map(|it| Some(it.row?.verdict()?.to_string()));
    columns.add("verdict", Kind::Stamp, 8, verdicts);
    columns.add("notes", Kind::Text, 9, branches.iter().map(|it| raw::remarks(it.row?, false)));
    columns
}

/// From 0 to the row's highest. A step without a value is blank, and one step alone makes no line.
fn sparkline(branch: &Branch<'_>, view: &View) -> Option<String> {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let steps = branch.row.map(|_| &branch.profile.bars).filter(|steps| steps.len() > 1)?;
    let values = steps.iter().map(|step| step.get(&branch.place));
    let values =
        Vec::from_iter(values.map(|it| it.map_or(0.0, |it| it.get(view.sort, view.clock))));
    let highest = values.iter().copied().fold(0.0, f32::max);
    let bar = |&value: &f32| match value > 0.0 {
        true => BARS[((value / highest * 7.0).round() as usize).min(7)],
        false => ' ',
    };
    (highest > 0.0).then(|| values.iter().map(bar).collect())
}
