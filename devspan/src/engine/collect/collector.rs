//! The *collector* is the one reader of a profiler's sources. It never waits for a device.
//!
//! Each collection begins a new epoch, drains the host times of the epoch before from the lanes,
//! and takes the device times and kernels that have finished. To *publish* a complete iteration is
//! to write it to the files, add it to the totals and queue its summary for delivery.
//!
//! A profiler is *borrowed* while the program has it switched off and an attached command has it
//! on. What is recorded then goes to that command alone.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::budget::{Budget, Strides};
use super::delivery::{Delivery, Recipient, Takers};
use super::hints;
use super::iterations::{Iteration, Iterations};
use super::open::OpenCalls;
use super::plan::Audience;
use super::reporter::Reporter;
use super::series::{Fresh, Pace, Series, Window};
use super::watch;
use crate::engine::activity::service;
use crate::engine::model::{Tally, nvtx, switches, unix_nanos};
use crate::engine::output::Stage;
use crate::engine::record::{BufferReader, Dating, Recording};
use crate::summary::{DEFAULT_PREFIX, Earlier, RawSummary, Summary};
use crate::sys::lock;

/// Swapping one lane's buffer takes less than this.
const SWAP_NANOS: u64 = 1_000;

pub struct Collector {
    pub(super) recording: Arc<Recording>,
    lanes: Vec<BufferReader>,
    pub(super) open_calls: OpenCalls,
    pub iterations: Iterations,
    pub(super) series: Vec<Series>,
    pub(super) reporter: Reporter,
    pub delivery: Delivery,
    pub(super) saved: Saved,
    budget: Option<Budget>,
    /// The latest epochs in which only guests wanted spans recorded. The program gets none of
    /// those.
    borrowed: Range<u64>,
    /// How many calls have given the program a summary.
    reads: u64,
    /// The open iteration's count of calls and records at the latest read.
    count_at_read: u64,
    pub(super) is_closed: bool,
}

/// What the files last got of the open iteration or window, so that the same is not written twice.
#[derive(Default)]
pub struct Saved {
    /// Of an iteration or a window.
    pub number: u64,
    pub fingerprint: u64,
    /// The fingerprint of the open calls that the timeline has.
    pub open_calls: u64,
    /// How many of its next saves the timer leaves out.
    pub skips: usize,
}

/// What begins with an epoch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Begins {
    Epoch,
    Iteration,
    Window,
    /// A period of the budget.
    Period,
}

/// Which devices a collection may ask for their times.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Polling {
    Any,
    /// Only streams that devspan keeps alive. The program does not know that this thread is
    /// reading, and could destroy any other meanwhile.
    Unattended,
}

impl Collector {
    pub fn new(recording: Arc<Recording>) -> Self {
        let iterations = Iterations::new(recording.info.clock.now());
        recording.begin_epoch(iterations.epoch);
        Self {
            reporter: Reporter::new(Arc::clone(&recording.info)),
            recording,
            lanes: Vec::new(),
            open_calls: OpenCalls::default(),
            iterations,
            series: Vec::new(),
            delivery: Delivery::default(),
            saved: Saved::default(),
            budget: None,
            borrowed: 0..0,
            reads: 0,
            count_at_read: 0,
            is_closed: false,
        }
    }

    /// Takes what the sources have. With a recipient, it ends the iteration too.
    pub fn collect(&mut self, recipient: Option<Recipient>) {
        self.advance(if recipient.is_some() { Begins::Iteration } else { Begins::Epoch });
        if let Some(recipient) = recipient {
            self.end_iteration(recipient);
        }
        self.drain_logs(Polling::Any);
    }

    /// Like `collect`, for a collection that the program has not asked for.
    pub fn collect_unattended(&mut self) {
        self.advance(Begins::Epoch);
        self.drain_logs(Polling::Unattended);
    }

    /// Moves the lanes on to the next epoch.
    pub(super) fn advance(&mut self, begins: Begins) {
        let clock = &self.recording.info.clock;
        self.iterations.next_epoch(clock.now(), begins == Begins::Iteration, clock);
        self.drain_lanes(begins);
    }

    fn end_iteration(&mut self, recipient: Recipient) {
        let (open, inbox) = (&mut self.iterations.open, &self.recording.inbox);
        if self.recording.is_wanted() {
            nvtx::mark_iteration(open.number, self.recording.info.name.as_deref());
        }
        if service::was_asked_for() {
            open.awaited = inbox.awaited();
        }
        if open.is_warmup {
            inbox.first_counted.store(open.number + 1, Relaxed);
        }
        let mut is_served = |audience| {
            let series = self.series.iter_mut().find(|it| it.is_running_for(&audience));
            series.is_some_and(|it| it.end_iteration(open, self.iterations.epoch.period.epoch))
        };
        (open.is_in_windows, open.is_exported) =
            (is_served(Audience::Program), is_served(Audience::Export));
        let is_in_windows = self.series.iter().any(|it| it.is_running_for(&Audience::Program));
        if !is_in_windows {
            self.saved.skips = 1;
        }
        self.iterations.end(recipient, is_in_windows);
    }

    /// Collects for a call that gives the program a summary.
    pub fn read(&mut self, recipient: Option<Recipient>) -> &mut Self {
        self.collect(recipient);
        self.reads += 1;
        self.count_at_read = self.iterations.open.count();
        hints::about_streams(&self.recording.info, Some(self.reads));
        self
    }

    /// Like `collect` and `take`, after a wait that is part of the iteration's wall time.
    pub fn take_after_wait(&mut self, number: u64) -> Option<Summary> {
        let clock = self.recording.info.clock;
        let now = clock.now();
        let is_handed_back = self.iterations.hand_back_wait(number, now, &clock);
        self.iterations.next_epoch(now, false, &clock);
        self.drain_lanes(Begins::Epoch);
        // Spans that other threads ended during the wait stay in the open iteration. That now
        // starts after them, so all their time counts as earlier.
        let Iterations { open, epoch, .. } = &mut self.iterations;
        if is_handed_back {
            for figures in &mut open.rest.tally.figures {
                let Some(host) = &figures.measures.host else { continue };
                let (time, calls) = (host.0.total, host.count());
                let earlier = &mut figures.measures.details.earlier;
                let in_warmup = if epoch.warmup_ended == now { time } else { earlier.in_warmup };
                *earlier = Earlier { time, calls, in_warmup };
            }
        }
        self.drain_logs(Polling::Any);
        self.take(number)
    }

    /// To be called when the iterations have moved on to the next epoch.
    pub(super) fn drain_lanes(&mut self, begins: Begins) {
        let (is_borrowed, clock) = (self.is_borrowed(), &{ self.recording.info.clock });
        let Self { recording, iterations: Iterations { open, epoch, .. }, lanes, .. } = self;
        let (tick, window_began) = (epoch.began, epoch.window_began);
        epoch.window_began = if begins == Begins::Window { tick } else { window_began };
        lanes.extend(recording.begin_epoch(*epoch));
        self.reporter.threads = self.reporter.threads.max(lanes.len() as u32);
        lanes.iter_mut().for_each(|lane| lane.swap(*epoch));
        // A collector that was held up has taken spans that ended after its tick.
        let delay = clock.since(tick);
        open.rest.wall += if delay > SWAP_NANOS * (10 + lanes.len() as u64) { delay } else { 0 };
        let (unix_nanos, tick_length) = (unix_nanos().saturating_sub(delay), clock.tick_length());

        // As a rule the iteration is the only taker, and the lanes are drained straight into it.
        let (mut shared, mut before_window) = (Tally::default(), Vec::new());
        let is_shared = is_borrowed || !self.series.is_empty();
        let tally = if is_shared { &mut shared } else { &mut open.rest.tally };
        let mut drain = |tally: &mut Tally| {
            let now = Dating { tick, unix_nanos, tick_length };
            for lane in lanes.iter_mut() {
                let Some(budget) = &mut self.budget else {
                    lane.drain_into(tally, now, &mut before_window);
                    continue;
                };
                let mut own = Tally::default();
                lane.drain_into(&mut own, now, &mut before_window);
                budget.observe(lane, &own, &lock(&recording.info.tree));
                tally.merge(&own);
            }
        };
        if service::is_on() {
            watch::count_calls(tally, &recording.info, drain);
        } else {
            drain(tally);
        }
        lanes.retain(|lane| !lane.is_spent);
        tally.events.merge(&mem::take(&mut *lock(&recording.events)));
        // Whatever shows open calls collects first, and the budget's periods can be very short.
        let calls = if begins == Begins::Period {
            Vec::new()
        } else {
            self.open_calls.look(recording, lanes, tick)
        };

        if is_shared {
            if !is_borrowed {
                open.rest.tally.merge(&shared);
            }
            shared.forget_earlier();
            let fresh = Fresh { tally: &shared, before_window: &before_window, window_began };
            for series in self.series.iter_mut().filter(|series| series.pace != Pace::Closed) {
                let is_shown = !is_borrowed || series.audience.is_a_viewer();
                series.extend(tick, if is_shown { &calls } else { &[] }, service::is_on(), clock);
                if is_shown {
                    series.add(&fresh, clock);
                }
            }
        }
        open.rest.open = if is_borrowed { Vec::new() } else { calls };
        self.note_who_records();
    }

    pub(super) fn drain_logs(&mut self, polling: Polling) {
        let is_borrowed = self.is_borrowed();
        let Self { iterations, series, borrowed, .. } = self;
        for (ended, _) in &mut iterations.ended {
            ended.is_pending = false;
        }
        for window in series.iter_mut().flat_map(|series| &mut series.ended) {
            window.figures.is_pending = false;
        }
        for log in self.recording.logs.all() {
            let epoch = iterations.epoch.period.epoch;
            log.collect(epoch, polling == Polling::Any, &mut |batch, is_pending| {
                let is_own = !borrowed.contains(&batch.period.epoch);
                for series in series.iter_mut().filter(|it| is_own || it.audience.is_a_viewer()) {
                    series.add_batch(Arc::as_ptr(&log).addr(), batch, is_pending);
                }
                // An iteration that has given up on its pending calls has counted them as dropped.
                let iteration = iterations.find(batch.period.iteration);
                let Some(iteration) = iteration.filter(|_| is_own) else { return };
                iteration.is_pending |= is_pending;
                iteration.rest.tally.merge(&batch.tally);
                let filed = iteration.filed.as_ref().map_or(0, |filed| filed.stream_time);
                let stream_time = &mut iteration.rest.stream_time;
                *stream_time = batch.covered.saturating_sub(filed).max(*stream_time);
            });
        }
        if service::was_asked_for() {
            self.reporter.lacks_activity = !self.recording.inbox.awaited().is_over();
            watch::drain_inbox(&self.recording.inbox, iterations, |number, figures| {
                let launches = figures.activity.as_ref().map_or(0, |it| it.launches());
                if let Some(budget) = &mut self.budget {
                    budget.count_launches(launches);
                }
                for series in
                    series.iter_mut().filter(|it| !is_borrowed || it.audience.is_a_viewer())
                {
                    series.add_activity(number, figures);
                }
                !is_borrowed
            });
            // A remainder waits for the records of its iteration.
            let windows = series.iter_mut().flat_map(|series| &mut series.ended);
            for Window { figures, .. } in windows.filter(|it| !it.figures.is_window) {
                figures.is_pending |=
                    iterations.find(figures.number).is_some_and(|it| it.is_pending);
            }
        }
    }

    fn is_borrowed(&self) -> bool {
        self.borrowed.end == u64::MAX
    }

    /// To be called right after a collection, when the program or the guests have switched on or
    /// off.
    pub fn note_who_records(&mut self) {
        let epoch = self.iterations.epoch.period.epoch;
        if self.recording.is_wanted() {
            self.borrowed.end = self.borrowed.end.min(epoch);
        } else if self.recording.is_watched() && !self.is_borrowed() {
            // It stays so when the guests have left, since spans of theirs may still be open.
            self.borrowed = epoch..u64::MAX;
        }
        self.recording.info.is_borrowed.store(self.is_borrowed(), Relaxed);
    }

    /// Publishes the iterations that are complete, in order. Gives all that awaits delivery.
    pub fn publish(&mut self, even_if_pending: bool) -> &mut Delivery {
        while let Some((iteration, recipient)) = self.iterations.take_next(even_if_pending) {
            self.publish_one(iteration, recipient);
        }
        &mut self.delivery
    }

    /// Publishes iteration `number` for the caller who has waited for it.
    pub fn take(&mut self, number: u64) -> Option<Summary> {
        self.publish(false);
        let (waited, recipient) = self.iterations.take(number)?;
        self.publish_one(waited, recipient)
    }

    /// Every iteration passes through here once, when its figures are final.
    fn publish_one(&mut self, mut iteration: Iteration, recipient: Recipient) -> Option<Summary> {
        watch::drop_gap_only_nodes(&mut iteration.rest.tally);
        iteration.rest.tally.rank_jobs();
        if self.recording.is_wanted() || !iteration.rest.tally.is_empty() {
            self.reporter.write(&iteration, Stage::Finished);
        }
        let (heading, mut takers) = (iteration.heading(), Takers::listening());
        takers.listeners &= !iteration.is_in_windows;
        takers.export &= !iteration.is_exported;
        let mut whole = iteration.take_whole();
        if !iteration.is_warmup {
            self.iterations.done.merge(&whole);
        }
        let summary = self.reporter.summary(heading, &mut whole);
        whole.tally.figures.clear();
        self.iterations.room = whole.tally.figures;
        self.delivery.add(summary, recipient, takers)
    }

    pub fn totals(&self) -> Summary {
        let (mut totals, count) = self.iterations.totals();
        if self.reporter.lacks_activity {
            totals.tally.doubt_activity();
        }
        let heading = RawSummary { totals_of: Some(count), ..self.iterations.open.heading() };
        // On a copy, so that the iterations keep their layout.
        self.reporter.clone().summary(heading, &mut totals)
    }

    /// To be called when the profiler closes. Gives the totals if the program has never read a
    /// summary. Otherwise it queues a line for the spans since the last read, and for those that
    /// are still open.
    pub(super) fn sum_up(&mut self) -> Option<Summary> {
        hints::about_settings(&self.recording.info, &self.iterations);
        hints::about_streams(&self.recording.info, None);
        let open = &self.iterations.open;
        if self.reads > 0 && (open.count() > self.count_at_read || !open.rest.open.is_empty()) {
            let heading = RawSummary { is_last: true, ..open.heading() };
            let last = self.reporter.summary(heading, &mut open.rest.clone());
            self.delivery.to_log.push((DEFAULT_PREFIX.into(), last));
        }
        (self.reads == 0).then(|| self.totals())
    }

    pub(super) fn set_budget(&mut self, share: Option<f64>) {
        if self.budget.as_ref().map(|budget| budget.share) != share {
            self.budget = share.map(|share| Budget::new(share, self.recording.info.clock.now()));
            self.set_strides(Strides::default());
        }
    }

    /// Ends a period of the budget. Says whether any stride has changed.
    pub(super) fn keep_budget(&mut self) -> bool {
        if self.budget.is_none() || !self.recording.is_on() {
            return false;
        }
        self.advance(Begins::Period);
        self.drain_logs(Polling::Unattended);
        let (info, now) = (&self.recording.info, self.iterations.epoch.began);
        let Some(budget) = &mut self.budget else { return false };
        let wall = info.clock.wall(mem::replace(&mut budget.began, now), now).max(1);
        let strides = budget.decide(wall as f64, info.clock.floor as f64);
        self.set_strides(strides)
    }

    fn set_strides(&self, strides: Strides) -> bool {
        let mut tree = lock(&self.recording.info.tree);
        let has_changed = tree.strides != strides;
        if has_changed {
            tree.strides = strides;
            switches::reroute();
        }
        has_changed
    }
}
