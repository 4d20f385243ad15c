//! The single calls below a table: the slowest, and those that are open.
//!
//! ```text
//! slowest  tag   host  ended (UTC)
//! request  4711  900ms 2026-03-01 14:02:07.118
//! ```

use alloc::collections::BTreeMap;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::summary::{Call, OpenCall, Row};
use crate::text::grid::{Align, Grid};
use crate::text::section::Section;
use crate::text::{self, units};

const SLOWEST_SHOWN: usize = 9;
const OPEN_LABELS_SHOWN: usize = 10;
const NEXT_TAGS_SHOWN: usize = 3;

/// The longest calls that have a tag.
pub fn tagged(rows: &[&Row]) -> Section {
    let mut tagged = calls_of(rows.iter().copied());
    tagged.retain(|(_, call)| call.tag().is_some());
    tagged.sort_by_key(|(_, call)| core::cmp::Reverse(call.length()));
    tagged.truncate(SLOWEST_SHOWN);
    grid_of(&tagged).into()
}

/// The longest calls of each of `rows`, with a tag or without.
pub fn slowest_table(rows: &[&Row]) -> Section {
    grid_of(&calls_of(rows.iter().copied())).into()
}

fn calls_of<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<(&'a Row, &'a Call)> {
    rows.flat_map(|row| row.slowest().iter().map(move |call| (row, call))).collect()
}

fn grid_of(calls: &[(&Row, &Call)]) -> Grid {
    let mut grid = Grid::with_spare(&["ended (UTC)"]);
    grid.column("slowest", Align::Left, calls.iter().map(|(row, _)| Some(text::name(&row.name))));
    let mut column = |title, align, cell: fn(&Call) -> Option<String>| {
        grid.column(title, align, calls.iter().map(|(_, call)| cell(call)));
    };
    column("host", Align::Right, |call| Some(units::time(call.length())));
    column("ended (UTC)", Align::Left, |call| Some(units::time_of_day(call.0.ended_unix_ms)));
    column("tag", Align::Left, |call| call.tag().map(text::label));
    grid
}

/// A line for each label, with its oldest call and the tags of the next oldest.
pub fn open(calls: &[OpenCall]) -> Section {
    let mut counts = BTreeMap::<&str, u64>::new();
    let mut oldest = Vec::new();
    for call in calls {
        let count = counts.entry(call.label()).or_default();
        oldest.extend((*count == 0).then_some(call));
        *count = count.saturating_add(call.unlisted()).saturating_add(1);
    }
    let shown = &oldest[..oldest.len().min(OPEN_LABELS_SHOWN)];
    let mut grid = Grid::with_spare(&["next tags", "calls"]);
    let mut column = |title, align, cell: &dyn Fn(&OpenCall) -> Option<String>| {
        grid.column(title, align, shown.iter().map(|call| cell(call)));
    };
    column("still open", Align::Left, &|call| Some(text::label(call.label())));
    column("calls", Align::Right, &|call| Some(counts[call.label()].to_string()));
    column("oldest", Align::Right, &|call| Some(units::time(call.age())));
    column("its key", Align::Left, &|call| call.key().map(text::label));
    column("its tag", Align::Left, &|call| call.tag().map(text::label));
    column("next tags", Align::Left, &|oldest| {
        next_tags(calls.iter().filter(|call| call.label() == oldest.label()))
    });
    Section::from(grid).with_more(oldest.len() - shown.len())
}

/// `170 (2.61s), 214 (1.00ms)`: the tags and ages that follow the first of `calls`, which are oldest
/// first.
pub fn next_tags<'a>(calls: impl Iterator<Item = &'a OpenCall>) -> Option<String> {
    let with_age = |call: &OpenCall| {
        Some(alloc::format!("{} ({})", text::label(call.tag()?), units::time(call.age())))
    };
    let mut tags: Vec<_> = calls.skip(1).filter_map(with_age).take(NEXT_TAGS_SHOWN + 1).collect();
    if let Some(one_too_many) = tags.get_mut(NEXT_TAGS_SHOWN) {
        *one_too_many = "…".into();
    }
    (!tags.is_empty()).then(|| tags.join(", "))
}
