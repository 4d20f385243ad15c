//! A *series* is one audience's windows of one profiler. A *window* is like an iteration, but a timer
//! cuts it. It gets a copy of what the collector takes from the sources.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::iterations::{Iteration, Stretch};
use super::plan::Audience;
use crate::engine::gpu::Batch;
use crate::engine::model::{Clock, Place, Tally};
use crate::summary::{Earlier, OpenCall};

/// A window waits no longer for its device times, or a hung device would hide itself. Those that come
/// later go to the window that is open then.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Series {
    pub audience: Audience,
    pub open: Window,
    /// Oldest first.
    pub ended: VecDeque<Window>,
    first_epoch: u64,
    /// It takes nothing new, and goes once its windows have been delivered.
    pub is_closing: bool,
    pub has_been_cut: bool,
}

#[derive(Default)]
pub struct Window {
    pub figures: Iteration,
    /// The export has had its calls in another series.
    pub is_exported: bool,
    /// Once it has ended: when, and the first epoch after it.
    cut: Option<(Instant, u64)>,
    /// For each stream's log, the time inside this window's spans.
    covered: Vec<(usize, u64)>,
}

/// What one collection took from the lanes.
pub struct Fresh<'a> {
    pub tally: &'a Tally,
    /// The parts of its host totals that lie before the tick `window_began`.
    pub before_window: &'a [(Place, Earlier)],
    pub window_began: u64,
}

impl Series {
    /// One whose first window is empty, and begins with `epoch` at tick `now`.
    pub fn new(audience: Audience, epoch: u64, now: u64) -> Self {
        Self::from(
            audience,
            Iteration { first_epoch: epoch, ticks: [now; 2], ..Iteration::default() },
        )
    }

    /// One whose first window begins as this `iteration` stands.
    pub fn from(audience: Audience, iteration: Iteration) -> Self {
        let first_epoch = iteration.first_epoch;
        let figures = Iteration { is_window: true, is_warmup: false, ..iteration };
        let open = Window { figures, ..Window::default() };
        let (ended, is_closing, has_been_cut) = Default::default();
        Self { audience, open, ended, first_epoch, is_closing, has_been_cut }
    }

    pub fn is_running_for(&self, audience: &Audience) -> bool {
        !self.is_closing && self.audience == *audience
    }

    /// Ends its last window. The export needs none if it is about to get the whole iteration.
    pub fn close(&mut self, epoch: u64) {
        if self.audience != Audience::Export || self.has_been_cut {
            self.cut(epoch);
        }
        self.is_closing = true;
    }

    /// Work counts in the window in which its records come.
    pub fn add_activity(&mut self, figures: &Tally) {
        let latest = if self.is_closing { self.ended.back_mut() } else { Some(&mut self.open) };
        latest.into_iter().for_each(|window| window.figures.rest.tally.merge(figures));
    }

    pub fn add(&mut self, fresh: &Fresh<'_>, clock: &Clock) {
        let Iteration { ticks: [began, _], rest: Stretch { tally, .. }, .. } =
            &mut self.open.figures;
        tally.merge(fresh.tally);
        for &(place, mut earlier) in fresh.before_window {
            earlier.extend_back(clock.between(*began, fresh.window_began).into());
            tally.at(place).details.earlier.merge(earlier);
        }
    }

    /// Moves the open window's end to tick `now`, at which `calls` are open.
    pub fn extend(&mut self, now: u64, calls: &[OpenCall], is_watched: bool, clock: &Clock) {
        let Iteration { ticks, rest, .. } = &mut self.open.figures;
        let wall = clock.wall(ticks[0], now);
        rest.unwatched += if is_watched { 0 } else { wall.saturating_sub(rest.wall) };
        (ticks[1], rest.wall, rest.open) = (now, wall, calls.to_vec());
    }

    /// Takes device times from the `log` with this address.
    pub fn add_batch(&mut self, log: usize, batch: &Batch, is_pending: bool) {
        let epoch = batch.period.epoch;
        let holds = |it: &&mut Window| {
            it.cut.is_some_and(|(_, until)| (it.figures.first_epoch..until).contains(&epoch))
        };
        let open = (epoch >= self.first_epoch && !self.is_closing).then_some(&mut self.open);
        let Some(Window { figures, covered, .. }) = self.ended.iter_mut().find(holds).or(open)
        else {
            return;
        };
        figures.is_pending |= is_pending && epoch >= figures.first_epoch;
        figures.rest.tally.merge(&batch.tally);
        let at = covered.iter().position(|&(known, _)| known == log).unwrap_or_else(|| {
            covered.push((log, 0));
            covered.len() - 1
        });
        covered[at].1 += batch.newly_covered;
        figures.rest.stream_time = figures.rest.stream_time.max(covered[at].1);
    }

    /// Ends the open window where it was last extended to. The next begins with `epoch`.
    pub fn cut(&mut self, epoch: u64) {
        let Iteration { number, ticks: [_, now], .. } = self.open.figures;
        let (number, ticks, is_window) = (number + 1, [now; 2], true);
        let figures =
            Iteration { number, ticks, first_epoch: epoch, is_window, ..Iteration::default() };
        let ended = std::mem::replace(&mut self.open, Window { figures, ..Window::default() });
        self.ended.push_back(Window { cut: Some((Instant::now(), epoch)), ..ended });
        self.has_been_cut = true;
    }

    /// Removes the oldest window, if it is complete or must go.
    pub fn take_next(&mut self, even_if_pending: bool) -> Option<Window> {
        let oldest = self.ended.front()?;
        let is_late = oldest.cut.is_some_and(|(when, _)| when.elapsed() >= PATIENCE);
        (even_if_pending || is_late || !oldest.figures.is_pending)
            .then(|| self.ended.pop_front())?
    }
}
