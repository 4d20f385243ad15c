//! Which rows a comparison has, and in which order. A *row* is one label, or a sum, on one clock.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use devspan::__raw::Name;

use super::basis::{Basis, Declared};
use super::comparison::Unmatched;
use super::sides::Sides;
use super::track::{Meter, Subject};
use crate::run::periods::Unit;

pub struct Row<'a> {
    pub subject: Subject<'a>,
    pub clock: Meter,
    pub basis: Basis,
    pub is_minor: bool,
    /// The larger of the two means per period.
    size: f64,
}

/// The largest label first, with its clocks together.
pub fn rows<'a>(sides: &Sides<'a>, min_share: f64) -> Vec<Row<'a>> {
    let [before, after] = sides.names();
    let hidden = sides.hidden_labels();
    let mut subjects: Vec<_> = by_label(before.union(&after).copied())
        .into_iter()
        .filter(|(label, names)| names.len() > 1 && !hidden.contains(label))
        .filter(|(_, names)| {
            [&before, &after].iter().all(|side| names.iter().any(|it| side.contains(it)))
        })
        .map(|(label, names)| (Subject::Keys(label), names))
        .collect();
    subjects.extend(before.intersection(&after).map(|&name| (Subject::One(name), Vec::new())));
    // A timer sets a window's length, and the labels that are hidden are part of an iteration's.
    if sides.unit == Unit::Iteration && hidden.is_empty() {
        subjects.push((Subject::Whole, Vec::new()));
    }

    let declared = Declared::new(sides);
    let is_watched = sides.means(Subject::Whole, Meter::Active).iter().all(Option::is_some);
    let of_subject = |(subject, keys): (Subject<'a>, Vec<&Name>)| {
        let basis = declared.basis(subject, &keys);
        let row = |clock| {
            let means = sides.means(subject, clock);
            let size = means.into_iter().flatten().reduce(f64::max)?;
            let is_shown = match clock {
                // Most labels launch nothing.
                Meter::Active => is_watched && size > 0.0,
                Meter::Cpu => means.iter().all(Option::is_some),
                _ => subject != Subject::Whole || means.iter().all(Option::is_some),
            };
            is_shown.then_some(Row { subject, clock, basis, is_minor: false, size })
        };
        let mut rows: Vec<_> = Meter::CLOCKS.into_iter().filter_map(row).collect();
        rows.sort_by(|a, b| b.size.total_cmp(&a.size));
        Some(rows).filter(|rows| !rows.is_empty())
    };
    let mut groups: Vec<_> = subjects.into_iter().filter_map(of_subject).collect();
    groups.sort_by(|a, b| b[0].size.total_cmp(&a[0].size));

    let mut rows: Vec<_> = groups.into_iter().flatten().collect();
    let largest = rows.iter().find(|row| matches!(row.subject, Subject::One(_)));
    let least = largest.map_or(0.0, |row| row.size * min_share);
    for row in &mut rows {
        row.is_minor = row.size < least;
    }
    rows
}

/// The labels that only the base has, and those that only the new build has, largest first.
pub fn unmatched<'a>(sides: &Sides<'a>) -> [Vec<Unmatched<'a>>; 2] {
    let names = sides.names();
    [0, 1].map(|side| {
        let only: BTreeSet<_> = names[side].difference(&names[1 - side]).copied().collect();
        let timed = |name| {
            let subject = Subject::One(name);
            let time = |clock| Some((sides.means(subject, clock)[side]?.round() as u64, clock));
            let times = Meter::CLOCKS.into_iter().filter_map(time);
            let (time_ns, clock) = times.min_by_key(|&(nanos, _)| Reverse(nanos)).unzip();
            Unmatched { subject, clock, time_ns }
        };
        let mut labels: Vec<_> = only.into_iter().map(timed).collect();
        labels.sort_by_key(|label| Reverse(label.time_ns));
        labels
    })
}

fn by_label<'a>(names: impl Iterator<Item = &'a Name>) -> BTreeMap<&'a str, Vec<&'a Name>> {
    let mut labels = BTreeMap::<_, Vec<_>>::new();
    for name in names {
        labels.entry(&*name.label).or_default().push(name);
    }
    labels
}
