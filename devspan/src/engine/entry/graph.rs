//! Collects the spans of a graph *capture*, and counts them again at each *replay* of the graph.

use std::mem::{self, ManuallyDrop};
use std::sync::Arc;

use super::access;
use super::scope::current_profiler;
use crate::backend::{DeviceEvent, Handle};
use crate::engine::gpu::{Boundary, Capture, Entry, Kind, Log, Replay, Stamp, reason_for};
use crate::engine::profiler::ProfilerRef;
use crate::engine::record::Lane;
use crate::summary::{Reason, add_work};
use crate::sys::{OnDrop, inside, process};

pub struct GraphSpans {
    stream: Handle,
    /// The spans belong to the profiler that was current during the capture.
    captured: Option<(ProfilerRef, Arc<Capture>)>,
    /// A graph that outlives this writes to its events for ever, so a drop must not reuse them.
    events: ManuallyDrop<Vec<DeviceEvent>>,
    previous: Option<Launched>,
}

/// A replay's log, its entry there, and the event that follows the graph.
type Launched = (Arc<Log>, u64, DeviceEvent);

impl GraphSpans {
    pub fn new(stream: &Handle) -> Self {
        let events = ManuallyDrop::default();
        Self { stream: stream.clone(), captured: None, events, previous: None }
    }

    pub fn capture<R>(&mut self, capture: impl FnOnce() -> R) -> R {
        self.close_previous();
        let Some(profiler) = current_profiler() else { return capture() };
        let empty = || Capture::new(self.stream.queue().id());
        let mut outer = on_lane(&profiler, |lane| lane.tracks.capture.replace(empty())).flatten();
        let _stop_collecting = OnDrop(|| {
            let stop = |lane: &mut Lane| mem::replace(&mut lane.tracks.capture, outer.take());
            self.captured = on_lane(&profiler, stop).flatten().map(|capture| {
                self.events.extend(capture.entries.iter().filter_map(Entry::queued_event).cloned());
                (profiler.clone(), Arc::new(capture))
            });
        });
        capture()
    }

    pub fn wait(&self) {
        if let Some((_, _, after)) = &self.previous {
            // A failure shows when the replay is read.
            let _ = self.stream.queue().device.wait(after);
        }
    }

    pub fn replay<R>(&mut self, launch: impl FnOnce() -> R) -> R {
        self.close_previous();
        let Some((profiler, capture)) = &self.captured else { return launch() };
        let is_recorded = profiler.recording.is_on() && capture.ends().next().is_some();
        let start = |lane: &mut Lane| (self.record(lane, Boundary::Start), lane.clock.now());
        let started = is_recorded.then(|| on_lane(profiler, start)).flatten();
        let Some((before, launched)) = started else { return launch() };
        let result = launch();
        let count = |lane: &mut Lane| self.count(lane, capture, before, launched);
        self.previous = on_lane(profiler, count).flatten();
        result
    }

    pub fn release(&mut self) {
        self.close_previous();
        self.events.clear();
    }

    fn record(&self, lane: &mut Lane, boundary: Boundary) -> Result<Stamp, Reason> {
        let queue = self.stream.queue();
        let stamp = lane.tracks.of(queue, queue.id()).record(queue, boundary);
        stamp.map_err(|error| reason_for(queue, &error))
    }

    /// Counts a call of each span in the graph, which has just been launched.
    fn count(
        &self,
        lane: &mut Lane,
        capture: &Arc<Capture>,
        before: Result<Stamp, Reason>,
        launched: u64,
    ) -> Option<Launched> {
        let events = before.and_then(|before| {
            Ok((before.event.ok_or(Reason::Failed)?, self.record(lane, Boundary::End)?))
        });
        let cells: Vec<_> = capture.ends().map(|end| lane.router.cell(end.place, false)).collect();
        let mut buffer = lane.router.buffer.hold()?;
        for (end, cell) in capture.ends().zip(cells) {
            let extras = buffer.extras(cell);
            extras.calls_without_time += 1;
            add_work(&mut extras.details.work, end.work);
            if let Err(reason) = events {
                extras.details.lost[reason as usize] += 1;
            }
        }
        let ((before, stamp), period) = (events.ok()?, buffer.epoch.period);
        let (capture, is_overtaken) = (Arc::clone(capture), false.into());
        let replay = Arc::new(Replay { capture, before, launched, period, is_overtaken });
        let queue = self.stream.queue();
        let log = Arc::clone(&lane.tracks.of(queue, queue.id()).log);
        let after = stamp.event.clone()?;
        let entry = log.append(&self.stream, Entry { stamp, kind: Kind::Replay(replay) });
        Some((log, entry, after))
    }

    fn close_previous(&mut self) {
        if let Some((log, entry, after)) = self.previous.take()
            && !process::has_inherited_drivers()
        {
            inside::run(|| {
                log.close_replay(entry);
                self.stream.queue().give_back([after]);
            });
        }
    }
}

impl Drop for GraphSpans {
    fn drop(&mut self) {
        self.events.shrink_to_fit();
    }
}

fn on_lane<R>(profiler: &ProfilerRef, act: impl FnOnce(&mut Lane) -> R) -> Option<R> {
    access::with_locks(|thread| thread.lane_of(profiler).map(act))?
}
