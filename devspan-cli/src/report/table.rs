//! The report as the library's own table. For several ranks, more sections follow, such as:
//!
//! ```text
//! Totals per rank
//! label      clock  ranks     min  median    max  slowest
//! compute    host       4   100ms   101ms  303ms  rank 2 on node1
//! allreduce  host       4  1.20ms   201ms  203ms  rank 0 on node0
//! ```

use devspan::__raw::{self as raw, Align, Grid, Section, Table, text};
use devspan::Row;

use super::order::Order;
use super::{call_tables, gpu_table, straggler};
use crate::console::{BOLD, styled, time};
use crate::run::clock::Clock;
use crate::run::ranks::{Figure, Spread};
use crate::run::{Profile, Run};

pub fn render(sections: Vec<Section>, room: Option<usize>) -> String {
    let text = |section: Section| {
        let [headings, others] = section.lines(room);
        let headings = headings.iter().map(|line| styled(BOLD, line));
        headings.chain(others).collect::<Vec<_>>().join("\n")
    };
    sections.into_iter().map(text).collect::<Vec<_>>().join("\n\n") + "\n"
}

pub fn sections(run: &Run, order: &Order, clock: Clock, lists_slowest: bool) -> Vec<Section> {
    let mut sections = Vec::new();
    for profile in &run.profiles {
        let rows = order.rows(profile, clock);
        let mut table = match order.is_chosen() {
            true => Table::flat(&profile.summary, &order.rows_and_sums(profile, clock)),
            false => Table::tree(&profile.summary),
        };
        gpu_table::correct_conclusions(&mut table, run, profile);
        let title = table.spans.title.get_or_insert_default();
        if let Some(mixture) = profile.periods.mixture() {
            *title = with_period(title, &format!("Totals of {mixture}"));
        }
        let straggler = straggler::sentence(run, profile);
        if straggler.is_some() {
            title.insert_str(0, &format!("Sum over {} {}. ", run.rank_count, run.peers.many()));
        }
        if lists_slowest {
            table.slowest = Section::default();
        }
        sections.extend(table.sections());
        sections.extend(lists_slowest.then(|| call_tables::all_slowest(&rows)));
        if let Some(straggler) = straggler.filter(|_| !rows.is_empty()) {
            let title = format!("Totals per {}", run.peers.one());
            sections.push(Section::titled(title, ranks(run, profile, &rows)));
            sections.extend(gpu_table::ranks(run, profile));
            sections.push(Section::titled(straggler, Grid::default()));
        }
        if run.rank_count > 1 {
            sections.extend(call_tables::open_per_rank(run, profile));
        }
    }
    sections
}

/// The library's title knows of one unit only. Its period ends at the profiler's name or the time.
fn with_period(title: &str, period: &str) -> String {
    let end = [" (", ": "].iter().filter_map(|next| title.find(next)).min().unwrap_or(0);
    format!("{period}{}", &title[end..])
}

fn ranks(run: &Run, profile: &Profile, rows: &[&Row]) -> Grid {
    let mut lines = Vec::new();
    for (name, _) in rows.iter().map(|row| raw::parts_of_row(row)) {
        lines.extend(Figure::ALL.into_iter().filter_map(|figure| {
            let spread = profile.ranks.spread(name, figure, &run.rank_names)?;
            (spread.max_ns > 0 || !figure.is_of_activity()).then_some((name, figure, spread))
        }));
    }
    let mut grid = Grid::with_spare(&["min", "ranks", "processes", "runs"]);
    grid.column("label", Align::Left, lines.iter().map(|(name, ..)| Some(text::name(name))));
    grid.column("clock", Align::Left, lines.iter().map(|(_, of, _)| Some(of.name().into())));
    let mut column = |title, align, cell: &dyn Fn(&Spread<'_>) -> String| {
        grid.column(title, align, lines.iter().map(|(.., spread)| Some(cell(spread))));
    };
    column(run.peers.many(), Align::Right, &|spread| spread.ranks.to_string());
    column("min", Align::Right, &|spread| time(spread.min_ns));
    column("median", Align::Right, &|spread| time(spread.median_ns));
    column("max", Align::Right, &|spread| time(spread.max_ns));
    column("slowest", Align::Left, &|spread| spread.slowest.into());
    grid
}
