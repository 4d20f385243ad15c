//! The *line* that `log_summary` prints for an iteration:
//! `[PROFILE] kernel=41.2us(gpu=1.23s) commit=45.6ms #7`

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::activity::Activity;
use super::call::OpenCall;
use super::event::Event;
use super::raw::RawSummary;
use super::row::Row;
use super::stats::Stats;
use crate::text::{self, units};

/// What a line starts with, unless the user gives a prefix.
pub const DEFAULT_PREFIX: &str = "[PROFILE]";
/// A line is printed in every iteration, so a key per request must not make it pages long.
const MOST_KEYS_PER_LABEL: usize = 64;

pub fn write(prefix: &str, rows: &[Row], heading: &RawSummary) -> String {
    let mut line = if prefix.is_empty() { String::new() } else { format!("{prefix} ") };
    let mut keys = BTreeMap::<&str, usize>::new();
    for row in rows {
        if row.key().is_some() {
            let count = keys.entry(row.label()).or_default();
            *count += 1;
            if *count > MOST_KEYS_PER_LABEL {
                continue;
            }
        }
        let host = row.host().map_or("-".into(), total);
        let relation = relation(row.host_is_partial());
        let calls = if row.count() > 1 { format!("/{}", row.count()) } else { String::new() };
        line += &format!("{}{relation}{host}{calls}{} ", text::name(&row.name), other_clocks(row));
    }
    for (label, count) in keys.into_iter().filter(|&(_, count)| count > MOST_KEYS_PER_LABEL) {
        line += &format!("{}[+{} more] ", text::label(label), count - MOST_KEYS_PER_LABEL);
    }
    for (name, event) in &heading.events.0 {
        line += &format!("{}:{} ", text::label(name), event_value(event));
    }
    let mut labels = BTreeSet::new();
    for call in heading.notably_open().filter(|call| labels.insert(call.label())) {
        line += &open(call);
    }
    line + &format!("{}#{}", if heading.is_window { "window " } else { "" }, heading.iteration)
}

fn open(call: &OpenCall) -> String {
    let tag = call.tag().map(|tag| format!("(tag={})", text::label(tag))).unwrap_or_default();
    format!("open:{}={}{tag} ", text::name(&call.0.name), units::time(call.age()))
}

fn relation(is_partial: bool) -> &'static str {
    if is_partial { ">=" } else { "=" }
}

fn other_clocks(row: &Row) -> String {
    let timed =
        row.device().map(|it| format!("gpu{}{}", relation(row.device_is_partial()), total(it)));
    let commonest = || row.untimed().reasons().max_by_key(|&(_, count)| count);
    let mut figures =
        Vec::from_iter(cpu(row).map(|it| format!("cpu{}{it}", relation(row.cpu_is_partial()))));
    figures.extend(timed.or_else(|| Some(format!("gpu={}", commonest()?.0.name()))));
    if let Some(activity) = row.activity() {
        if activity.launches() > 0 || activity.is_partial() {
            let relation = relation(activity.is_partial());
            figures.push(format!("active{relation}{}", units::time(activity.active())));
        }
        let waited = Some(activity.waited()).filter(|waited| !waited.is_zero());
        figures.extend(waited.map(|waited| format!("wait={}", units::time(waited))));
    }
    if figures.is_empty() { String::new() } else { format!("({})", figures.join(",")) }
}

/// The latest scalar, else the total duration, else the count.
fn event_value(event: &Event) -> String {
    match (event.scalars(), event.durations()) {
        (Some(scalars), _) => units::number(scalars.last()),
        (None, Some(durations)) => units::time(durations.total()),
        (None, None) => format!("{}x", event.count()),
    }
}

pub fn cpu(row: &Row) -> Option<String> {
    Some(units::marked(row.cpu()?, row.host()?.is_estimate()))
}

pub fn total(stats: &Stats) -> String {
    units::marked(stats.total(), stats.is_estimate())
}

pub fn active(activity: &Activity) -> String {
    at_least(units::time(activity.active()), activity.is_partial())
}

/// Marks a `figure` that leaves something out.
pub fn at_least(figure: String, is_partial: bool) -> String {
    if is_partial { format!(">={figure}") } else { figure }
}
