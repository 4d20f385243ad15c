//! A *window* is like an iteration, but the timer ends it. A *series* has the windows that one
//! audience gets of one profiler. Each collection's figures go to the open iteration, and a copy
//! goes to the open window of every series.
//!
//! An audience must get each call exactly once, also when it changes between iterations and
//! windows. So a new series starts with all that the open iteration has so far. A series that is
//! stopped goes on until that iteration ends, and its last window, the *remainder*, has the calls
//! in between. A viewer never gets iterations, so its series starts empty and stops at once.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::iterations::{Iteration, Stretch};
use super::plan::Audience;
use crate::engine::gpu::Batch;
use crate::engine::model::{Clock, Epoch, Place, Tally};
use crate::summary::{Earlier, OpenCall};
use crate::sys::QuickMap;

/// A window waits no longer for its device times, or a hung device would hide itself. Those that
/// come later go to the window that is open then.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Series {
    pub audience: Audience,
    pub pace: Pace,
    pub open: Window,
    /// Oldest first.
    pub ended: VecDeque<Window>,
    first_epoch: u64,
    has_been_cut: bool,
}

/// What ends the open window of a series.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// The timer.
    Timed,
    /// The timer, until the end of an iteration closes the series.
    TimedUntilIteration,
    /// Only the end of the iteration: the open window is the remainder.
    UntilIteration,
    /// It takes nothing new, and goes once its windows have been delivered.
    Closed,
}

#[derive(Default)]
pub struct Window {
    pub figures: Iteration,
    /// An earlier run file has its calls.
    pub is_filed: bool,
    /// Absent while it is open.
    cut: Option<Cut>,
    /// By the address of each stream's log, the time inside this window's spans.
    covered: QuickMap<usize, u64>,
}

#[derive(Clone, Copy)]
struct Cut {
    when: Instant,
    next_epoch: u64,
}

/// What one collection took from the lanes.
pub struct Fresh<'a> {
    pub tally: &'a Tally,
    /// For each call that began before the tick `window_began`, its nanoseconds until then.
    pub before_window: &'a [(Place, u64)],
    pub window_began: u64,
}

impl Series {
    /// To be called right after the collection that began `epoch`.
    pub fn new(audience: Audience, pace: Pace, open: &Iteration, epoch: &Epoch) -> Self {
        let first = |number, first_epoch, began, rest| {
            let (ticks, is_window) = ([began, epoch.began], true);
            let figures =
                Iteration { number, first_epoch, ticks, rest, is_window, ..Iteration::default() };
            Window { figures, ..Window::default() }
        };
        let of_iteration = |rest| first(open.number, open.first_epoch, epoch.iteration_began, rest);
        let (window, filed) = match audience {
            Audience::Viewer(_) => {
                (first(0, epoch.period.epoch, epoch.began, Stretch::default()), None)
            }
            _ => (of_iteration(open.rest.clone()), open.filed.as_deref().cloned()),
        };
        let ended =
            VecDeque::from_iter(filed.map(|it| Window { is_filed: true, ..of_iteration(it) }));
        let (first_epoch, has_been_cut) = (window.figures.first_epoch, !ended.is_empty());
        Self { audience, pace, open: window, ended, first_epoch, has_been_cut }
    }

    pub fn is_running_for(&self, audience: &Audience) -> bool {
        self.pace != Pace::Closed && self.audience == *audience
    }

    pub fn is_timed(&self) -> bool {
        matches!(self.pace, Pace::Timed | Pace::TimedUntilIteration)
    }

    /// Cuts its last timed window, while `iteration` is open. The next epoch is `epoch`.
    pub fn stop(&mut self, iteration: u64, epoch: u64) {
        self.cut(epoch);
        (self.open.figures.number, self.open.figures.is_window) = (iteration, false);
        self.pace = if self.audience.is_a_viewer() { Pace::Closed } else { Pace::UntilIteration };
    }

    /// To be called when `iteration` ends. Says whether the audience has that iteration's calls
    /// from this series, and so must not get the iteration too.
    pub fn end_iteration(&mut self, iteration: &Iteration, epoch: u64) -> bool {
        if self.pace == Pace::Timed {
            return true;
        }
        if self.has_been_cut {
            self.cut(epoch);
            if let Some(Window { figures: remainder, .. }) = self.ended.back_mut() {
                (remainder.number, remainder.is_window) = (iteration.number, false);
                remainder.is_warmup = iteration.is_warmup;
                // The export takes this for the iteration's whole wall time. A file's reader adds
                // the windows' up instead.
                if self.audience == Audience::Export {
                    remainder.rest.wall = iteration.rest.wall;
                }
            }
        }
        self.pace = Pace::Closed;
        self.has_been_cut
    }

    /// Kernels count in the window that is open when their records come. A closed series takes them
    /// into its last window, unless that is the remainder of another `iteration`.
    pub fn add_activity(&mut self, iteration: u64, figures: &Tally) {
        let is_meant = |it: &&mut Window| it.figures.is_window || it.figures.number == iteration;
        let is_closed = self.pace == Pace::Closed;
        let latest =
            if is_closed { self.ended.back_mut().filter(is_meant) } else { Some(&mut self.open) };
        if let Some(window) = latest {
            window.figures.rest.tally.merge(figures);
        }
    }

    pub fn add(&mut self, fresh: &Fresh<'_>, clock: &Clock) {
        let Iteration { ticks, rest: Stretch { tally, .. }, .. } = &mut self.open.figures;
        tally.merge(fresh.tally);
        // Another series may have been cut since this window began.
        let inside = clock.between(ticks[0], fresh.window_began);
        for &(place, before) in fresh.before_window.iter().filter(|it| it.1 > inside) {
            let earlier = Earlier { time: (before - inside).into(), calls: 1, in_warmup: 0 };
            tally.at(place).details.earlier.merge(earlier);
        }
    }

    /// Moves the open window's end to tick `now`, at which `calls` are open.
    pub fn extend(&mut self, now: u64, calls: &[OpenCall], is_watched: bool, clock: &Clock) {
        let window = &mut self.open.figures;
        window.extend_to(now, clock.wall(window.ticks[0], now), is_watched);
        window.rest.open = calls.to_vec();
    }

    /// Takes device times from the `log` with this address.
    pub fn add_batch(&mut self, log: usize, batch: &Batch, is_pending: bool) {
        let epoch = batch.period.epoch;
        let holds = |it: &&mut Window| {
            it.cut.is_some_and(|cut| (it.figures.first_epoch..cut.next_epoch).contains(&epoch))
        };
        let open =
            (epoch >= self.first_epoch && self.pace != Pace::Closed).then_some(&mut self.open);
        let Some(Window { figures, covered, .. }) = self.ended.iter_mut().find(holds).or(open)
        else {
            return;
        };
        let (tally, is_late) = (&mut figures.rest.tally, epoch < figures.first_epoch);
        figures.is_pending |= is_pending && !is_late;
        tally.merge(&batch.tally);
        // The times are those of other calls than the window's own, and must not pass for exact.
        if is_late {
            for late in &batch.tally.figures {
                if let Some(times) = &mut tally.at(late.place).details.device {
                    times.0.is_estimate = true;
                }
            }
        }
        let covered = covered.entry(log).or_default();
        *covered += batch.newly_covered;
        figures.rest.stream_time = figures.rest.stream_time.max(*covered);
    }

    /// Ends the open window where it was last extended to. The next begins with `epoch`.
    pub fn cut(&mut self, epoch: u64) {
        let Iteration { number, ticks: [_, now], is_window, .. } = self.open.figures;
        let (number, ticks, first_epoch) = (number + u64::from(is_window), [now; 2], epoch);
        let figures = Iteration { number, ticks, first_epoch, is_window, ..Iteration::default() };
        let mut ended = std::mem::replace(&mut self.open, Window { figures, ..Window::default() });
        ended.cut = Some(Cut { when: Instant::now(), next_epoch: epoch });
        ended.figures.is_window = true;
        self.ended.push_back(ended);
        self.has_been_cut = true;
    }

    /// Removes the oldest window, if it is complete or must go.
    pub fn take_next(&mut self, even_if_pending: bool) -> Option<Window> {
        let Window { figures, cut, .. } = self.ended.front()?;
        let is_late = figures.is_window && cut.is_some_and(|cut| cut.when.elapsed() >= PATIENCE);
        if even_if_pending || is_late || !figures.is_pending {
            self.ended.pop_front()
        } else {
            None
        }
    }
}
