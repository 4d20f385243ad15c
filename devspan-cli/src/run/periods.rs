//! What the lines of a run stand for. A *period* is an iteration, which the program ends, or a
//! window, which a timer cuts. A run that switches windows on or off has both.

use std::fmt;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use devspan::__raw::RawSummary;
use serde::Serialize;

use crate::console::counted;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Iteration,
    Window,
}

#[derive(Clone, Copy, Default)]
pub struct ByUnit<T>([T; 2]);

/// How much of a run is in each unit.
#[derive(Clone, Copy, Default)]
pub struct Periods(ByUnit<Option<Share>>);

#[derive(Clone, Copy, Default)]
struct Share {
    finished: u64,
    wall: Duration,
}

impl Unit {
    pub const ALL: [Self; 2] = [Self::Iteration, Self::Window];

    pub fn of(line: &RawSummary) -> Self {
        if line.is_window { Self::Window } else { Self::Iteration }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Iteration => "iteration",
            Self::Window => "window",
        }
    }

    pub fn with_article(self) -> &'static str {
        match self {
            Self::Iteration => "an iteration",
            Self::Window => "a window",
        }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.noun())
    }
}

impl<T> Index<Unit> for ByUnit<T> {
    type Output = T;

    fn index(&self, unit: Unit) -> &T {
        &self.0[unit as usize]
    }
}

impl<T> IndexMut<Unit> for ByUnit<T> {
    fn index_mut(&mut self, unit: Unit) -> &mut T {
        &mut self.0[unit as usize]
    }
}

impl Periods {
    /// `line` stands for this many `finished` periods.
    pub fn add(&mut self, line: &RawSummary, finished: u64) {
        let share = self.0[Unit::of(line)].get_or_insert_default();
        share.finished = share.finished.saturating_add(finished);
        share.wall = share.wall.saturating_add(line.wall);
    }

    pub fn finished(&self, unit: Unit) -> u64 {
        self.0[unit].map_or(0, |share| share.finished)
    }

    /// The one that has finished periods. If both or neither have, the one that took longer.
    pub fn main_unit(&self) -> Unit {
        let weight = |unit| self.0[unit].map(|share: Share| (share.finished > 0, share.wall));
        if weight(Unit::Window) > weight(Unit::Iteration) { Unit::Window } else { Unit::Iteration }
    }

    pub fn is_mixed(&self) -> bool {
        Unit::ALL.iter().all(|&unit| self.0[unit].is_some())
    }

    /// `2 iterations and 3 windows`, if it has both.
    pub fn mixture(&self) -> Option<String> {
        let each = Unit::ALL.map(|unit| match self.finished(unit) {
            0 => format!("part of {}", unit.with_article()),
            count => counted(count, unit.noun()),
        });
        self.is_mixed().then(|| each.join(" and "))
    }
}
