//! What `--filter` means, in every subcommand.
//!
//! A filter is a list of *terms* between commas, and a leading `-` makes a term unwanted. Text that
//! is a row's name as it is printed means that row, even with a comma, a star or a leading `-` in
//! it. All other text is a pattern, as in DEVSPAN_FILTER. So the meaning depends on a run's names.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use devspan::__raw::{self as raw, ALL_KEYS, Filter, Name, matches, text};
use devspan::Summary;

/// A filter as it applies to the names of one run. The default picks all.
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
    /// Fails on a `-` that stands alone and is not one of `names`.
    pub fn new<'a>(filter: &str, names: impl IntoIterator<Item = &'a Name>) -> Result<Self> {
        let mut picked = Self::default();
        if filter.is_empty() {
            return Ok(picked);
        }
        let known: HashSet<String> = names.into_iter().flat_map(printed_forms).collect();
        let pieces = Vec::from_iter(filter.split(','));
        let mut rest = &pieces[..];
        while let Some(first) = rest.first() {
            // A name with commas is several pieces, and the longest name wins.
            let mut counts = (1..=rest.len()).rev();
            let in_name = counts.find(|&count| picked.add_name(&rest[..count].join(","), &known));
            if in_name.is_none() {
                picked.add_pattern(first.trim())?;
            }
            rest = &rest[in_name.unwrap_or(1)..];
        }
        Ok(picked)
    }

    /// Says whether `text` is one of the `known` names, with or without a leading `-`.
    fn add_name(&mut self, text: &str, known: &HashSet<String>) -> bool {
        let exact = |text: &str| {
            let name = [text, without_interval(text)].into_iter().find(|it| known.contains(*it));
            Some(Term::Exact(name?.into()))
        };
        if let Some(term) = exact(text.trim()) {
            self.wanted.push(term);
        } else if let Some(term) = text.trim().strip_prefix('-').and_then(exact) {
            self.unwanted.push(term);
        } else {
            return false;
        }
        true
    }

    fn add_pattern(&mut self, text: &str) -> Result<()> {
        ensure!(text != "-", "expected {}", Filter::ACCEPTED);
        let (terms, pattern) = match text.strip_prefix('-') {
            Some(pattern) => (&mut self.unwanted, pattern),
            None => (&mut self.wanted, text),
        };
        if !without_interval(pattern).is_empty() {
            terms.push(Term::pattern(pattern));
        }
        Ok(())
    }

    pub fn has(&self, name: &Name) -> bool {
        let any = |terms: &[Term]| terms.iter().any(|term| term.picks(name));
        (self.wanted.is_empty() || any(&self.wanted)) && !any(&self.unwanted)
    }

    /// Whether it has `label`, or one of its keys in `summary`. Findings and kernels have no key.
    pub fn has_label(&self, label: &str, summary: &Summary) -> bool {
        let mut rows = summary.rows().iter().filter(|row| row.label() == label);
        self.has(&unkeyed(label)) || rows.any(|row| self.has(raw::parts_of_row(row).0))
    }
}

/// False only if `filter` picks no row of `label`, whatever other names there are.
pub fn may_pick(filter: &str, label: &str) -> bool {
    let printed = text::label(label);
    let pieces = filter.split(',').map(str::trim);
    let mut wanted = pieces.filter(|it| !it.is_empty() && !it.starts_with('-')).peekable();
    let fits = |piece: &str| {
        let term = Term::pattern(piece);
        piece.contains(['[', '…']) || term.matches(label) || term.matches(&printed)
    };
    wanted.peek().is_none() || filter.contains(printed.trim()) || wanted.any(fits)
}

pub fn unkeyed(label: &str) -> Name {
    Name { label: label.to_owned().into(), key: None }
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
