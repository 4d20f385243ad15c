//! Figures by place, on the reading side.

use std::prelude::rust_2024::*;

use super::tree::Place;
use crate::summary::event::Events;
use crate::summary::measures::Measures;
use crate::summary::untimed::Reason;
use crate::sys::hash::QuickMap;

/// What was recorded in some period, before any estimate is made from it.
#[derive(Clone, Default)]
pub struct Tally {
    pub entries: Vec<Entry>,
    /// How many of the calls are still to get a device time, or a reason for having none.
    pub pending: u64,
    pub events: Events,
    index: QuickMap<Place, usize>,
}

#[derive(Clone)]
pub struct Entry {
    pub place: Place,
    pub measures: Measures,
    /// The calls that their own `every` left untimed.
    pub passed_over: u64,
    /// The timed calls that were recursive, and so had no say in sampling.
    pub recursive: u64,
}

impl Tally {
    pub fn with_room_of(other: &Self) -> Self {
        let mut tally = Self::default();
        tally.entries.reserve(other.entries.len());
        tally.index.reserve(other.entries.len());
        tally
    }

    pub fn at(&mut self, place: Place) -> &mut Entry {
        let at = *self.index.entry(place).or_insert(self.entries.len());
        if at == self.entries.len() {
            self.entries.push(Entry {
                place,
                measures: Measures::default(),
                passed_over: 0,
                recursive: 0,
            });
        }
        &mut self.entries[at]
    }

    pub fn merge(&mut self, other: &Self) {
        self.events.merge(&other.events);
        for more in &other.entries {
            let entry = self.at(more.place);
            entry.measures.merge(&more.measures);
            entry.passed_over += more.passed_over;
            entry.recursive += more.recursive;
        }
    }

    pub fn drop_pending(&mut self) {
        for Entry { measures, .. } in &mut self.entries {
            measures.lost[Reason::Dropped as usize] += measures.untimed().pending();
        }
        self.pending = 0;
    }
}
