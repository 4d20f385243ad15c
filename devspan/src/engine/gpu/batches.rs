//! Holds the device times of one stream until the collector takes them. There is a *batch* for each
//! epoch, so that a span's device time joins the iteration and the window that counted its call.

use super::entry::End;
use super::walk::Outcome;
use crate::backend::Queue;
use crate::engine::model::{Clock, Period, Tally};
use crate::summary::{Stats, add_work};

#[derive(Default)]
pub struct Batches {
    /// In order of epoch.
    pub all: Vec<Batch>,
    /// The nanoseconds spent on the device's answers, and not yet counted as overhead.
    pub spent: u64,
    /// For the latest two iterations, whose spans may end in mixed order.
    covered: [Covered; 2],
}

/// The stream's time inside the spans of one iteration.
#[derive(Default)]
struct Covered {
    iteration: u64,
    nanos: u64,
}

#[derive(Default)]
pub struct Batch {
    pub period: Period,
    pub tally: Tally,
    /// More times are to come until the log is resolved up to this ID. Each collection updates it.
    pub until: u64,
    /// The stream's time inside the iteration's spans so far.
    pub covered: u64,
    /// The part of `covered` that the collector has not taken yet.
    pub newly_covered: u64,
}

/// Takes a batch, and whether more of its times are to come.
pub type TakeBatch<'a> = dyn FnMut(&Batch, bool) + 'a;

impl Batches {
    #[inline(always)]
    pub fn of(&mut self, period: Period) -> &mut Batch {
        let mut at = self.all.len().wrapping_sub(1);
        if self.all.get(at).is_none_or(|last| last.period.epoch != period.epoch) {
            at = self.all.partition_point(|batch| batch.period.epoch < period.epoch);
            if self.all.get(at).is_none_or(|batch| batch.period.epoch != period.epoch) {
                self.all.insert(at, Batch { period, ..Batch::default() });
            }
        }
        &mut self.all[at]
    }

    #[inline(always)]
    pub fn add(&mut self, end: &End, outcome: &Outcome, queue: &Queue, clock: &Clock) {
        let iteration = end.period.iteration;
        let sum = &mut self.covered[iteration as usize % 2];
        let covered =
            outcome.covered.saturating_add(if sum.iteration == iteration { sum.nanos } else { 0 });
        *sum = Covered { iteration, nanos: covered };
        let batch = self.of(end.period);
        batch.covered = batch.covered.max(covered);
        batch.newly_covered = batch.newly_covered.saturating_add(outcome.covered);

        let details = &mut *batch.tally.at(end.place).details;
        let sample = match outcome.time {
            Ok(sample) => sample,
            Err(reason) => return details.lost[reason as usize] += 1,
        };
        let times = Stats::add(&mut details.device, sample);
        times.self_is_estimate |= end.misses_a_child | outcome.misses_a_child;
        add_work(&mut details.device_work, end.work);
        details.synchronised += u64::from(queue.quirks.synchronises);
        if let Some(lags) = outcome.lags(end, clock) {
            let [at_start, at_end] = lags.map(|lag| lag.max(0) as u64);
            details.lag.add(clock.between(end.started, end.left), sample.length, at_start, at_end);
        }
    }

    /// Shows the collector each batch from before `epoch`, and whether it has entries beyond those
    /// that are `resolved`. The calls of a later epoch have not been counted on the host yet.
    pub fn hand_over(&mut self, epoch: u64, resolved: u64, take: &mut TakeBatch<'_>) {
        let ready = self.all.partition_point(|batch| batch.period.epoch < epoch);
        let timed = |stats: &Option<Stats>| stats.as_ref().map_or(0, Stats::count);
        let figures = self.all[..ready].iter().flat_map(|batch| &batch.tally.figures);
        let count = figures.map(|it| timed(&it.measures.details.device)).sum();
        let cost = self.spent.checked_div(count).unwrap_or(0);
        self.spent -= cost * count;
        for batch in &mut self.all[..ready] {
            for figures in &mut batch.tally.figures {
                figures.measures.overhead += cost * timed(&figures.measures.details.device);
            }
            take(batch, batch.until > resolved);
            (batch.tally, batch.newly_covered) = (Tally::default(), 0);
        }
        self.all.retain(|batch| batch.until > resolved || batch.period.epoch >= epoch);
    }
}
