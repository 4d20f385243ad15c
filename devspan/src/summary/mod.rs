//! What was measured, as plain data. Nothing here touches a clock, a device or global state.
//!
//! A *summary* covers one iteration or the whole run. It has a *row* for each label and key.

/// Adds each named field of the second value to that of the first. Sums stop at their largest
/// value.
macro_rules! add_fields {
    ($sums:expr, $more:expr => $($field:ident),*) => {
        $($sums.$field = $sums.$field.saturating_add($more.$field);)*
    };
}

pub(crate) mod activity;
mod blame;
pub(crate) mod call;
mod diagnosis;
pub(crate) mod estimate;
pub(crate) mod event;
pub(crate) mod finding;
pub(crate) mod histogram;
pub(crate) mod kernel;
pub(crate) mod keys;
pub(crate) mod lag;
pub(crate) mod layout;
pub(crate) mod line;
pub(crate) mod measures;
pub(crate) mod raw;
pub(crate) mod row;
pub(crate) mod stats;
pub(crate) mod threads;
pub(crate) mod tree;
pub(crate) mod untimed;
pub(crate) mod work;

use alloc::collections::BTreeMap;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;
use core::{fmt, mem};

use self::diagnosis::Diagnosis;
pub use self::{activity::*, call::*, finding::*, kernel::*, threads::*};
pub use self::{estimate::*, event::*, histogram::*, lag::*, layout::*, line::*};
pub use self::{measures::*, raw::*, row::*, stats::*, tree::*, untimed::*, work::Work};
use crate::text::debug_by_methods;

/// The spans of one iteration, of one window, or of the whole run.
///
/// It displays as an aligned table, and with `{:80}` as one that fits into 80 columns.
/// [`line`](Self::line) gives it in one line.
#[derive(Clone, Default, PartialEq)]
pub struct Summary {
    /// All but the spans: its `paths` and `parts` are empty.
    pub(crate) heading: RawSummary,
    /// Absent if there are no parts, so that an empty summary costs no allocation.
    layout: Option<Arc<Layout>>,
    rows: Rows,
    /// What follows from its activity, if it has any.
    conclusions: Option<Arc<Conclusions>>,
}

#[derive(PartialEq)]
struct Conclusions {
    kernels: Vec<Kernel>,
    findings: Vec<Finding>,
}

impl Summary {
    /// Takes the figures out of `parts`, which are in the order of the layout's indices.
    pub(crate) fn new(
        mut heading: RawSummary,
        layout: Arc<Layout>,
        parts: &mut [impl AsMut<Measures>],
    ) -> Self {
        let paths = layout.indices.iter().map(|index| index.path);
        estimate::apply_weights(&heading, &layout.paths, paths, parts);
        if heading.activity.is_some() {
            heading.settle_activity(parts);
        }
        let (rows, layout) = (layout.rows(parts), (!parts.is_empty()).then_some(layout));
        let mut summary = Self { heading, rows, layout, conclusions: None };
        if let Some(whole) = summary.heading.activity.as_deref() {
            for row in &mut summary.rows.all {
                row.measures.settle_activity();
            }
            summary.conclusions = Some(summary.conclude(whole));
        }
        summary
    }

    fn conclude(&self, whole: &Activity) -> Arc<Conclusions> {
        let kernels = Kernel::of(self.rows());
        let parts = self.parts().map(|(index, measures)| (index.path, measures));
        let diagnosis = Diagnosis::new(&self.layout().paths, parts, whole);
        let findings = diagnosis.findings(&kernels);
        Arc::new(Conclusions { kernels, findings })
    }

    #[doc(hidden)]
    pub fn from_raw(mut raw: RawSummary) -> Self {
        let (paths, mut parts) = (mem::take(&mut raw.paths), mem::take(&mut raw.parts));
        let layout = Layout::new(paths, parts.iter().map(|part| (part.path, part.stream.clone())));
        Self::new(raw, Arc::new(layout), &mut parts)
    }

    /// The figures at each place in the call tree and on each stream.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&PartIndex, &Measures)> {
        self.layout().indices.iter().map(|index| (index, self.rows.measures_at(index)))
    }

    /// The trees of the spans, or of the `intervals`.
    pub(crate) fn trees(&self, intervals: bool) -> Vec<Node> {
        let parts = self.parts().map(|(index, measures)| (index.path, measures));
        tree::build(&self.layout().paths, parts, intervals)
    }

    pub(crate) fn layout(&self) -> &Layout {
        static EMPTY: Layout = Layout::EMPTY;
        self.layout.as_deref().unwrap_or(&EMPTY)
    }

    /// The number of the iteration or the window, from 0. For totals, that of the iteration that is
    /// open.
    pub fn iteration(&self) -> u64 {
        self.heading.iteration
    }

    /// Whether a timer cut it, and not the program. See [`set_window`](crate::set_window).
    pub fn is_window(&self) -> bool {
        self.heading.is_window
    }

    /// The host time from the start of the iteration, or of the run, to its end.
    pub fn wall(&self) -> Duration {
        self.heading.wall
    }

    /// An estimate of the host time that devspan spent on these spans, over all threads.
    pub fn overhead(&self) -> Duration {
        self.rows().iter().map(Row::overhead).sum()
    }

    /// Whether no span ended, no event was recorded and no work was seen on a GPU.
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

    /// All rows, by the largest of their host, device and active time, largest first.
    pub fn rows(&self) -> &[Row] {
        &self.rows.all
    }

    /// The spans, futures and intervals that had not ended at its end, oldest first. It lists the
    /// 256 oldest of each label, and no span that sampling passed over.
    pub fn open(&self) -> &[OpenCall] {
        &self.heading.open
    }

    /// The roots of the call tree, largest first. Recursion adds no depth to it.
    pub fn tree(&self) -> Vec<Node> {
        self.trees(false)
    }

    /// All that the GPUs did, in spans or not. It is absent while [kernels](crate::set_kernels) are
    /// off.
    pub fn activity(&self) -> Option<&Activity> {
        self.heading.activity.as_deref()
    }

    /// One for each kernel name and innermost label, largest first.
    pub fn kernels(&self) -> &[Kernel] {
        self.conclusions.as_ref().map_or(&[], |it| &it.kernels)
    }

    /// What to do next, by the time at stake. There are at most five, and none without activity.
    pub fn findings(&self) -> &[Finding] {
        self.conclusions.as_ref().map_or(&[], |it| &it.findings)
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
        let layout = self.layout();
        let parts = layout.parts(self.parts().map(|(_, measures)| measures));
        let mut streams = BTreeMap::<&str, Vec<Part>>::new();
        for (index, part) in layout.indices.iter().zip(parts) {
            if let Some(stream) = &index.stream {
                streams.entry(stream).or_default().push(part);
            }
        }
        let with = |parts| {
            let (paths, events) = (layout.paths.clone(), Events::default());
            Self::from_raw(RawSummary {
                paths,
                parts,
                events,
                activity: None,
                open: Vec::new(),
                ..self.heading.clone()
            })
        };
        streams.into_iter().map(|(stream, parts)| (stream, with(parts))).collect()
    }

    /// The summary in one line: `prefix kernel=41.2us/4(gpu=1.23s) commit=45.6ms #7`.
    ///
    /// `/4` counts the calls, where there are several.
    /// `gpu>=1.23s` is the total of only some of the calls, and `gpu=pending` says why there is
    /// none. `~` marks an estimate. Events follow as `loss:0.250`, `load:12.0ms` or `retry:3x`.
    /// With [kernels](crate::set_kernels), a row reads `sample=380us(active=14.0us,wait=350us)`.
    ///
    /// Of a label's keys, only the 64 largest are listed. `request[+936 more]` counts the rest.
    ///
    /// The line of a window lists the labels with a call that was open throughout, as in
    /// `open:request=4.01s(tag=17)`.
    pub fn line(&self, prefix: &str) -> String {
        line::write(prefix, self.rows(), &self.heading)
    }
}

debug_by_methods! { Summary { iteration, wall, rows, .. } }
