//! The options that choose which iterations, profilers and labels of a run to look at.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use devspan::__raw::Name;

use crate::file::Iteration;
use crate::filter::{self, Picked};

#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    /// Only these labels and events, as they are printed or as for DEVSPAN_FILTER: 'attn*,-layer[0]'
    #[arg(long, value_name = "PATTERNS", allow_hyphen_values = true)]
    filter: Option<String>,

    /// Only these iterations or windows: 7, 10..20 (without 20), 10..=20, 10.. or ..20
    #[arg(long, value_name = "RANGE", value_parser = range)]
    iterations: Option<RangeInclusive<u64>>,

    /// Only the profiler of this name. '' is the global one
    #[arg(long, value_name = "NAME")]
    profiler: Option<String>,

    /// Also count the iterations that DEVSPAN_WARMUP left out
    #[arg(long)]
    pub with_warmup: bool,
}

impl Selection {
    /// The reason to leave `iteration` out, if there is one.
    pub fn objection(&self, Iteration { summary, standing }: &Iteration) -> Option<&'static str> {
        let profiler = summary.profiler.as_deref().unwrap_or("");
        if self.profiler.as_ref().is_some_and(|wanted| wanted != profiler) {
            Some("from another profiler than --profiler")
        } else if !self.is_in_range(summary.iteration) {
            Some("outside --iterations")
        } else if standing.is_warmup && !self.with_warmup {
            Some("in the warm-up, which --with-warmup would count")
        } else {
            None
        }
    }

    pub fn is_in_range(&self, iteration: u64) -> bool {
        self.iterations.as_ref().is_none_or(|range| range.contains(&iteration))
    }

    pub fn is_one_iteration(&self) -> bool {
        self.iterations.as_ref().is_some_and(|range| range.start() == range.end())
    }

    /// False only if `--filter` picks no row of `label`, whatever other names there are.
    pub fn may_pick(&self, label: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter::may_pick(filter, label))
    }

    /// What `--filter` picks among `names`.
    pub fn among<'a>(&self, names: impl IntoIterator<Item = &'a Name>) -> Result<Picked> {
        Picked::new(self.filter.as_deref().unwrap_or(""), names).context("--filter")
    }
}

fn range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    const EMPTY: &str = "this range is empty: 10..20 ends before 20, and 10..=20 includes it";
    let number = |text: &str| text.parse().map_err(|_| "expected 7, 10..20, 10..=20, 10.. or ..20");
    let Some((first, end)) = text.split_once("..") else {
        return number(text).map(|only| only..=only);
    };
    let first = if first.is_empty() { 0 } else { number(first)? };
    let last = match end.strip_prefix('=') {
        Some(last) => number(last)?,
        None if end.is_empty() => u64::MAX,
        None => number(end)?.checked_sub(1).ok_or(EMPTY)?,
    };
    if first <= last { Ok(first..=last) } else { Err(EMPTY) }
}
