//! The CSV report: a line for each label and key. An unknown figure is an empty cell.

use anyhow::Result;
use devspan::__raw::{SLOWEST_KEPT, text};

use super::activity::{self, Activity};
use super::calls::Call;
use super::figures::{Row, Spreads, Stats};
use super::order::Order;
use crate::run::Run;
use crate::run::clock::Clock;
use crate::run::ranks::Spread;

type Cell = Box<dyn Fn(&Row<'_>) -> Option<String>>;
type PickStats = for<'a> fn(&'a Row<'_>) -> &'a Option<Stats>;
type PickSpread = for<'a> fn(&'a Spreads<'_>) -> &'a Option<Spread<'a>>;

pub fn render(run: &Run, order: &Order, clock: Clock) -> Result<String> {
    let columns = columns(run.rank_count > 1);
    let mut out = csv::Writer::from_writer(Vec::new());
    let last_titles = ["largest_kernel", "largest_kernel_ns", "findings", "profiler"];
    out.write_record(columns.iter().map(|(title, _)| title.as_str()).chain(last_titles))?;
    for profile in &run.profiles {
        let findings = activity::findings(run, profile);
        for row in order.rows(profile, clock) {
            let kernels = row.activity().into_iter().flat_map(|it| &it.0.own_kernels);
            let largest = kernels.max_by_key(|(_, time)| time.total());
            let own = findings.iter().filter(|finding| finding.label == Some(row.label()));
            let last_cells = [
                largest.map(|(name, _)| as_text(name)),
                largest.map(|(_, time)| time.total().as_nanos().to_string()),
                Some(own.map(|finding| &*finding.kind).collect::<Vec<_>>().join(" ")),
                profile.summary.profiler().map(as_text),
            ];
            let row = Row::new(run, profile, row);
            let cells = columns.iter().map(|(_, cell)| cell(&row)).chain(last_cells);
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
    let clocks: [(_, PickStats, PickSpread); 2] = [
        ("host", |row| &row.host, |ranks| &ranks.host),
        ("device", |row| &row.device, |ranks| &ranks.device),
    ];
    for (prefix, times, spread) in clocks {
        let mut add = |name: &str, cell: fn(&Stats) -> String| {
            let cell: Cell = Box::new(move |row| times(row).as_ref().map(cell));
            columns.push((format!("{prefix}_{name}"), cell));
        };
        add("total_ns", |stats| stats.total_ns.to_string());
        add("total_is", |stats| standing(stats.is_partial, stats.is_estimate));
        add("count", |stats| stats.count.to_string());
        add("self_ns", |stats| stats.self_ns.to_string());
        add("mean_ns", |stats| stats.mean_ns.to_string());
        add("min_ns", |stats| stats.min_ns.to_string());
        add("p50_ns", |stats| stats.p50_ns.to_string());
        add("p99_ns", |stats| stats.p99_ns.to_string());
        add("max_ns", |stats| stats.max_ns.to_string());
        if has_ranks {
            columns.extend(of_ranks(prefix, spread));
        }
    }
    let mut add = |name: &str, cell: fn(&Row<'_>) -> Option<String>| {
        columns.push((name.into(), Box::new(cell)));
    };
    add("bytes", |row| Some(row.bytes.as_ref()?.total.to_string()));
    add("flops", |row| Some(row.flops.as_ref()?.total.to_string()));
    add("items", |row| Some(row.items.as_ref()?.total.to_string()));
    add("verdict", |row| row.verdict.clone());

    let mut add = |name: &str, cell: fn(&Activity<'_>) -> Option<String>| {
        columns.push((name.into(), Box::new(move |row| cell(row.activity.as_ref()?))));
    };
    add("active_ns", |it| Some(it.active_ns.to_string()));
    add("activity_is", |it| Some(if it.is_partial { "partial" } else { "measured" }.into()));
    add("idle_ns", |it| Some(it.idle_ns?.to_string()));
    add("launches", |it| Some(it.launches.to_string()));
    add("kernels", |it| Some(it.kernels.to_string()));
    add("copies", |it| Some(it.copies.to_string()));
    add("copied_bytes", |it| Some(it.copied_bytes.to_string()));
    add("waited_ns", |it| Some(it.waited_ns.to_string()));
    add("lost", |it| Some(it.lost.to_string()));
    if has_ranks {
        columns.extend(of_ranks("active", |ranks| &ranks.active));
        columns.extend(of_ranks("waited", |ranks| &ranks.waited));
    }
    columns.extend((0..SLOWEST_KEPT).flat_map(of_slowest));

    let mut add = |name: &str, cell: fn(&Row<'_>) -> Option<String>| {
        columns.push((name.into(), Box::new(cell)));
    };
    add("cpu_ns", |row| Some(row.cpu.as_ref()?.total_ns.to_string()));
    add("cpu_is", |row| row.cpu.as_ref().map(|cpu| standing(cpu.is_partial, cpu.is_estimate)));
    add("threads", |row| Some(row.balance.as_ref()?.threads.to_string()));
    add("busiest_thread_ns", |row| Some(row.balance.as_ref()?.busiest_ns.to_string()));
    add("evenness", |row| Some(format!("{:.4}", row.balance.as_ref()?.evenness)));
    columns
}

fn standing(is_partial: bool, is_estimate: bool) -> String {
    match (is_partial, is_estimate) {
        (true, _) => "partial",
        (false, true) => "estimate",
        (false, false) => "measured",
    }
    .into()
}

fn of_ranks(prefix: &str, spread: PickSpread) -> [(String, Cell); 5] {
    let column = |name: &str, cell: fn(&Spread<'_>) -> String| {
        let cell: Cell = Box::new(move |row| spread(row.ranks.as_ref()?).as_ref().map(cell));
        (format!("{prefix}_{name}"), cell)
    };
    [
        column("ranks", |spread| spread.ranks.to_string()),
        column("rank_min_ns", |spread| spread.min_ns.to_string()),
        column("rank_median_ns", |spread| spread.median_ns.to_string()),
        column("rank_max_ns", |spread| spread.max_ns.to_string()),
        column("slowest_rank", |spread| as_text(spread.slowest)),
    ]
}

fn of_slowest(at: usize) -> [(String, Cell); 3] {
    let column = |name: &str, cell: fn(&Call) -> Option<String>| {
        let cell: Cell = Box::new(move |row| cell(row.slowest.get(at)?));
        (format!("slowest_{}_{name}", at + 1), cell)
    };
    [
        column("ns", |call| Some(call.length_ns.to_string())),
        column("ended_utc", |call| Some(call.ended_utc.clone())),
        column("tag", |call| call.tag.as_deref().map(as_text)),
    ]
}

/// A leading `'` keeps a spreadsheet from taking a cell for a formula.
fn as_text(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
    let guard = if is_formula && cell.parse::<i128>().is_err() { "'" } else { "" };
    format!("{guard}{}", text::printable(cell))
}
