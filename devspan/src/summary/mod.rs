//! What was measured, as plain data. Nothing here touches a clock, a device or global state.

pub(crate) mod event;
pub(crate) mod histogram;
pub(crate) mod lag;
pub(crate) mod measures;
pub(crate) mod row;
pub(crate) mod stats;
pub(crate) mod tree;
pub(crate) mod untimed;
pub(crate) mod work;

use alloc::collections::BTreeMap;
use alloc::string::ToString;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::fmt;
use core::time::Duration;

use event::{Event, Events};
use measures::Measures;
use row::{Name, Row};
use tree::Node;

/// The label, key, stream or event name of whatever is past a limit.
pub const OVERFLOW: &str = "(overflow)";

/// The spans of one iteration, or of the whole run.
///
/// It displays as an aligned table, and [`line`](Self::line) gives it in one line.
#[derive(Clone, Default, PartialEq)]
pub struct Summary {
    pub(crate) raw: RawSummary,
    /// Largest first.
    rows: Vec<Row>,
    /// Indices of `rows`, in order of name.
    by_name: Vec<usize>,
}

/// What a [`Summary`] is made of. Rows and the tree are derived from it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawSummary {
    /// The name of the profiler, unless it is the global one.
    pub profiler: Option<Arc<str>>,
    pub iteration: u64,
    /// For totals, how many ended iterations they hold.
    pub totals_of: Option<u64>,
    pub wall: Duration,
    /// A parent comes before its children.
    pub paths: Vec<Path>,
    pub parts: Vec<Part>,
    pub events: Events,
}

/// A place in the call tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    pub parent: Option<usize>,
    pub name: Name,
    /// An interval has a row, but is outside the call tree.
    pub is_interval: bool,
}

/// The calls at one place in the call tree that ran on one stream, or on none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub path: usize,
    pub stream: Option<Arc<str>>,
    pub measures: Measures,
}

impl Summary {
    pub(crate) fn new(raw: RawSummary) -> Self {
        let mut parts: Vec<(&Name, &Measures)> =
            raw.parts.iter().map(|part| (&raw.paths[part.path].name, &part.measures)).collect();
        parts.sort_by_key(|&(name, _)| name);

        // Rows are large, so their order is found first and each is built in its place.
        let mut order: Vec<_> = parts
            .chunk_by(|a, b| a.0 == b.0)
            .enumerate()
            .map(|(rank, alike)| {
                (Reverse(Measures::weight_of(alike.iter().map(|part| part.1))), rank, alike)
            })
            .collect();
        order.sort_unstable_by_key(|&(weight, rank, _)| (weight, rank));

        let mut by_name = alloc::vec![0; order.len()];
        let mut rows = Vec::with_capacity(order.len());
        for (at, (_, rank, alike)) in order.into_iter().enumerate() {
            by_name[rank] = at;
            rows.push(Row { name: alike[0].0.clone(), measures: alike[0].1.clone() });
            alike[1..].iter().for_each(|part| rows[at].measures.merge(part.1));
        }
        Self { raw, rows, by_name }
    }

    /// The number of the iteration, from 0. For totals, that of the iteration that is open.
    pub fn iteration(&self) -> u64 {
        self.raw.iteration
    }

    /// The host time from the start of the iteration, or of the run, to its end.
    pub fn wall(&self) -> Duration {
        self.raw.wall
    }

    /// An estimate of the host time that devspan spent on these spans, over all threads.
    pub fn overhead(&self) -> Duration {
        self.rows.iter().map(Row::overhead).sum()
    }

    /// Whether no span ended and no event was recorded.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.raw.events.0.is_empty()
    }

    /// The name of the [`Profiler`](crate::Profiler), unless it is the global one.
    pub fn profiler(&self) -> Option<&str> {
        self.raw.profiler.as_deref()
    }

    /// The row of the spans that have this label and no key. Each key has a row of its own: see
    /// [`get_keyed`](Self::get_keyed).
    pub fn get(&self, label: &str) -> Option<&Row> {
        self.find(label, None)
    }

    /// The row of the spans that have this label and this key.
    pub fn get_keyed(&self, label: &str, key: impl fmt::Display) -> Option<&Row> {
        self.find(label, Some(&key.to_string()))
    }

    fn find(&self, label: &str, key: Option<&str>) -> Option<&Row> {
        let name_at = |&at: &usize| (self.rows[at].label(), self.rows[at].key());
        let rank = self.by_name.binary_search_by_key(&(label, key), name_at).ok()?;
        Some(&self.rows[self.by_name[rank]])
    }

    /// All rows, by the larger of their host and device total, largest first.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The roots of the call tree, largest first. Recursion adds no depth to it.
    pub fn tree(&self) -> Vec<Node> {
        tree::build(&self.raw, false)
    }

    /// What was recorded under `name` through [`monitoring`](crate::monitoring).
    pub fn event(&self, name: &str) -> Option<&Event> {
        self.raw.events.0.get(name)
    }

    /// All that was recorded through [`monitoring`](crate::monitoring), in order of name.
    pub fn events(&self) -> impl Iterator<Item = (&str, &Event)> {
        self.raw.events.0.iter().map(|(name, event)| (&**name, event))
    }

    /// A summary for each stream that a span asked for device time on, in order of name.
    pub fn by_stream(&self) -> Vec<(&str, Summary)> {
        let mut streams = BTreeMap::<&str, Vec<Part>>::new();
        for part in &self.raw.parts {
            if let Some(stream) = &part.stream {
                streams.entry(stream).or_default().push(part.clone());
            }
        }
        let bare = RawSummary { parts: Vec::new(), events: Events::default(), ..self.raw.clone() };
        let with = |parts| Self::new(RawSummary { parts, ..bare.clone() });
        streams.into_iter().map(|(stream, parts)| (stream, with(parts))).collect()
    }
}

impl fmt::Debug for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Summary")
            .field("iteration", &self.iteration())
            .field("wall", &self.wall())
            .field("rows", &self.rows)
            .finish_non_exhaustive()
    }
}

pub(crate) fn add_each<const N: usize>(sums: &mut [u64; N], more: &[u64; N]) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum = sum.saturating_add(*more));
}
