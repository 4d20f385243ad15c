//! What a table shows of the GPUs' activity: the active time in its title, and the largest kernels
//! and the findings below it.

use alloc::format;
use alloc::string::{String, ToString};
use core::time::Duration;

use crate::summary::{Activity, Kernel, Summary, active};
use crate::text::grid::{Align, Grid};
use crate::text::section::Section;
use crate::text::{self, NO_SPAN, units};

const KERNELS_SHOWN: usize = 5;

/// The text that follows the wall time in a table's title.
pub fn headline(summary: &Summary) -> String {
    let Some(activity) = summary.activity() else { return String::new() };
    let Activity(raw) = activity;
    let share = units::percent(raw.sums.active as f64 / raw.period().max(1) as f64);
    let mut text = format!(", GPU active {} ({share}", active(activity));
    text.extend((raw.devices > 1).then(|| format!(" of {} devices", raw.devices)));
    let watched = Duration::from_nanos(raw.sums.watched_time);
    let was_off = watched < summary.wall().mul_f64(0.99);
    text.extend(was_off.then(|| format!(" in the {} that it was watched", units::time(watched))));
    text.push(')');
    text.extend((activity.lost() > 0).then(|| format!(", {} lost", activity.lost())));
    text
}

/// The largest kernels.
pub fn kernels(summary: &Summary) -> Section {
    let all = summary.kernels();
    let shown = &all[..all.len().min(KERNELS_SHOWN)];
    Section::from(grid_of(shown)).with_more(all.len() - shown.len())
}

pub fn findings(summary: &Summary) -> Section {
    let numbered = (1..).zip(summary.findings()).map(|(at, finding)| format!("{at}. {finding}"));
    Section { notes: numbered.collect(), ..Section::default() }
}

fn grid_of(kernels: &[Kernel]) -> Grid {
    let mut grid = Grid::with_spare(&["mean", "max", "runs"]);
    let mut column = |title, align, cell: fn(&Kernel) -> String| {
        grid.column(title, align, kernels.iter().map(|kernel| Some(cell(kernel))));
    };
    column("kernel", Align::Left, |kernel| text::kernel::short(kernel.name()));
    column("in", Align::Left, |kernel| text::label(kernel.label().unwrap_or(NO_SPAN)));
    column("runs", Align::Right, |kernel| kernel.time().count().to_string());
    column("total", Align::Right, |kernel| units::time(kernel.time().total()));
    column("mean", Align::Right, |kernel| units::time(kernel.time().mean()));
    column("max", Align::Right, |kernel| units::time(kernel.time().max()));
    grid
}
