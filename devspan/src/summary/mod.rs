//! What was measured, as plain data. Nothing here touches a clock, a device or global state.

pub(crate) mod estimate;
pub(crate) mod event;
pub(crate) mod histogram;
pub(crate) mod lag;
pub(crate) mod layout;
pub(crate) mod measures;
mod raw;
pub(crate) mod row;
pub(crate) mod stats;
pub(crate) mod tree;
pub(crate) mod untimed;
pub(crate) mod work;

use alloc::collections::BTreeMap;
use alloc::string::ToString;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;
use core::{fmt, mem};

use event::{Event, Events};
use layout::{Layout, Rows, Seat};
use measures::Measures;
pub use raw::{Part, Path, RawSummary};
use row::Row;
use tree::Node;

/// The label, key, stream or event name of whatever is past a limit.
pub const OVERFLOW: &str = "(overflow)";

/// The spans of one iteration, or of the whole run.
///
/// It displays as an aligned table, and [`line`](Self::line) gives it in one line.
#[derive(Clone, Default, PartialEq)]
pub struct Summary {
    pub(crate) heading: Heading,
    /// Absent if there are no parts, so that an empty summary costs no allocation.
    layout: Option<Arc<Layout>>,
    rows: Rows,
}

/// All of a summary but its spans. The fields are those of a [`RawSummary`].
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Heading {
    pub profiler: Option<Arc<str>>,
    pub iteration: u64,
    pub totals_of: Option<u64>,
    pub wall: Duration,
    pub events: Events,
}

impl Summary {
    /// Takes the figures out of `parts`, which are in the order of the layout's seats.
    pub(crate) fn new(
        heading: Heading,
        layout: Arc<Layout>,
        parts: &mut [impl AsMut<Measures>],
    ) -> Self {
        Self { heading, rows: layout.rows(parts), layout: (!parts.is_empty()).then_some(layout) }
    }

    pub(crate) fn from_raw(raw: RawSummary) -> Self {
        let RawSummary { profiler, iteration, totals_of, wall, paths, mut parts, events } = raw;
        let layout = Layout::new(paths, parts.iter().map(|part| (part.path, part.stream.clone())));
        let heading = Heading { profiler, iteration, totals_of, wall, events };
        Self::new(heading, Arc::new(layout), &mut parts)
    }

    pub(crate) fn to_raw(&self) -> RawSummary {
        let Heading { profiler, iteration, totals_of, wall, events } = self.heading.clone();
        let parts = self.parts().map(|(seat, measures)| Part {
            path: seat.path,
            stream: seat.stream.clone(),
            measures: measures.clone(),
        });
        let (paths, parts) = (self.layout().paths.clone(), parts.collect());
        RawSummary { profiler, iteration, totals_of, wall, paths, parts, events }
    }

    /// The figures at each place in the call tree and on each stream.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&Seat, &Measures)> {
        self.layout().seats.iter().map(|seat| (seat, self.rows.measures_at(seat)))
    }

    /// The trees of the spans, or of the `intervals`.
    pub(crate) fn trees(&self, intervals: bool) -> Vec<Node> {
        let parts = self.parts().map(|(seat, measures)| (seat.path, measures));
        tree::build(&self.layout().paths, parts, intervals)
    }

    fn layout(&self) -> &Layout {
        static EMPTY: Layout = Layout::EMPTY;
        self.layout.as_deref().unwrap_or(&EMPTY)
    }

    /// The number of the iteration, from 0. For totals, that of the iteration that is open.
    pub fn iteration(&self) -> u64 {
        self.heading.iteration
    }

    /// The host time from the start of the iteration, or of the run, to its end.
    pub fn wall(&self) -> Duration {
        self.heading.wall
    }

    /// An estimate of the host time that devspan spent on these spans, over all threads.
    pub fn overhead(&self) -> Duration {
        self.rows().iter().map(Row::overhead).sum()
    }

    /// Whether no span ended and no event was recorded.
    pub fn is_empty(&self) -> bool {
        self.rows().is_empty() && self.heading.events.0.is_empty()
    }

    /// The name of the [`Profiler`](crate::Profiler), unless it is the global one.
    pub fn profiler(&self) -> Option<&str> {
        self.heading.profiler.as_deref()
    }

    /// The row of the spans that have this label and no key. Each key has a row of its own: see
    /// [`get_keyed`](Self::get_keyed).
    pub fn get(&self, label: &str) -> Option<&Row> {
        self.rows.find(label, None)
    }

    /// The row of the spans that have this label and this key.
    pub fn get_keyed(&self, label: &str, key: impl fmt::Display) -> Option<&Row> {
        self.rows.find(label, Some(&key.to_string()))
    }

    /// All rows, by the larger of their host and device total, largest first.
    pub fn rows(&self) -> &[Row] {
        &self.rows.all
    }

    /// The roots of the call tree, largest first. Recursion adds no depth to it.
    pub fn tree(&self) -> Vec<Node> {
        self.trees(false)
    }

    /// What was recorded under `name` through [`monitoring`](crate::monitoring).
    pub fn event(&self, name: &str) -> Option<&Event> {
        self.heading.events.0.get(name)
    }

    /// All that was recorded through [`monitoring`](crate::monitoring), in order of name.
    pub fn events(&self) -> impl Iterator<Item = (&str, &Event)> {
        self.heading.events.0.iter().map(|(name, event)| (&**name, event))
    }

    /// A summary for each stream that a span asked for device time on, in order of name.
    pub fn by_stream(&self) -> Vec<(&str, Summary)> {
        let mut raw = self.to_raw();
        let mut streams = BTreeMap::<&str, Vec<Part>>::new();
        for (seat, part) in self.layout().seats.iter().zip(mem::take(&mut raw.parts)) {
            if let Some(stream) = &seat.stream {
                streams.entry(stream).or_default().push(part);
            }
        }
        raw.events = Events::default();
        let with = |parts| Self::from_raw(RawSummary { parts, ..raw.clone() });
        streams.into_iter().map(|(stream, parts)| (stream, with(parts))).collect()
    }
}

impl fmt::Debug for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Summary")
            .field("iteration", &self.iteration())
            .field("wall", &self.wall())
            .field("rows", &self.rows())
            .finish_non_exhaustive()
    }
}

pub(crate) fn add_each<const N: usize>(sums: &mut [u64; N], more: &[u64; N]) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum = sum.saturating_add(*more));
}
