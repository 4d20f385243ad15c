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
    /// By node, the entry of its place on the host, if that entry's place agrees. So this is never
    /// cleared, and idle nodes cost no time.
    on_host: Vec<u32>,
    on_streams: QuickMap<Place, u32>,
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
    /// Takes out the figures, and goes on with `room` for the next. What it returns can take no more
    /// than device times.
    pub fn close(&mut self, room: Vec<Entry>) -> Self {
        let next =
            Self { entries: room, on_host: std::mem::take(&mut self.on_host), ..Self::default() };
        std::mem::replace(self, next)
    }

    #[inline(always)]
    pub fn at(&mut self, place: Place) -> &mut Entry {
        let at = self.find(place).unwrap_or_else(|| self.add(place));
        &mut self.entries[at]
    }

    #[inline(always)]
    fn find(&self, place: Place) -> Option<usize> {
        let noted = match place.stream {
            Some(_) => self.on_streams.get(&place),
            None => self.on_host.get(place.node.0 as usize),
        };
        let at = *noted? as usize;
        (self.entries.get(at)?.place == place).then_some(at)
    }

    #[inline]
    fn add(&mut self, place: Place) -> usize {
        let at = self.entries.len();
        match self.on_host.get_mut(place.node.0 as usize) {
            Some(noted) if place.stream.is_none() => *noted = at as u32,
            _ => self.note(place, at as u32),
        }
        // A push would build it elsewhere first, in case it has to grow.
        let empty = || Entry { place, measures: Measures::default(), passed_over: 0, recursive: 0 };
        self.entries.extend(std::iter::once_with(empty));
        at
    }

    #[inline(never)]
    fn note(&mut self, place: Place, at: u32) {
        match place.stream {
            Some(_) => _ = self.on_streams.insert(place, at),
            None => self.on_host.resize(place.node.0 as usize + 1, at),
        }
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
        for Entry { measures, place, .. } in &mut self.entries {
            if place.stream.is_some() {
                measures.details.lost[Reason::Dropped as usize] += measures.untimed().pending();
            }
        }
        self.pending = 0;
    }
}

impl AsMut<Measures> for Entry {
    fn as_mut(&mut self) -> &mut Measures {
        &mut self.measures
    }
}
