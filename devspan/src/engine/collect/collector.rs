//! The *collector* is the one reader of a profiler's sources. It never waits for a device.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::delivery::{Delivery, Recipient};
use super::hints;
use super::iterations::{Iteration, Iterations, Stretch};
use super::summaries::Layouts;
use crate::engine::model::nvtx;
use crate::engine::output::{Content, Line, RUN_FILE, Stage, timeline};
use crate::engine::record::{BufferReader, Recording};
use crate::summary::{Earlier, RawSummary, Summary};
use crate::sys::lock;

pub struct Collector {
    recording: Arc<Recording>,
    lanes: Vec<BufferReader>,
    pub iterations: Iterations,
    layouts: Layouts,
    pub delivery: Delivery,
    /// How many calls have given the program a summary.
    reads: u64,
}

impl Collector {
    pub fn new(recording: Arc<Recording>) -> Self {
        let iterations = Iterations::new(recording.info.clock.now());
        recording.begin_epoch(iterations.epoch);
        let (lanes, layouts, delivery, reads) = Default::default();
        Self { recording, lanes, iterations, layouts, delivery, reads }
    }

    /// Takes what the sources have. With a recipient, it ends the iteration too.
    pub fn collect(&mut self, recipient: Option<Recipient>) {
        let clock = &self.recording.info.clock;
        self.iterations.next_epoch(clock.now(), recipient.is_some(), clock);
        self.drain_lanes();
        if let Some(recipient) = recipient {
            if self.recording.is_on() {
                nvtx::mark_iteration(
                    self.iterations.open.number,
                    self.recording.info.name.as_deref(),
                );
            }
            self.iterations.end(recipient);
        }
        self.drain_logs();
    }

    /// Like `collect`, after a wait for iteration `number`, whose wall time that wait is part of.
    pub fn collect_after_wait(&mut self, number: u64) {
        let clock = self.recording.info.clock;
        let now = clock.now();
        let is_handed_back = self.iterations.hand_back_wait(number, now, &clock);
        self.iterations.next_epoch(now, false, &clock);
        self.drain_lanes();
        // What other threads ended meanwhile stays in the open iteration, whose start it precedes.
        for figures in self.iterations.open.rest.tally.figures.iter_mut().filter(|_| is_handed_back)
        {
            let Some(host) = &figures.measures.host else { continue };
            let (time, calls) = (host.0.total, host.count());
            let earlier = &mut figures.measures.details.earlier;
            let in_warmup =
                if self.iterations.epoch.warmup_ended == now { time } else { earlier.in_warmup };
            *earlier = Earlier { time, calls, in_warmup };
        }
        self.drain_logs();
    }

    fn drain_lanes(&mut self) {
        let Self { recording, iterations, lanes, .. } = self;
        lanes.extend(recording.begin_epoch(iterations.epoch).into_iter().map(BufferReader::new));
        let tally = &mut iterations.open.rest.tally;
        for lane in lanes {
            lane.drain_into(tally, iterations.epoch);
        }
        tally.events.merge(&mem::take(&mut *lock(&recording.events)));
    }

    fn drain_logs(&mut self) {
        let iterations = &mut self.iterations;
        for (ended, _) in &mut iterations.ended {
            ended.is_pending = false;
        }
        for log in self.recording.logs.all() {
            log.collect(iterations.epoch.number, |batch| {
                // An iteration that has given up on its pending calls has counted them as dropped.
                let Some(iteration) = iterations.find(batch.period.iteration) else { return };
                iteration.is_pending |= batch.pending > 0;
                iteration.rest.tally.merge(&batch.tally);
                let filed = iteration.filed.as_ref().map_or(0, |filed| filed.stream_time);
                let stream_time = &mut iteration.rest.stream_time;
                *stream_time = batch.covered.saturating_sub(filed).max(*stream_time);
            });
        }
    }

    /// Publishes the iterations that are complete, in order.
    pub fn publish(&mut self, even_if_pending: bool) {
        while let Some(next) = self.iterations.take_next(even_if_pending) {
            self.publish_one(next);
        }
    }

    /// Publishes iteration `number` for the caller who has waited for it.
    pub fn take(&mut self, number: u64) -> Option<Summary> {
        self.publish(false);
        self.iterations.take(number).and_then(|waited| self.publish_one(waited))
    }

    /// Every iteration passes through here once, when its figures are final.
    fn publish_one(
        &mut self,
        (mut iteration, recipient): (Iteration, Recipient),
    ) -> Option<Summary> {
        if self.recording.is_on() || !iteration.rest.tally.is_empty() {
            self.write(&iteration, Stage::Finished);
        }
        let mut whole = iteration.take_whole();
        if !iteration.is_warmup {
            self.iterations.add_to_totals(&whole);
        }
        let heading = self.heading(iteration.number, &whole);
        let summary = self.layouts.summary(heading, &mut whole.tally, &self.recording.info.tree);
        whole.tally.figures.clear();
        self.iterations.room = whole.tally.figures;
        self.delivery.add(summary, recipient)
    }

    pub fn totals(&self) -> Summary {
        let (mut totals, count) = self.iterations.totals();
        let heading = RawSummary {
            totals_of: Some(count),
            ..self.heading(self.iterations.open.number, &totals)
        };
        Layouts::default().summary(heading, &mut totals.tally, &self.recording.info.tree)
    }

    /// Collects, and tells the files of all that is complete and of the open iteration.
    pub fn write_all(&mut self) {
        self.collect(None);
        self.publish(false);
        self.write_open(Stage::Open);
    }

    fn write_open(&mut self, stage: Stage) {
        let open = mem::take(&mut self.iterations.open);
        self.write(&open, stage);
        self.iterations.open = open;
    }

    /// Gives the run file what there is of the open iteration, so that the next file has only the
    /// rest. If there is no next file, it gets the iterations that wait for a device too.
    pub fn cut_run_file(&mut self, has_next: bool) {
        let clock = &self.recording.info.clock;
        self.iterations.next_epoch(clock.now(), false, clock);
        self.iterations.epoch.iteration_began = self.iterations.open.ticks[1];
        self.drain_lanes();
        self.drain_logs();
        self.publish(false);
        let (mut ended, mut open) =
            (mem::take(&mut self.iterations.ended), mem::take(&mut self.iterations.open));
        let waiting = ended.iter_mut().map(|(ended, _)| ended).filter(|_| !has_next);
        for iteration in waiting.chain([&mut open]) {
            self.write_line(iteration, Stage::Open);
            iteration.filed = Some(Box::new(iteration.take_whole()));
        }
        (self.iterations.ended, self.iterations.open) = (ended, open);
    }

    fn write(&mut self, iteration: &Iteration, stage: Stage) {
        self.write_line(iteration, stage);
        if stage == Stage::Finished || iteration.filed.is_some() || !iteration.rest.tally.is_empty()
        {
            let content = Content::Iteration(iteration.info(stage));
            timeline::send(&self.recording.info, iteration.number, content);
        }
    }

    fn write_line(&mut self, iteration: &Iteration, stage: Stage) {
        if RUN_FILE.is_open() {
            let (heading, info) =
                (self.heading(iteration.number, &iteration.rest), &self.recording.info);
            let summary = self.layouts.raw(heading, &iteration.rest.tally, &info.tree);
            RUN_FILE.send(Line { profiler_id: info.id, iteration: iteration.info(stage), summary });
        }
    }

    fn heading(&self, iteration: u64, stretch: &Stretch) -> RawSummary {
        RawSummary {
            profiler: self.recording.info.name.clone(),
            iteration,
            wall: Duration::from_nanos(stretch.wall),
            stream_time: Duration::from_nanos(stretch.stream_time),
            threads: self.lanes.len().max(1) as u32,
            ..RawSummary::default()
        }
    }

    /// To be called when the program has been given a summary.
    pub fn count_read(&mut self) {
        self.reads += 1;
        hints::about_streams(&self.recording.info, Some(self.reads));
    }

    /// Publishes all that has ended. Gives the totals if the program has never read a summary.
    pub fn close(&mut self) -> Option<Summary> {
        self.collect(None);
        self.recording.logs.close();
        self.publish(true);
        hints::about_settings(&self.recording.info, &self.iterations);
        self.write_open(Stage::Last);
        hints::about_streams(&self.recording.info, None);
        (self.reads == 0).then(|| self.totals())
    }
}
