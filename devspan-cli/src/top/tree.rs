//! The section with each profiler's call tree, and below it the intervals and the sums of keys.

use std::time::Duration;

use devspan::__raw::{self as raw, Name, text, units};
use devspan::{Node, Row};

use super::columns::{Columns, Kind, cut};
use super::figure::{Figure, Place};
use super::recent::Profile;
use super::section::{Section, Tone};
use super::view::View;
use super::watch::{Snapshot, State};
use crate::filter::Picked;

/// A line of the tree.
struct Branch<'a> {
    profile: &'a Profile,
    label: String,
    /// Where the bars of its sparkline are kept, if it has any.
    place: Option<Place>,
    /// Absent if the filter hides it, and it is there only for its children's sake.
    row: Option<&'a Row>,
}

/// Gathers the lines of one profiler that the filter leaves, in the chosen order.
struct Walk<'a> {
    profile: &'a Profile,
    view: &'a View,
    picked: &'a Picked,
    branches: Vec<Branch<'a>>,
}

pub fn section(snapshot: &Snapshot, view: &View, picked: &Picked, width: usize) -> Section {
    let key_sums = Vec::from_iter(snapshot.profiles.iter().map(|it| it.key_sums(picked)));
    let (mut branches, mut starts) = (Vec::new(), Vec::new());
    for (profile, key_sums) in snapshot.profiles.iter().zip(&key_sums) {
        starts.push((branches.len(), profile));
        let mut walk = Walk { profile, view, picked, branches: Vec::new() };
        walk.add_nodes(&profile.spans, Place::ABOVE_SPANS, None);
        walk.add_intervals();
        walk.add_key_sums(key_sums);
        branches.append(&mut walk.branches);
    }
    let otherwise = match (&snapshot.profiles[..], view.filter.is_empty()) {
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

/// The figures that some row has.
pub fn figures(snapshot: &Snapshot, view: &View) -> Vec<Figure> {
    let is_in = |figure: Figure, Profile { summary, .. }: &Profile| {
        summary.rows().iter().any(|row| figure.value(row, view.clock, summary.wall()).is_some())
    };
    let is_known = |&figure: &Figure| snapshot.profiles.iter().any(|it| is_in(figure, it));
    Figure::ALL.into_iter().filter(is_known).collect()
}

/// The name of `profile`, with its ID if another has the same name.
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

impl<'a> Walk<'a> {
    /// `indent` is absent for the roots, which hang from no branch.
    fn add_nodes(&mut self, nodes: &'a [Node], parent: Place, indent: Option<&str>) {
        let shown = self.sorted(nodes.iter().filter(|node| self.shows(node)), Node::row);
        for (at, node) in shown.iter().enumerate() {
            let (branch, below) = match indent {
                None => ("", ""),
                Some(_) if at + 1 == shown.len() => ("└─ ", "   "),
                Some(_) => ("├─ ", "│  "),
            };
            let (indent, row) = (indent.unwrap_or(""), node.row());
            let (name, place) = (name_of(row), parent.child(row));
            self.branches.push(Branch {
                profile: self.profile,
                label: format!("{indent}{branch}{}", text::name(name)),
                place: Some(place),
                row: self.picked.has(name).then_some(row),
            });
            self.add_nodes(node.children(), place, Some(&format!("{indent}{below}")));
        }
    }

    fn add_intervals(&mut self) {
        let first = self.branches.len();
        self.add_nodes(&self.profile.intervals, Place::ABOVE_INTERVALS, None);
        for branch in &mut self.branches[first..] {
            branch.label += " (interval)";
        }
    }

    fn add_key_sums(&mut self, sums: &'a [Row]) {
        let profile = self.profile;
        for sum in self.sorted(sums.iter(), |row| row) {
            // The bars were added up before the filter was known, so they are of all keys.
            let names = profile.summary.rows().iter().map(name_of);
            let mut keys = names.filter(|name| name.label == sum.label() && name.key.is_some());
            let place = keys.all(|it| self.picked.has(it)).then(|| Place::of_key_sum(sum.label()));
            let label = text::name(name_of(sum));
            self.branches.push(Branch { profile, label, place, row: Some(sum) });
        }
    }

    fn shows(&self, node: &Node) -> bool {
        self.picked.has(name_of(node.row())) || node.children().iter().any(|it| self.shows(it))
    }

    /// Largest first. Those without the figure come last.
    fn sorted<T>(&self, items: impl Iterator<Item = &'a T>, row: fn(&T) -> &Row) -> Vec<&'a T> {
        let (View { sort, clock, .. }, wall) = (self.view, self.profile.summary.wall());
        let value = |item| sort.value(row(item), *clock, wall).unwrap_or(-1.0);
        let mut valued = Vec::from_iter(items.map(|item| (value(item), item)));
        valued.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        valued.into_iter().map(|(_, item)| item).collect()
    }
}

fn name_of(row: &Row) -> &Name {
    raw::parts_of_row(row).0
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
    columns.add("trend", Kind::Sparkline, 6, sparklines);
    let verdicts = branches.iter().map(|it| Some(it.row?.verdict()?.to_string()));
    columns.add("verdict", Kind::Stamp, 8, verdicts);
    columns.add("notes", Kind::Text, 9, branches.iter().map(|it| raw::remarks(it.row?, false)));
    columns
}

/// From 0 to the row's highest. A step without a value is blank, and one step alone makes no line.
fn sparkline(branch: &Branch<'_>, view: &View) -> Option<String> {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let steps = branch.row.and(Some(&branch.profile.bars)).filter(|steps| steps.len() > 1)?;
    let place = branch.place?;
    let values = steps.iter().map(|step| step.get(&place));
    let values =
        Vec::from_iter(values.map(|it| it.map_or(0.0, |it| it.get(view.sort, view.clock))));
    let highest = values.iter().copied().fold(0.0, f32::max);
    let bar = |&value: &f32| match value > 0.0 {
        true => BARS[((value / highest * 7.0).round() as usize).min(7)],
        false => ' ',
    };
    (highest > 0.0).then(|| values.iter().map(bar).collect())
}
