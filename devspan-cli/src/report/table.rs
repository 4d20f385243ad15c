//! The library's own table, and below it, for several files:
//!
//! ```text
//! Totals per rank
//! label      clock  ranks     min  median    max  slowest
//! compute    host       4   100ms   101ms  303ms  rank 2 on node1
//! allreduce  host       4  1.20ms   201ms  203ms  rank 0 on node0
//! ```

use devspan::__raw::{self as raw, Align, Grid, text};
use devspan::Row;

use super::order::Order;
use super::{call_tables, gpu_table, straggler};
use crate::console::{BOLD, styled, time};
use crate::run::clock::Clock;
use crate::run::ranks::{Figure, Spread};
use crate::run::{Profile, Run};

pub fn render(run: &Run, order: &Order, clock: Clock, lists_slowest: bool) -> String {
    let mut sections = Vec::new();
    for profile in &run.profiles {
        let rows = order.rows(profile, clock);
        let table = match order.is_chosen() {
            true => raw::flat_table(&profile.summary, &rows, order.is_by_max()),
            false => profile.summary.to_string(),
        };
        let mut table = gpu_table::with_true_conclusions(&table, run, profile);
        if let Some(mixture) = profile.periods.mixture() {
            table = with_period(&table, &format!("Totals of {mixture}"));
        }
        if lists_slowest {
            table = call_tables::with_all_slowest(&table, &rows);
        }
        let straggler = straggler::sentence(run, profile);
        if straggler.is_some() {
            table.insert_str(0, &format!("Sum over {} ranks. ", run.rank_count));
        }
        sections.push(with_bold_headings(&table));
        if let Some(straggler) = straggler.filter(|_| !rows.is_empty()) {
            sections.push(with_bold_headings(&format!(
                "Totals per rank\n{}",
                ranks(run, profile, &rows)
            )));
            sections.extend(gpu_table::ranks(run, profile).as_deref().map(with_bold_headings));
            sections.push(styled(BOLD, &straggler));
        }
        if run.rank_count > 1 {
            let open = call_tables::open_per_rank(run, profile);
            sections.extend(open.as_deref().map(with_bold_headings));
        }
    }
    sections.join("\n\n") + "\n"
}

/// The library's title knows of one unit only. Its period ends at the profiler's name or the time.
fn with_period(table: &str, period: &str) -> String {
    let end = [" (", ": "].iter().filter_map(|next| table.find(next)).min().unwrap_or(0);
    format!("{period}{}", &table[end..])
}

/// The title and the names of the columns.
fn with_bold_headings(table: &str) -> String {
    let style = |(at, line)| if at < 2 { styled(BOLD, line) } else { String::from(line) };
    table.lines().enumerate().map(style).collect::<Vec<_>>().join("\n")
}

fn ranks(run: &Run, profile: &Profile, rows: &[&Row]) -> Grid {
    let mut lines = Vec::new();
    for (name, _) in rows.iter().map(|row| raw::parts_of_row(row)) {
        lines.extend(Figure::ALL.into_iter().filter_map(|figure| {
            let spread = profile.ranks.spread(name, figure, &run.rank_names)?;
            (spread.max_ns > 0 || !figure.is_of_activity()).then_some((name, figure, spread))
        }));
    }
    let mut grid = Grid::default();
    grid.column("label", Align::Left, lines.iter().map(|(name, ..)| Some(text::name(name))));
    grid.column("clock", Align::Left, lines.iter().map(|(_, of, _)| Some(of.name().into())));
    let mut column = |title, align, cell: &dyn Fn(&Spread<'_>) -> String| {
        grid.column(title, align, lines.iter().map(|(.., spread)| Some(cell(spread))));
    };
    column("ranks", Align::Right, &|spread| spread.ranks.to_string());
    column("min", Align::Right, &|spread| time(spread.min_ns));
    column("median", Align::Right, &|spread| time(spread.median_ns));
    column("max", Align::Right, &|spread| time(spread.max_ns));
    column("slowest", Align::Left, &|spread| spread.slowest.into());
    grid
}
