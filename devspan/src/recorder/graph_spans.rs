//! Collects the spans of a graph capture, and counts them again at each replay.

use std::mem::{self, ManuallyDrop};
use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::device::{Capture, Replay};
use super::lane::Lane;
use super::session::Recorder;
use super::thread;
use crate::backend::Handle;
use crate::backend::headroom::Boundary;
use crate::backend::queue::Mark;

pub struct GraphSpans {
    stream: Handle,
    /// The spans belong to the profiler that was current during the capture.
    captured: Option<(Recorder, Arc<Capture>)>,
    /// A graph that outlives this writes to its events for ever, so a drop must not reuse them.
    events: ManuallyDrop<Vec<Mark>>,
    previous: Option<Arc<Replay>>,
}

impl GraphSpans {
    pub fn new(stream: &Handle) -> Self {
        Self {
            stream: stream.clone(),
            captured: None,
            events: ManuallyDrop::default(),
            previous: None,
        }
    }

    pub fn capture<R>(&mut self, capture: impl FnOnce() -> R) -> R {
        /// Stops collecting, even if the capture panics.
        struct Collecting<'a>(&'a mut GraphSpans, Recorder, Option<Capture>);
        impl Drop for Collecting<'_> {
            fn drop(&mut self) {
                let Self(spans, recorder, outer) = self;
                let restore =
                    |lane: &mut Lane| mem::replace(&mut lane.tracks.capture, outer.take());
                let mut capture = on_lane(recorder, restore)
                    .flatten()
                    .unwrap_or_else(|| Capture::new(&spans.stream));
                spans.events.append(&mut capture.events);
                spans.captured = Some((recorder.clone(), Arc::new(capture)));
            }
        }
        self.close_previous();
        let Some(recorder) = Recorder::current() else { return capture() };
        let collect = |lane: &mut Lane| lane.tracks.capture.replace(Capture::new(&self.stream));
        let outer = on_lane(&recorder, collect).flatten();
        let _collecting = Collecting(self, recorder, outer);
        capture()
    }

    pub fn wait(&self) {
        if let Some(previous) = &self.previous {
            // A failure shows when the replay is read.
            let _ = self.stream.queue().wait(&previous.after);
        }
    }

    pub fn replay<R>(&mut self, launch: impl FnOnce() -> R) -> R {
        self.close_previous();
        let is_recorded = |(recorder, capture): &&(Recorder, Arc<Capture>)| {
            recorder.shared().is_on() && !capture.spans.is_empty()
        };
        let Some((recorder, capture)) = self.captured.as_ref().filter(is_recorded) else {
            return launch();
        };
        let queue = self.stream.queue();
        let Some(before) = on_lane(recorder, |lane| lane.tracks.record(queue, Boundary::Start))
        else {
            return launch();
        };
        let began = recorder.shared().clock.now();
        let result = launch();
        self.previous = on_lane(recorder, |lane| {
            let replay = before.and_then(|before| {
                let after = lane.tracks.record(queue, Boundary::End)?;
                Ok(Arc::new(Replay::new(self.stream.clone(), Arc::clone(capture), before, after)))
            });
            lane.count_replay(capture, &replay, began);
            replay.ok()
        })
        .flatten();
        result
    }

    pub fn release(&mut self) {
        self.close_previous();
        self.events.clear();
    }

    fn close_previous(&mut self) {
        self.previous.take().map(|previous| thread::with_locks(|_| previous.close()));
    }
}

impl Drop for GraphSpans {
    fn drop(&mut self) {
        self.events.shrink_to_fit();
    }
}

fn on_lane<R>(recorder: &Recorder, act: impl FnOnce(&mut Lane) -> R) -> Option<R> {
    thread::with_locks(|thread| act(thread.lane_of(recorder.shared())))
}
