//! Two sections that the library's table lacks: the slowest calls of every label (`--slowest`), and
//! the open calls of each rank.

use std::collections::HashMap;

use devspan::__raw::{self as raw, Align, Grid, Section, text, units};
use devspan::Row;

use crate::run::open::Open;
use crate::run::{Profile, Run};

const MOST_OPEN_LINES: usize = 32;

/// The open calls of one label on one rank.
struct OpenLine<'a> {
    oldest: &'a Open,
    calls: u64,
}

pub fn all_slowest(rows: &[&Row]) -> Section {
    let mut all = raw::slowest_table(rows);
    if all.is_empty() {
        all.notes.push("The files list no single calls of these labels.".into());
    }
    all
}

/// ```text
/// Still open, per rank
/// label      calls  oldest  rank             its tag
/// allreduce      1   41.0s  rank 0 on node0  4012
/// ```
pub fn open_per_rank(run: &Run, profile: &Profile) -> Option<Section> {
    let mut lines = Vec::<OpenLine<'_>>::new();
    let mut places = HashMap::new();
    for open in &profile.open {
        let at = *places.entry((open.file, open.call.label())).or_insert_with(|| {
            lines.push(OpenLine { oldest: open, calls: 0 });
            lines.len() - 1
        });
        lines[at].calls = lines[at].calls.saturating_add(open.call.unlisted()).saturating_add(1);
    }
    // Where a job hangs, the rank that is somewhere else than the others is the one to look at.
    let mut ranks = HashMap::<&str, usize>::new();
    for &(_, label) in places.keys() {
        *ranks.entry(label).or_default() += 1;
    }
    lines.sort_by_key(|line| ranks[line.oldest.call.label()]);

    let shown = &lines[..lines.len().min(MOST_OPEN_LINES)];
    let mut grid = Grid::with_spare(&["next tags", "calls"]);
    let mut column = |title, align, cell: &dyn Fn(&Open, u64) -> Option<String>| {
        grid.column(title, align, shown.iter().map(|line| cell(line.oldest, line.calls)));
    };
    column("label", Align::Left, &|it, _| Some(text::label(it.call.label())));
    column("calls", Align::Right, &|_, calls| Some(calls.to_string()));
    column("oldest", Align::Right, &|it, _| Some(units::time(it.call.age())));
    column(run.peers.one(), Align::Left, &|it, _| Some(run.rank_names[it.file].clone()));
    column("its key", Align::Left, &|it, _| it.call.key().map(text::label));
    column("its tag", Align::Left, &|it, _| it.call.tag().map(text::label));
    column("next tags", Align::Left, &|oldest, _| {
        let of_rank = profile.open.iter().filter(|it| it.file == oldest.file).map(|it| &it.call);
        raw::next_tags(of_rank.filter(|call| call.label() == oldest.call.label()))
    });
    let table = Section::titled(format!("Still open, per {}", run.peers.one()), grid);
    (!lines.is_empty()).then(|| table.with_more(lines.len() - shown.len()))
}
