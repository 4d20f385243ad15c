//! A *watch* takes the lines of a run file as they come, and keeps what `top` needs of them. A
//! *snapshot* is a copy of its figures, which can be drawn while more lines arrive.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use devspan::__raw::run_file::Header;

use super::recent::{Pace, Profile, Recent};
use super::slowest::{SlowCall, Slowest};
use crate::file::{self, Iteration, Record};
use crate::filter::Picked;

/// A server may make a profiler for each request. The one that has been silent for longest goes.
const MOST_PROFILERS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    /// A file's last line is an `end` line, which more lines may follow.
    Complete,
    Ended,
    /// The connection closed without an `end` line.
    Lost,
}

/// What the figures leave out.
#[derive(Clone, Copy, Default)]
pub struct Omissions {
    pub has_skipped: bool,
    pub dropped_lines: u64,
    pub profilers: u64,
}

pub struct Watch {
    pace: Pace,
    header: Header,
    pub state: State,
    omissions: Omissions,
    /// By ID. Those of one name may run side by side, so their sum would have no true rates.
    profilers: BTreeMap<u64, Recent>,
    slowest: Slowest,
    /// Whether anything has come since the last snapshot.
    pub has_news: bool,
}

pub struct Snapshot {
    pub header: Header,
    pub state: State,
    pub omissions: Omissions,
    pub profiles: Vec<Profile>,
    pub slowest: Vec<SlowCall>,
}

impl Snapshot {
    /// What `filter` picks among all the names that a frame can show.
    pub fn picked(&self, filter: &str) -> Picked {
        let in_trees = self.profiles.iter().flat_map(|it| &it.raw.paths).map(|path| &path.name);
        let open = self.profiles.iter().flat_map(|it| &it.open).map(|call| &call.0.name);
        let names = in_trees.chain(open).chain(self.slowest.iter().map(|call| &call.name));
        Picked::new(filter, names).expect("the view has checked its filter")
    }
}

impl Watch {
    pub fn new(pace: Pace, header: Header) -> Self {
        let (omissions, profilers, slowest) = Default::default();
        Self { pace, header, state: State::Running, omissions, profilers, slowest, has_news: true }
    }

    /// Begins again, for another run.
    pub fn restart(&mut self, header: Header) {
        *self = Self::new(self.pace, header);
    }

    /// The next line does not follow on from the last.
    pub fn skip(&mut self) {
        self.profilers.clear();
        self.omissions.has_skipped = true;
    }

    /// Takes any line after the header, which was written `at` that time.
    pub fn add(&mut self, line: &[u8], at: Instant) -> Result<()> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let record = file::record(line)?;
        self.state = if matches!(record, Record::End) { State::Complete } else { State::Running };
        self.has_news = true;
        match record {
            Record::Iteration(iteration) => return self.add_iteration(iteration, at),
            Record::Dropped { iterations, .. } => {
                let dropped = &mut self.omissions.dropped_lines;
                *dropped = dropped.saturating_add(iterations);
            }
            Record::Device(_) | Record::End | Record::Resumed | Record::Unknown(_) => {}
        }
        Ok(())
    }

    fn add_iteration(
        &mut self,
        Iteration { summary, standing }: Iteration,
        at: Instant,
    ) -> Result<()> {
        let id = standing.profiler_id;
        if self.profilers.len() >= MOST_PROFILERS && !self.profilers.contains_key(&id) {
            self.forget_a_profiler();
        }
        // The line that replaces an unfinished one has its calls again.
        if !standing.is_unfinished {
            self.slowest.add(&summary);
        }
        let recent = self.profilers.entry(id).or_insert_with(|| Recent::new(self.pace, &summary));
        recent.add(summary, standing.is_unfinished, at)
    }

    fn forget_a_profiler(&mut self) {
        let named = self.profilers.iter().filter(|&(&id, _)| id != 0);
        let oldest = named.min_by_key(|(_, recent)| recent.last_heard).map(|(&id, _)| id);
        if let Some(recent) = oldest.and_then(|id| self.profilers.remove(&id)) {
            for summary in recent.unfinished() {
                self.slowest.add(summary);
            }
            self.omissions.profilers += 1;
        }
    }

    pub fn snapshot(&mut self) -> Result<Snapshot> {
        self.has_news = false;
        let mut slowest = self.slowest.clone();
        for summary in self.profilers.values().flat_map(Recent::unfinished) {
            slowest.add(summary);
        }
        let profiles = self.profilers.iter_mut().map(|(&id, recent)| recent.profile(id));
        let mut profiles = profiles.collect::<Result<Vec<_>>>()?;
        let is_busy = |it: &Profile| !it.summary.is_empty() || !it.open.is_empty();
        if profiles.iter().any(is_busy) {
            profiles.retain(is_busy);
        } else {
            profiles.truncate(1);
        }
        let (header, state, omissions) = (self.header.clone(), self.state, self.omissions);
        Ok(Snapshot { header, state, omissions, profiles, slowest: slowest.ranked() })
    }
}
