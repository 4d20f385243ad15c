//! A line for each row. What is unknown is an empty cell.

use anyhow::Result;
use devspan::__raw::text;

use super::figures::{Row, Stats};
use super::order::Order;
use crate::run::Run;
use crate::run::clock::Clock;
use crate::run::ranks::Spread;

type Cell = Box<dyn Fn(&Row<'_>) -> Option<String>>;

pub fn render(run: &Run, order: &Order, clock: Clock) -> Result<String> {
    let columns = columns(run.rank_count > 1);
    let mut out = csv::Writer::from_writer(Vec::new());
    out.write_record(columns.iter().map(|(title, _)| title.as_str()).chain(["profiler"]))?;
    for profile in &run.profiles {
        for row in order.rows(&profile.summary, clock) {
            let row = Row::new(run, profile, row);
            let cells = columns.iter().map(|(_, cell)| cell(&row));
            let cells = cells.chain([profile.summary.profiler().map(as_text)]);
            out.write_record(cells.map(Option::unwrap_or_default))?;
        }
    }
    Ok(String::from_utf8(out.into_inner()?)?)
}

fn columns(has_ranks: bool) -> Vec<(String, Cell)> {
    let mut columns: Vec<(String, Cell)> = vec![
        ("label".into(), Box::new(|row| Some(as_text(row.label)))),
        ("key".into(), Box::new(|row| row.key.map(as_text))),
        ("count".into(), Box::new(|row| Some(row.count.to_string()))),
    ];
    for (prefix, clock) in [("host", Clock::Host), ("device", Clock::Device)] {
        let mut add = |name: &str, cell: fn(&Stats) -> String| {
            let cell: Cell = Box::new(move |row| row.times[clock].as_ref().map(cell));
            columns.push((format!("{prefix}_{name}"), cell));
        };
        add("total_ns", |stats| stats.total_ns.to_string());
        add("total_is", |stats| {
            match (stats.is_partial, stats.is_estimate) {
                (true, _) => "partial",
                (false, true) => "estimate",
                (false, false) => "measured",
            }
            .into()
        });
        add("count", |stats| stats.count.to_string());
        add("self_ns", |stats| stats.self_ns.to_string());
        add("mean_ns", |stats| stats.mean_ns.to_string());
        add("min_ns", |stats| stats.min_ns.to_string());
        add("p50_ns", |stats| stats.p50_ns.to_string());
        add("p99_ns", |stats| stats.p99_ns.to_string());
        add("max_ns", |stats| stats.max_ns.to_string());

        let mut add = |name: &str, cell: fn(&Spread<'_>) -> String| {
            let cell: Cell = Box::new(move |row| row.ranks.as_ref()?[clock].as_ref().map(cell));
            columns.extend(has_ranks.then(|| (format!("{prefix}_{name}"), cell)));
        };
        add("ranks", |spread| spread.ranks.to_string());
        add("rank_min_ns", |spread| spread.min_ns.to_string());
        add("rank_median_ns", |spread| spread.median_ns.to_string());
        add("rank_max_ns", |spread| spread.max_ns.to_string());
        add("slowest_rank", |spread| as_text(spread.slowest));
    }
    let mut add = |name: &str, cell: fn(&Row<'_>) -> Option<String>| {
        columns.push((name.into(), Box::new(cell)));
    };
    add("bytes", |row| Some(row.bytes.as_ref()?.total.to_string()));
    add("flops", |row| Some(row.flops.as_ref()?.total.to_string()));
    add("items", |row| Some(row.items.as_ref()?.total.to_string()));
    add("verdict", |row| row.verdict.clone());
    columns
}

/// A leading `'` keeps a spreadsheet from taking a cell for a formula.
fn as_text(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
    let guard = if is_formula && cell.parse::<i128>().is_err() { "'" } else { "" };
    format!("{guard}{}", text::printable(cell))
}
