//! A *series* is a metric with one set of labels. An exporter keeps each series for ever, and so
//! does its database, so only a bounded number are *admitted*. The rest share overflow series.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::facade::Label;
use crate::forks::PerPid;
use crate::text::{Name, OVERFLOW};

const MOST_PROFILERS: usize = 32;
/// This limit and the next are for all profilers together.
const MOST_ROWS: usize = 1_000;
const MOST_EVENTS: usize = 256;
const MOST_KEYS_PER_LABEL: usize = 64;

static KNOWN: PerPid<Mutex<Admission>> = PerPid::new();

type Series = Vec<Label>;

/// Gives the labels of a series: its own while there is room, and then an overflow series'.
#[derive(Clone, Default)]
pub struct Admission {
    profilers: BTreeSet<Series>,
    rows: BTreeSet<Series>,
    events: BTreeSet<Series>,
    /// How many keys each label has.
    keys: BTreeMap<Series, usize>,
    counted: usize,
}

impl Admission {
    pub fn begin() -> MutexGuard<'static, Self> {
        // A child has its parent's exporter, and so its series. If another thread was admitting one
        // at the fork, the child counts anew.
        let known = KNOWN.get_or_make(|parents| {
            let inherited = parents.and_then(|it| Some(it.try_lock().ok()?.clone()));
            Mutex::new(inherited.unwrap_or_default())
        });
        known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says whether any series is new since the last call.
    pub fn has_grown(&mut self) -> bool {
        let count = self.profilers.len() + self.rows.len() + self.events.len();
        count > std::mem::replace(&mut self.counted, count)
    }

    pub fn profiler(&mut self, name: Option<&str>) -> Series {
        let own = name.map_or_else(Vec::new, |name| with(&[], "profiler", name));
        let most = if name.is_some() { MOST_PROFILERS } else { usize::MAX };
        admit(&mut self.profilers, most, own).unwrap_or_else(|| with(&[], "profiler", OVERFLOW))
    }

    pub fn row(&mut self, profiler: &[Label], name: &Name) -> Series {
        let Self { rows, keys, .. } = self;
        let mut own = with(profiler, "label", &name.label);
        if let Some(key) = &name.key {
            let keyed = with(&own, "key", key);
            if rows.contains(&keyed) {
                return keyed;
            }
            let has_room = rows.len() < MOST_ROWS && {
                let keys = keys.entry(own.clone()).or_default();
                *keys = keys.saturating_add(1);
                *keys <= MOST_KEYS_PER_LABEL
            };
            own = if has_room { keyed } else { with(&own, "key", OVERFLOW) };
        }
        admit(rows, MOST_ROWS, own).unwrap_or_else(|| with(profiler, "label", OVERFLOW))
    }

    /// Says too whether the series is that event's alone.
    pub fn event(&mut self, profiler: &[Label], name: &str) -> (Series, bool) {
        match admit(&mut self.events, MOST_EVENTS, with(profiler, "event", name)) {
            Some(own) => (own, name != OVERFLOW),
            None => (with(profiler, "event", OVERFLOW), false),
        }
    }
}

fn admit(known: &mut BTreeSet<Series>, most: usize, series: Series) -> Option<Series> {
    let is_admitted =
        known.contains(&series) || (known.len() < most && known.insert(series.clone()));
    is_admitted.then_some(series)
}

fn with(labels: &[Label], name: &'static str, value: &str) -> Series {
    // Prometheus takes an empty label for an absent one, and would mix up two series.
    let value = if value.is_empty() { "(empty)" } else { value };
    [labels, &[(name, value.into())]].concat()
}
