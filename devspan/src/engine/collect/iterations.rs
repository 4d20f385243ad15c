//! A profiler's iterations: the *open* one, those that have *ended* on the host and wait for device
//! times, and the totals of those that are done.

use std::collections::VecDeque;

use super::delivery::Recipient;
use crate::backend::cupti::buffers;
use crate::engine::activity::{Awaited, service};
use crate::engine::model::{Clock, Epoch, Figures, Tally};
use crate::engine::output::{IterationInfo, Stage};
use crate::summary::{Event, OpenCall, RawSummary};

/// The most iterations that may wait for a device. Past it, the oldest gives up its pending calls.
const MOST_ENDED: usize = 1_024;

pub struct Iterations {
    pub open: Iteration,
    /// Oldest first, each with its recipient.
    pub ended: VecDeque<(Iteration, Recipient)>,
    /// All that are done, after the warm-up.
    pub done: Stretch,
    /// How many iterations have ended after the warm-up.
    counted: u64,
    pub warmup: u64,
    /// The present one.
    pub epoch: Epoch,
    /// The emptied figures of an earlier iteration, for a later one.
    pub room: Vec<Figures>,
}

/// The figures of one iteration, or of one window.
#[derive(Default)]
pub struct Iteration {
    pub number: u64,
    pub is_window: bool,
    /// Listeners and files get its calls in windows, and so must not get it too.
    pub is_in_windows: bool,
    /// The same for the metrics export.
    pub is_exported: bool,
    pub first_epoch: u64,
    /// Its start, and its end or the latest collection.
    pub ticks: [u64; 2],
    pub is_warmup: bool,
    /// Whether device times or records of kernels are still to come for it.
    pub is_pending: bool,
    /// Its driver calls that are not settled, once it has ended.
    pub awaited: Awaited,
    /// Whether the present run file has an unfinished line of it.
    pub is_in_the_file: bool,
    /// The part that earlier run files have, if the program switched files in the middle of it.
    pub filed: Option<Box<Stretch>>,
    /// All that is not `filed`, which as a rule is the whole.
    pub rest: Stretch,
}

/// What was recorded in some stretch of time. Times are in nanoseconds.
#[derive(Clone, Default)]
pub struct Stretch {
    pub tally: Tally,
    pub wall: u64,
    /// The time inside spans on the busiest stream.
    pub stream_time: u64,
    /// The part of `wall` in which activity was off.
    pub unwatched: u64,
    /// The calls that were open at its end.
    pub open: Vec<OpenCall>,
}

impl Iterations {
    pub fn new(now: u64) -> Self {
        let epoch = Epoch { began: now, iteration_began: now, ..Epoch::default() };
        let open = Iteration { ticks: [now; 2], ..Iteration::default() };
        let (ended, done, counted, warmup, room) = Default::default();
        Self { open, ended, done, counted, warmup, epoch, room }
    }

    pub fn set_warmup(&mut self, iterations: u64) {
        (self.warmup, self.open.is_warmup) = (iterations, self.open.number < iterations);
    }

    /// Moves on to the next epoch at tick `now`, and to the next iteration if this one `ends`.
    pub fn next_epoch(&mut self, now: u64, ends: bool, clock: &Clock) {
        let Self { open, epoch, .. } = self;
        open.extend_to(now, clock.wall(epoch.iteration_began, now), service::is_on());
        open.is_warmup = open.number < self.warmup;
        (epoch.period.epoch, epoch.began) = (epoch.period.epoch + 1, now);
        if ends {
            (epoch.period.iteration, epoch.iteration_began) = (open.number + 1, now);
            epoch.warmup_ended = if open.is_warmup { now } else { epoch.warmup_ended };
        }
    }

    /// Ends the open iteration, once the lanes have moved on. `is_in_windows` is about the next
    /// one.
    pub fn end(&mut self, recipient: Recipient, is_in_windows: bool) {
        let (number, ticks) = (self.open.number + 1, [self.open.ticks[1]; 2]);
        let is_warmup = number < self.warmup;
        let first_epoch = self.epoch.period.epoch;
        let next = Iteration {
            number,
            ticks,
            is_warmup,
            first_epoch,
            is_in_windows,
            ..Iteration::default()
        };
        let mut ended = std::mem::replace(&mut self.open, next);
        let tally = ended.rest.tally.close(std::mem::take(&mut self.room));
        self.open.rest.tally = std::mem::replace(&mut ended.rest.tally, tally);
        self.counted += u64::from(!ended.is_warmup);
        self.ended.push_back((ended, recipient));
        // A quick loop could reach `MOST_ENDED` while the tracker rests between two rounds.
        if self.ended.len().is_multiple_of(MOST_ENDED / 16) {
            buffers::wake_reader();
        }
    }

    /// An iteration that can still take device times.
    pub fn find(&mut self, number: u64) -> Option<&mut Iteration> {
        if number == self.open.number {
            return Some(&mut self.open);
        }
        let at = self.ended.binary_search_by_key(&number, |(ended, _)| ended.number).ok()?;
        Some(&mut self.ended[at].0)
    }

    /// Moves the open iteration's start to tick `now`, and gives the time until then to iteration
    /// `number`, which was waited for. False if another iteration has begun or been cut meanwhile.
    pub fn hand_back_wait(&mut self, number: u64, now: u64, clock: &Clock) -> bool {
        let is_next = self.open.number == number + 1 && self.open.filed.is_none();
        let Some((waited, _)) = self.ended.back_mut().filter(|_| is_next) else { return false };
        waited.rest.wall += clock.wall(waited.ticks[1], now);
        (waited.ticks[1], self.open.ticks[0], self.epoch.iteration_began) = (now, now, now);
        self.epoch.warmup_ended = if waited.is_warmup { now } else { self.epoch.warmup_ended };
        true
    }

    /// Removes the oldest iteration that nobody is waiting for, if it is complete or must go.
    pub fn take_next(&mut self, even_if_pending: bool) -> Option<(Iteration, Recipient)> {
        let at = self.ended.iter().position(|(_, recipient)| *recipient != Recipient::Waiter)?;
        let (must_go, (oldest, _)) = (self.ended.len() > MOST_ENDED, &mut self.ended[at]);
        if must_go {
            oldest.rest.tally.drop_pending();
            if !oldest.awaited.is_over() {
                oldest.rest.tally.doubt_activity();
            }
        }
        if must_go || even_if_pending || !oldest.is_pending { self.ended.remove(at) } else { None }
    }

    pub fn take(&mut self, number: u64) -> Option<(Iteration, Recipient)> {
        self.ended.remove(self.ended.iter().rposition(|(ended, _)| ended.number == number)?)
    }

    /// Everything after the warm-up, and the number of ended iterations in it.
    pub fn totals(&self) -> (Stretch, u64) {
        let mut totals = self.done.clone();
        let others = self.ended.iter().map(|(ended, _)| ended).chain([&self.open]);
        for iteration in others.filter(|iteration| !iteration.is_warmup) {
            for stretch in iteration.filed.as_deref().into_iter().chain([&iteration.rest]) {
                if stretch.tally.has_jobs {
                    let mut ranked = stretch.clone();
                    ranked.tally.rank_jobs();
                    totals.merge(&ranked);
                } else {
                    totals.merge(stretch);
                }
            }
        }
        for details in totals.tally.details() {
            details.earlier.time = details.earlier.in_warmup;
        }
        totals.open.clone_from(&self.open.rest.open);
        (totals, self.counted)
    }
}

impl Iteration {
    pub fn info(&self, stage: Stage) -> IterationInfo {
        let Self { number, ticks, is_warmup, is_window, .. } = *self;
        IterationInfo { number, ticks, is_warmup, is_window, stage }
    }

    /// Moves its end to tick `now`, which makes it `wall` nanoseconds long. The new part
    /// `is_watched` if activity is on.
    pub fn extend_to(&mut self, now: u64, wall: u64, is_watched: bool) {
        if !is_watched {
            self.rest.unwatched += wall.saturating_sub(self.rest.wall);
        }
        (self.ticks[1], self.rest.wall) = (now, wall);
    }

    pub fn heading(&self) -> RawSummary {
        RawSummary { iteration: self.number, is_window: self.is_window, ..RawSummary::default() }
    }

    pub fn has_content(&self) -> bool {
        !self.rest.tally.is_empty() || !self.rest.open.is_empty()
    }

    /// A number that changes with each call, record, launch and device time in it.
    pub fn fingerprint(&self) -> u64 {
        let times =
            self.rest.tally.figures.iter().filter_map(|it| it.measures.details.device.as_ref());
        times.fold(self.count(), |sum, times| sum.wrapping_add(times.count()))
    }

    /// Notes that a file has all of it so far, so that the next one gets only the rest.
    pub fn file_away(&mut self) {
        (self.filed, self.is_in_the_file) = (Some(Box::new(self.take_whole())), false);
    }

    /// A number that grows with each call, record and launch in it.
    pub fn count(&self) -> u64 {
        let Tally { figures, events, activity, .. } = &self.rest.tally;
        let calls =
            figures.iter().map(|it| it.measures.calls).chain(events.0.values().map(Event::count));
        calls.chain(activity.iter().map(|it| it.launches())).fold(0, u64::saturating_add)
    }

    pub fn take_whole(&mut self) -> Stretch {
        let mut rest = std::mem::take(&mut self.rest);
        rest.tally.rank_jobs();
        let Some(mut whole) = self.filed.take() else { return rest };
        for details in rest.tally.details() {
            details.earlier.extend_back(whole.wall.into());
        }
        whole.merge(&rest);
        whole.open = rest.open;
        *whole
    }
}

impl Stretch {
    pub fn merge(&mut self, later: &Self) {
        self.tally.merge(&later.tally);
        self.unwatched = self.unwatched.saturating_add(later.unwatched);
        self.wall = self.wall.saturating_add(later.wall);
        self.stream_time = self.stream_time.saturating_add(later.stream_time);
    }
}
