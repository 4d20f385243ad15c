//! A *tally* has the figures of each place for some stretch of time, as they were measured: sampled
//! times are not scaled up yet. A place is a node of the call tree with its stream, if it has one.
//!
//! The shortest such stretch is an *epoch*, which lasts from one collection to the next. An
//! iteration has one or more.

use super::tree::Place;
use crate::summary::{Activity, Details, Earlier, Events, LazyDetails, Measures, Reason, Slowest};
use crate::sys::{QuickMap, push_in_place};

/// When a call was counted on the host, which is where its device time belongs.
#[derive(Clone, Copy, Default)]
pub struct Period {
    pub epoch: u64,
    pub iteration: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Epoch {
    pub period: Period,
    /// The tick at which it began.
    pub began: u64,
    /// The tick from which the iteration's wall time counts.
    pub iteration_began: u64,
    /// The tick at which the warm-up ended, or 0.
    pub warmup_ended: u64,
    /// The tick at which a window of any series last began, or 0.
    pub window_began: u64,
}

#[derive(Clone, Default)]
pub struct Tally {
    pub figures: Vec<Figures>,
    pub events: Events,
    /// Of all work, if activity was on.
    pub activity: Option<Box<Activity>>,
    pub has_jobs: bool,
    /// By node, the index in `figures` of its place on the host. An index counts only if the
    /// figures there have that place. So this is never cleared, and idle nodes cost no time.
    on_host: Vec<u32>,
    on_streams: QuickMap<Place, u32>,
}

#[derive(Clone)]
pub struct Figures {
    pub place: Place,
    pub measures: Measures,
}

impl Tally {
    /// Takes out the figures, and goes on with the empty vector `room`. The index of host places
    /// stays here, so the tally that it returns can take only device times until it is reopened.
    pub fn close(&mut self, room: Vec<Figures>) -> Self {
        let on_host = std::mem::take(&mut self.on_host);
        std::mem::replace(self, Self { figures: room, on_host, ..Self::default() })
    }

    /// Builds the index of places again, after `close`.
    pub fn reopen(&mut self) {
        if !self.on_host.is_empty() {
            return;
        }
        for at in 0..self.figures.len() {
            self.note(self.figures[at].place, at as u32);
        }
    }

    /// Marks all activity as partial, since work is missing that may be any node's.
    pub fn doubt_activity(&mut self) {
        let of_places = self.figures.iter_mut().filter_map(|it| it.measures.details.if_any());
        let all = of_places.map(|details| &mut details.activity).chain([&mut self.activity]);
        for activity in all.flatten() {
            activity.0.sums.doubts |= 1;
        }
    }

    /// Ranks the threads of each place's jobs, at the end of an iteration. It forgets the jobs of a
    /// parent that has not ended, which has no row yet.
    pub fn rank_jobs(&mut self) {
        if !std::mem::take(&mut self.has_jobs) {
            return;
        }
        let called = self.figures.iter().filter(|it| it.measures.calls > 0);
        let called: QuickMap<_, _> = called.map(|it| (it.place.node, ())).collect();
        self.figures.retain_mut(|Figures { place, measures }| {
            let Some(details) = measures.details.if_any().filter(|it| !it.jobs.0.is_empty()) else {
                return true;
            };
            details.jobs.rank();
            let is_called = called.contains_key(&place.node);
            if !is_called {
                details.jobs.0.clear();
            }
            is_called || details.activity.is_some()
        });
        (self.on_host, self.on_streams) = Default::default();
        self.reopen();
    }

    pub fn forget_earlier(&mut self) {
        for details in self.details() {
            details.earlier = Earlier::default();
        }
    }

    /// Those of the places that have any.
    pub fn details(&mut self) -> impl Iterator<Item = &mut Details> {
        self.figures.iter_mut().filter_map(|it| it.measures.details.if_any())
    }

    pub fn is_empty(&self) -> bool {
        self.figures.is_empty() && self.events.0.is_empty()
    }

    #[inline(always)]
    pub fn at(&mut self, place: Place) -> &mut Measures {
        let at = self.find(place).unwrap_or_else(|| self.add(place));
        &mut self.figures[at].measures
    }

    #[inline(always)]
    fn find(&self, place: Place) -> Option<usize> {
        let noted = match place.stream {
            Some(_) => self.on_streams.get(&place),
            None => self.on_host.get(place.node.0 as usize),
        };
        let at = *noted? as usize;
        (self.figures.get(at)?.place == place).then_some(at)
    }

    #[inline]
    fn add(&mut self, place: Place) -> usize {
        let at = self.figures.len();
        match self.on_host.get_mut(place.node.0 as usize) {
            Some(noted) if place.stream.is_none() => *noted = at as u32,
            _ => self.note(place, at as u32),
        }
        push_in_place(&mut self.figures, || Figures {
            place,
            measures: Measures {
                calls: 0,
                host: None,
                overhead: 0,
                slowest: Slowest::NONE,
                details: LazyDetails::default(),
            },
        });
        at
    }

    #[inline(never)]
    fn note(&mut self, place: Place, at: u32) {
        match place.stream {
            Some(_) => _ = self.on_streams.insert(place, at),
            None => {
                self.on_host.resize(self.on_host.len().max(place.node.0 as usize + 1), at);
                self.on_host[place.node.0 as usize] = at;
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.events.merge(&other.events);
        self.has_jobs |= other.has_jobs;
        Activity::merge(&mut self.activity, other.activity.as_deref());
        for more in &other.figures {
            self.at(more.place).merge(&more.measures);
        }
    }

    /// Counts the calls that are still waiting for a device time as dropped.
    pub fn drop_pending(&mut self) {
        let on_streams = self.figures.iter_mut().filter(|it| it.place.stream.is_some());
        for Figures { measures, .. } in on_streams {
            measures.details.lost[Reason::Dropped as usize] += measures.untimed().pending();
        }
    }
}

impl AsMut<Measures> for Figures {
    fn as_mut(&mut self) -> &mut Measures {
        &mut self.measures
    }
}
