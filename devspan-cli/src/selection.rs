//! Which iterations and labels to look at.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::{Result, bail};
use devspan::__raw::{ALL_KEYS, Filter, Name, matches, text};

use crate::file::Iteration;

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
        let Some(filter) = &self.filter else { return true };
        let printed = text::label(label);
        let mut wanted = pieces(filter).filter(|piece| !piece.starts_with('-')).peekable();
        let fits = |piece: &str| {
            let term = Term::pattern(piece);
            piece.contains(['[', '…']) || term.matches(label) || term.matches(&printed)
        };
        wanted.peek().is_none() || filter.contains(printed.trim()) || wanted.any(fits)
    }

    /// What `--filter` picks among `names`. Text that is one of them as it is printed means that
    /// one, even with a comma, a star or a leading `-`. All else is read as DEVSPAN_FILTER is.
    pub fn among<'a>(&self, names: impl IntoIterator<Item = &'a Name>) -> Result<Picked> {
        let mut picked = Picked::default();
        let Some(filter) = &self.filter else { return Ok(picked) };
        let known: HashSet<String> = names.into_iter().flat_map(printed_forms).collect();
        let exact = |text: &str| {
            let name = [text, without_interval(text)].into_iter().find(|it| known.contains(*it));
            Some(Term::Exact(name?.into()))
        };
        let all = Vec::from_iter(filter.split(','));
        let mut rest = &all[..];
        while let Some(first) = rest.first().map(|piece| piece.trim()) {
            let longest_name = (1..=rest.len()).rev().find_map(|count| {
                let text = rest[..count].join(",");
                let unwanted = || Some((count, false, exact(text.trim().strip_prefix('-')?)?));
                exact(text.trim()).map(|term| (count, true, term)).or_else(unwanted)
            });
            let (count, is_wanted, term) = match (longest_name, first.strip_prefix('-')) {
                (Some(found), _) => found,
                (None, Some("")) => bail!("--filter: expected {}", Filter::ACCEPTED),
                (None, Some(pattern)) => (1, false, Term::pattern(pattern)),
                (None, None) => (1, true, Term::pattern(first)),
            };
            if !matches!(&term, Term::Pattern(pattern) if pattern.is_empty()) {
                if is_wanted { &mut picked.wanted } else { &mut picked.unwanted }.push(term);
            }
            rest = &rest[count..];
        }
        Ok(picked)
    }
}

/// The meaning of `--filter` for one run.
#[derive(Default)]
pub struct Picked {
    wanted: Vec<Term>,
    unwanted: Vec<Term>,
}

enum Term {
    Exact(String),
    Pattern(String),
}

impl Picked {
    pub fn has(&self, name: &Name) -> bool {
        let any = |terms: &[Term]| terms.iter().any(|term| term.picks(name));
        (self.wanted.is_empty() || any(&self.wanted)) && !any(&self.unwanted)
    }
}

impl Term {
    fn pattern(text: &str) -> Self {
        Self::Pattern(without_interval(text).into())
    }

    fn picks(&self, name: &Name) -> bool {
        match self {
            Self::Exact(text) => printed_forms(name).any(|form| form == *text),
            // Only a pattern that speaks of keys sees them, so `*3*` means what it does when recording.
            Self::Pattern(pattern) => {
                self.matches(&name.label)
                    || self.matches(&text::label(&name.label))
                    || (pattern.contains(['[', '…']) && self.matches(&text::name(name)))
            }
        }
    }

    /// `…` is where a table has shortened a name.
    fn matches(&self, text: &str) -> bool {
        let (Self::Exact(pattern) | Self::Pattern(pattern)) = self;
        matches(&pattern.replace('…', "*"), text)
    }
}

/// Each way to print a row that holds the calls of `name`. Spaces at its ends cannot be seen.
fn printed_forms(name: &Name) -> impl Iterator<Item = String> {
    let label = text::label(&name.label);
    let keyed = name.key.as_ref().map(|_| [text::name(name), format!("{label}[{ALL_KEYS}]")]);
    let forms = keyed.into_iter().flatten().chain([label]);
    forms.map(|form| form.trim().to_owned()).filter(|form| !form.is_empty())
}

fn without_interval(text: &str) -> &str {
    text.strip_suffix(" (interval)").map_or(text, str::trim_end)
}

fn pieces(filter: &str) -> impl Iterator<Item = &str> {
    filter.split(',').map(str::trim).filter(|piece| !piece.is_empty())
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
