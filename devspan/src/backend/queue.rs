//! A *queue* is one device with a pool of its events.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::capture_watch::CaptureWatch;
use super::device::{Device, Quirks};
use super::event::{DeviceEvent, events_are_short};
use super::guarded::{AnyDevice, Guarded};
use super::names;
use crate::error::{Error, ErrorKind};
use crate::sys::{process, with_lock};

/// A queue lets go of more idle events than this, so that one burst does not starve other streams,
const MOST_IDLE_EVENTS: usize = 8_192;
/// and of more than this while half of all events are alive.
const MOST_IDLE_EVENTS_WHEN_SHORT: usize = 32;

pub struct Queue {
    id: u64,
    pub name: Arc<str>,
    pub quirks: Quirks,
    /// No launch takes less than this. It is 0 if the device does not say.
    pub launch_nanos: u64,
    /// What the user has been told of this queue.
    pub told_of_failure: AtomicBool,
    pub told_of_loss: AtomicBool,
    /// The program can destroy it, or reset its context, while devspan holds a handle.
    pub may_go_away: AtomicBool,
    /// Unused for a per-thread queue, where each thread has its own.
    pub occupancy: Arc<Occupancy>,
    pub device: Box<dyn AnyDevice>,
    /// Present if a record can destroy the captures of other queues.
    captures: Option<Arc<CaptureWatch>>,
    idle: Mutex<Vec<DeviceEvent>>,
}

/// Tells apart the real queues of a process. Events with the same ID finish in order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct QueueId {
    queue: u64,
    /// 0, unless it is a per-thread queue.
    pub thread: u64,
}

/// How many events spans have recorded on a queue, and how many the device is known to have
/// reached.
#[derive(Default)]
pub struct Occupancy {
    pub recorded: AtomicU64,
    pub reached: AtomicU64,
}

impl Queue {
    pub fn new(device: impl Device) -> Arc<Self> {
        Self::watching(device, None)
    }

    pub fn watching(device: impl Device, captures: Option<Arc<CaptureWatch>>) -> Arc<Self> {
        static QUEUES: AtomicU64 = AtomicU64::new(0);
        process::note_drivers();
        let (name, quirks) = (Arc::<str>::from(device.name()), device.quirks());
        names::add(&name);
        Arc::new(Self {
            id: QUEUES.fetch_add(1, Relaxed),
            name,
            quirks,
            launch_nanos: quirks.shortest_launch.map_or(0, |it| it.as_nanos() as u64 + 1),
            told_of_failure: AtomicBool::new(false),
            told_of_loss: AtomicBool::new(false),
            may_go_away: AtomicBool::new(false),
            occupancy: Arc::default(),
            device: Box::new(Guarded { device, lost: OnceLock::new() }),
            captures,
            idle: Mutex::default(),
        })
    }

    /// The real queue that this one names on the calling thread.
    #[inline]
    pub fn id(&self) -> QueueId {
        let thread = if self.quirks.per_thread { process::thread_number() } else { 0 };
        QueueId { queue: self.id, thread }
    }

    /// Checks that this thread's events are in order with those of `id`.
    #[inline(always)]
    pub fn expect_id(&self, id: QueueId) -> Result<(), Error> {
        let message = "it began on another thread, where the per-thread stream is another stream";
        if self.id() == id { Ok(()) } else { Err(Error::new(ErrorKind::WrongThread, message)) }
    }

    /// An idle event.
    pub fn take(&self) -> Result<DeviceEvent, Error> {
        with_lock(&self.idle, Vec::pop).map_or_else(|| self.device.create_event(), Ok)
    }

    #[cold]
    fn refill(&self, spare: &mut Vec<DeviceEvent>, count: usize) -> Result<DeviceEvent, Error> {
        with_lock(&self.idle, |idle| spare.extend(idle.drain(idle.len().saturating_sub(count)..)));
        if let Some(event) = spare.pop() {
            return Ok(event);
        }
        self.batch(|| {
            let first = self.device.create_event()?;
            spare.extend((1..count).map_while(|_| self.device.create_event().ok()));
            Ok(first)
        })
    }

    /// Returns to the pool those of `events` that nothing else refers to.
    pub fn give_back(&self, events: impl IntoIterator<Item = DeviceEvent>) {
        let most = if events_are_short() { MOST_IDLE_EVENTS_WHEN_SHORT } else { MOST_IDLE_EVENTS };
        with_lock(&self.idle, |idle| {
            idle.extend(events.into_iter().filter(DeviceEvent::is_unique));
            idle.truncate(most);
        });
    }

    /// Records one of the caller's `spare` events, unless the stream is capturing. If there is
    /// none, it gets `count` more.
    #[inline(always)]
    pub fn record(&self, spare: &mut Vec<DeviceEvent>, count: usize) -> Result<DeviceEvent, Error> {
        let event = match spare.pop() {
            Some(event) => event,
            // Nothing says that making an event is harmless during a capture.
            None => self.refuse_capture().and_then(|()| self.refill(spare, count))?,
        };
        match self.device.try_record(&event) {
            Ok(true) => Ok(event),
            refused => {
                spare.push(event);
                Err(refused.err().unwrap_or_else(capturing))
            }
        }
    }

    pub fn refuse_capture(&self) -> Result<(), Error> {
        if self.device.is_capturing()? { Err(capturing()) } else { Ok(()) }
    }

    /// For spans only. A timer is the program's own use of the stream, and must not fail for a
    /// capture that has ended.
    #[inline(always)]
    pub fn refuse_near_captures(&self) -> Result<(), Error> {
        let Some(captures) = self.captures.as_ref().filter(|it| it.is_paused()) else {
            return Ok(());
        };
        // Asking is harmless, and each capture that it finds prolongs the pause.
        self.refuse_capture()?;
        captures.tell_of_pause(&self.name);
        Err(capturing())
    }

    /// Runs `calls` as one [batch](Device::batch). If the device refuses that, each fails by
    /// itself.
    pub fn batch<R>(&self, mut calls: impl FnMut() -> R) -> R {
        let mut result = None;
        let _ = self.device.batch(&mut || _ = result.get_or_insert_with(&mut calls));
        result.unwrap_or_else(calls)
    }
}

fn capturing() -> Error {
    let message = "the stream is capturing a graph: time the graph's launch instead";
    Error::new(ErrorKind::Capturing, message)
}
