//! Adds the events, durations and scalars of `monitoring` to the current profiler, to NVTX and to
//! the timeline.

use super::{access, environment};
use crate::engine::model::{Switches, Title};
use crate::engine::output::{Content, Note, timeline};
use crate::summary::{LONGEST_NAME, Record};
use crate::sys::lock;
use crate::text::OVERFLOW;

/// Adds a record of `monitoring` to the current profiler.
#[inline]
pub fn record_event(name: &str, record: Record) {
    if Switches::glimpse().all_are_off() {
        return;
    }
    environment::obey();
    access::with_locks(|thread| {
        let recording = &thread.profiler().recording;
        if !recording.is_on() {
            return;
        }
        lock(&recording.events).add(name, record);
        Title(name, None).mark();
        if timeline::TIMELINE.is_open()
            && let lane = thread.current_lane()
            && let Some(author) = lane.author().cloned()
        {
            let name = if name.len() <= LONGEST_NAME { name } else { OVERFLOW }.into();
            let note = Content::Note(Note { author, tick: lane.clock.now(), name, record });
            timeline::send(&lane.recording.info, lane.recording.epoch().period.iteration, note);
        }
    });
}
