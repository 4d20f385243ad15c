//! Which iterations and labels to look at.

use std::ops::RangeInclusive;

use devspan::__raw::Filter;

use crate::file::Iteration;

#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    /// Only these labels and events, written as for DEVSPAN_FILTER: 'attn*,-attn_mask'
    #[arg(long, value_name = "PATTERNS", value_parser = filter, allow_hyphen_values = true)]
    filter: Option<Filter>,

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

    pub fn allows(&self, label: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.allows(label))
    }
}

fn filter(patterns: &str) -> Result<Filter, String> {
    Filter::parse(patterns).ok_or_else(|| format!("expected {}", Filter::ACCEPTED))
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
