//! The sections below the tree: open calls, the slowest calls, and kernels with their findings.

use std::cmp::Reverse;

use devspan::__raw::{NO_SPAN, text, units};
use devspan::{Kernel, OpenCall};

use super::columns::{Columns, Kind, wrapped};
use super::recent::Profile;
use super::section::{Section, Tone};
use super::tree;
use super::watch::Snapshot;
use crate::filter::Picked;

pub fn open(snapshot: &Snapshot, picked: &Picked, width: usize) -> Section {
    let mut calls = of_all(snapshot, |profile| &profile.open);
    calls.retain(|(_, call)| picked.has(&call.0.name));
    calls.sort_by_key(|(_, call)| Reverse(call.age()));
    let mut columns = Columns::default();
    let mut add = |title, kind, rank, cell: fn(&OpenCall) -> Option<String>| {
        columns.add(title, kind, rank, calls.iter().map(|(_, call)| cell(call)));
    };
    add("still open", Kind::Text, 0, |call| Some(text::name(&call.0.name)));
    add("age", Kind::Number, 1, |call| Some(units::time(call.age())));
    add("tag", Kind::Text, 2, |call| call.tag().map(text::label));
    add("not listed", Kind::Stamp, 4, |call| {
        (call.unlisted() > 0).then(|| format!("{} younger", call.unlisted()))
    });
    add_profilers(&mut columns, &calls, snapshot);
    let tone = |(profile, call): &(&Profile, &OpenCall)| match is_overdue(call, profile) {
        true => Tone::Alarming,
        false => Tone::Plain,
    };
    Section::new(columns, width, calls.iter().map(tone), "no call is open")
}

/// Whether it has taken ten times as long as its label's median.
fn is_overdue(call: &OpenCall, Profile { summary, .. }: &Profile) -> bool {
    let row = call
        .key()
        .map_or_else(|| summary.get(call.label()), |it| summary.get_keyed(call.label(), it));
    row.and_then(|row| row.host()).is_some_and(|host| call.age() / 10 > host.quantile(0.5))
}

/// Where the slowest calls that have no tag are listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Untagged {
    Last,
    /// Only if no call has a tag.
    OnlyWithoutTags,
}

pub fn slowest(snapshot: &Snapshot, picked: &Picked, width: usize, untagged: Untagged) -> Section {
    let mut calls = Vec::from_iter(snapshot.slowest.iter().filter(|it| picked.has(&it.name)));
    if untagged == Untagged::OnlyWithoutTags && calls.iter().any(|it| it.call.tag().is_some()) {
        calls.retain(|it| it.call.tag().is_some());
    }
    let mut columns = Columns::default();
    let each = || calls.iter();
    columns.add("slowest", Kind::Text, 0, each().map(|it| Some(text::name(&it.name))));
    columns.add("host", Kind::Number, 1, each().map(|it| Some(units::time(it.call.length()))));
    let ends = each().map(|it| Some(units::time_of_day(it.call.0.ended_unix_ms)));
    columns.add("ended (UTC)", Kind::Stamp, 3, ends);
    columns.add("tag", Kind::Text, 2, each().map(|it| it.call.tag().map(text::label)));
    columns.add(
        "profiler",
        Kind::Text,
        4,
        each().map(|it| it.profiler.as_deref().map(text::label)),
    );
    Section::new(columns, width, each().map(|_| Tone::Plain), "no single call is known")
}

pub fn kernels(snapshot: &Snapshot, picked: &Picked, width: usize) -> Section {
    let mut kernels = of_all(snapshot, |profile| profile.summary.kernels());
    kernels.retain(|(profile, kernel)| {
        picked.has_label(kernel.label().unwrap_or(NO_SPAN), &profile.summary)
    });
    kernels.sort_by_key(|(_, kernel)| Reverse(kernel.time().total()));
    let mut columns = Columns::default();
    let mut add = |title, kind, rank, cell: fn(&Kernel) -> String| {
        columns.add(title, kind, rank, kernels.iter().map(|(_, kernel)| Some(cell(kernel))));
    };
    add("kernel", Kind::Text, 0, |kernel| text::kernel::short(kernel.name()));
    add("in", Kind::Text, 2, |kernel| text::label(kernel.label().unwrap_or(NO_SPAN)));
    add("runs", Kind::Number, 2, |kernel| kernel.time().count().to_string());
    add("total", Kind::Number, 1, |kernel| units::time(kernel.time().total()));
    add("mean", Kind::Number, 2, |kernel| units::time(kernel.time().mean()));
    add("max", Kind::Number, 2, |kernel| units::time(kernel.time().max()));
    add_profilers(&mut columns, &kernels, snapshot);
    let otherwise = match has_activity(snapshot) {
        true => "no kernel has run",
        false => "kernels are off: see --kernels and DEVSPAN_KERNELS",
    };
    Section::new(columns, width, kernels.iter().map(|_| Tone::Plain), otherwise)
}

pub fn findings(snapshot: &Snapshot, picked: &Picked, width: usize) -> Option<Section> {
    let mut findings = of_all(snapshot, |profile| profile.summary.findings());
    findings.retain(|(profile, finding)| {
        finding.label().is_none_or(|label| picked.has_label(label, &profile.summary))
    });
    let mut rows = Vec::new();
    for (number, (profile, finding)) in (1..).zip(findings) {
        let whose =
            (snapshot.profiles.len() > 1).then(|| format!("[{}] ", tree::name(profile, snapshot)));
        let text = text::printable(&format!("{number}. {}{finding}", whose.unwrap_or_default()));
        rows.extend(wrapped(&text, width).into_iter().map(|line| (Tone::Plain, line)));
    }
    (!rows.is_empty()).then(|| Section { titles: "findings".into(), rows })
}

pub fn has_activity(snapshot: &Snapshot) -> bool {
    snapshot.profiles.iter().any(|profile| profile.summary.activity().is_some())
}

fn of_all<'a, T>(
    snapshot: &'a Snapshot,
    items: fn(&'a Profile) -> &'a [T],
) -> Vec<(&'a Profile, &'a T)> {
    let of_one = |profile| items(profile).iter().map(move |item| (profile, item));
    snapshot.profiles.iter().flat_map(of_one).collect()
}

fn add_profilers<T>(columns: &mut Columns, rows: &[(&Profile, T)], snapshot: &Snapshot) {
    if snapshot.profiles.len() > 1 {
        let names = rows.iter().map(|(profile, _)| Some(tree::name(profile, snapshot)));
        columns.add("profiler", Kind::Text, 3, names);
    }
}
