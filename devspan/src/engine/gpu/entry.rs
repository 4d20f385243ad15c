//! What a stream's log holds.
//!
//! An *entry* is one recorded event and what it marks, such as the `Begin` or the `End` of a span.
//! Its *ID* is its index in the log, and a span is known by the ID of its `Begin`. Spans inside a
//! CUDA graph have their entries in a `Capture` instead, which is read again after each replay.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::backend::{DeviceEvent, Queue, QueueId};
use crate::engine::model::{Period, Place};
use crate::error::{Error, ErrorKind};
use crate::summary::Reason;
use crate::sys::{process, stderr};

/// The IDs from here on are those of captures.
pub const IN_GRAPH: u64 = 1 << 63;

#[derive(Clone)]
pub struct Entry {
    pub stamp: Stamp,
    pub kind: Kind,
}

/// An event that has been recorded.
#[derive(Clone)]
pub struct Stamp {
    /// Absent if the device has failed it.
    pub event: Option<DeviceEvent>,
    /// The length of the log before the record. No lock is held during one, so only the entries
    /// below this are sure to come earlier on the stream.
    pub follows: u64,
    /// Its number in the queue's `Occupancy`, or 0.
    pub number: u64,
}

#[derive(Clone)]
#[repr(u64)] // A tag of a whole word is quicker to read, and keeps copies aligned.
pub enum Kind {
    /// The event is not on the stream. The device reached it at this tick of the host.
    Anchor(u64),
    Begin(Begin),
    End(End),
    /// This span's end could not be recorded. Its lane has counted that.
    Abandon(u64),
    /// The event follows the launch of a graph.
    Replay(Arc<Replay>),
}

#[derive(Clone, Copy, Default)]
pub struct Begin {
    /// The nearest span around it on this stream,
    pub parent: Option<u64>,
    /// and the nearest of those that has its label.
    pub outer: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct End {
    pub span: u64,
    pub place: Place,
    pub work: [u64; 3],
    /// The ticks before its first record, at the start of its host time, and after this record.
    pub entered: u64,
    pub started: u64,
    pub left: u64,
    pub period: Period,
    /// A hash of its site, if it has no children and took long enough to have launched work.
    pub launcher: Option<NonZeroU16>,
    pub misses_a_child: bool,
    /// The ID of its arrow on the timeline, or 0 if it is not drawn.
    pub flow: u64,
}

pub struct Capture {
    /// Only spans on this stream get nodes. On a side branch, a node after its join would leave the
    /// branch unjoined and fail the capture.
    pub queue: QueueId,
    /// The ID of a replay's first event, which comes before the entries. No other log has these
    /// IDs.
    pub first: u64,
    pub entries: Vec<Entry>,
}

/// One launch of a graph.
pub struct Replay {
    pub capture: Arc<Capture>,
    /// An ordinary event before the launch. The graph's own may still show an earlier replay.
    pub before: DeviceEvent,
    pub launched: u64,
    pub period: Period,
    /// The next launch overwrites the graph's events.
    pub is_overtaken: AtomicBool,
}

impl Entry {
    /// The period that it will add device times to.
    pub fn period(&self) -> Option<Period> {
        match &self.kind {
            Kind::End(end) => Some(end.period),
            Kind::Replay(replay) => Some(replay.period),
            _ => None,
        }
    }

    /// Its event, if that is in the stream's queue.
    pub fn queued_event(&self) -> Option<&DeviceEvent> {
        self.stamp.event.as_ref().filter(|_| !matches!(self.kind, Kind::Anchor(_)))
    }

    pub fn end(&self) -> Option<&End> {
        if let Kind::End(end) = &self.kind { Some(end) } else { None }
    }
}

impl Stamp {
    /// For an event that takes no further slot of the launch queue.
    pub fn uncounted(event: Option<DeviceEvent>, follows: u64) -> Self {
        Self { event, follows, number: 0 }
    }
}

impl Capture {
    pub fn new(queue: QueueId) -> Self {
        static CAPTURES: AtomicU64 = AtomicU64::new(0);
        Self { queue, first: IN_GRAPH | CAPTURES.fetch_add(1, Relaxed) << 32, entries: Vec::new() }
    }

    pub fn next_id(&self) -> u64 {
        self.first + 1 + self.entries.len() as u64
    }

    pub fn ends(&self) -> impl Iterator<Item = &End> {
        self.entries.iter().filter_map(Entry::end)
    }
}

/// How a call that met `error` is counted. The user hears of each queue's first failure.
#[cold]
pub fn reason_for(queue: &Queue, error: &Error) -> Reason {
    match error.kind() {
        ErrorKind::Capturing => return Reason::Captured,
        ErrorKind::TooManyEvents => return Reason::Dropped,
        _ if !process::may_call_drivers() => return Reason::Skipped,
        ErrorKind::DeviceLost if !queue.told_of_loss.swap(true, Relaxed) => {
            let outcome = "Device times now count as failed; host timing goes on";
            stderr::warn_once(format!("{error}. {outcome}."));
        }
        ErrorKind::DeviceLost => {}
        _ if !queue.told_of_failure.swap(true, Relaxed) => {
            stderr::warn_once(format!("a span on {} counts as failed: {error}.", queue.name));
        }
        _ => {}
    }
    Reason::Failed
}
