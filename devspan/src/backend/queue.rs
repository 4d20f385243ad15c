//! A *queue* is one device with a pool of its events. It guards each call of the device: none is
//! made after a loss, or where `process` forbids it.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};
use std::sync::{Arc, Mutex, OnceLock};

use super::device::{Device, Quirks};
use super::erased::{Answer, AnyDevice, Native};
use super::names;
use crate::error::{Error, ErrorKind};
use crate::sys::{process, with_lock};

/// The most events alive at once, over all devices.
const MOST_EVENTS: usize = 250_000;
/// A queue lets go of more idle events than this, so that one burst does not starve other streams,
const MOST_IDLE_EVENTS: usize = 8_192;
/// and of more than this while half of all events are alive.
const MOST_IDLE_EVENTS_WHEN_SHORT: usize = 32;

static LIVE_EVENTS: AtomicUsize = AtomicUsize::new(0);

/// Whether half of all events are alive.
pub fn events_are_short() -> bool {
    LIVE_EVENTS.load(Relaxed) > MOST_EVENTS / 2
}

pub struct Queue {
    id: u64,
    pub name: Arc<str>,
    pub quirks: Quirks,
    /// No launch takes less than this. It is 0 if the device does not say.
    pub launch_nanos: u64,
    /// What the user has been told of this queue.
    pub told_of_failure: AtomicBool,
    pub told_of_loss: AtomicBool,
    /// Unused for a per-thread queue, where each thread has its own.
    pub occupancy: Arc<Occupancy>,
    device: Box<dyn AnyDevice>,
    lost: OnceLock<Error>,
    idle: Mutex<Vec<DeviceEvent>>,
}

/// Tells apart the real queues of a process. Events with the same ID finish in order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct QueueId {
    queue: u64,
    /// 0, unless the queue is another one on each thread.
    pub thread: u64,
}

/// How many events spans have recorded on a queue, and how many the device is known to have reached.
#[derive(Default)]
pub struct Occupancy {
    pub recorded: AtomicU64,
    pub reached: AtomicU64,
}

/// A place for one timestamp. It goes back to the pool only when nothing else refers to it.
#[derive(Clone)]
pub struct DeviceEvent(Arc<Counted>);

struct Counted(Native);

impl Queue {
    pub fn new(device: impl Device) -> Arc<Self> {
        static QUEUES: AtomicU64 = AtomicU64::new(0);
        process::watch();
        let name: Arc<str> = device.name().into();
        let quirks = device.quirks();
        names::add(&name);
        Arc::new(Self {
            id: QUEUES.fetch_add(1, Relaxed),
            name,
            quirks,
            launch_nanos: quirks.shortest_launch.map_or(0, |it| it.as_nanos() as u64 + 1),
            told_of_failure: AtomicBool::new(false),
            told_of_loss: AtomicBool::new(false),
            occupancy: Arc::default(),
            device: Box::new(device),
            lost: OnceLock::new(),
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
        let message =
            "it began on another thread, and the per-thread stream is another stream on each";
        if self.id() == id { Ok(()) } else { Err(Error::new(ErrorKind::WrongThread, message)) }
    }

    /// An idle event.
    pub fn take(&self) -> Result<DeviceEvent, Error> {
        with_lock(&self.idle, Vec::pop).map_or_else(|| self.create(), Ok)
    }

    #[cold]
    fn refill(&self, spare: &mut Vec<DeviceEvent>, count: usize) -> Result<DeviceEvent, Error> {
        with_lock(&self.idle, |idle| spare.extend(idle.drain(idle.len().saturating_sub(count)..)));
        if let Some(event) = spare.pop() {
            return Ok(event);
        }
        self.batch(|| {
            let first = self.create()?;
            spare.extend((1..count).map_while(|_| self.create().ok()));
            Ok(first)
        })
    }

    fn create(&self) -> Result<DeviceEvent, Error> {
        let one_more = |live| (live < MOST_EVENTS).then_some(live + 1);
        if LIVE_EVENTS.fetch_update(Relaxed, Relaxed, one_more).is_err() {
            let message = "250,000 device events are in use: read or drop some timers first";
            return Err(Error::new(ErrorKind::TooManyEvents, message));
        }
        let native = self.call(|device| device.create_event()).inspect_err(|_| {
            LIVE_EVENTS.fetch_sub(1, Relaxed);
        })?;
        Ok(DeviceEvent(Arc::new(Counted(native))))
    }

    /// Returns to the pool those of `events` that nothing else refers to.
    pub fn give_back(&self, events: impl IntoIterator<Item = DeviceEvent>) {
        let most = if events_are_short() { MOST_IDLE_EVENTS_WHEN_SHORT } else { MOST_IDLE_EVENTS };
        with_lock(&self.idle, |idle| {
            idle.extend(events.into_iter().filter(DeviceEvent::is_unique));
            idle.truncate(most);
        });
    }

    /// Records one of the caller's `spare` events, unless the stream is capturing. If there is none,
    /// it gets `count` more.
    #[inline(always)]
    pub fn record(&self, spare: &mut Vec<DeviceEvent>, count: usize) -> Answer<DeviceEvent> {
        let event = match spare.pop() {
            Some(event) => event,
            // Nothing says that making an event is harmless during a capture.
            None => self.refuse_capture().and_then(|()| self.refill(spare, count))?,
        };
        match self.call(|device| device.record_unless_capturing(event.native())) {
            Ok(true) => Ok(event),
            refused => {
                spare.push(event);
                Err(refused.err().unwrap_or_else(capturing))
            }
        }
    }

    pub fn refuse_capture(&self) -> Result<(), Error> {
        if self.call(|device| device.is_capturing())? { Err(capturing()) } else { Ok(()) }
    }

    pub fn record_now(&self, event: &DeviceEvent) -> Result<(), Error> {
        self.call(|device| device.record_now(event.native()))
    }

    pub fn record_in_graph(&self, event: &DeviceEvent) -> Result<(), Error> {
        self.call(|device| device.record_in_graph(event.native()))
    }

    pub fn poll(&self) -> Result<(), Error> {
        self.call(|device| device.poll())
    }

    pub fn is_finished(&self, event: &DeviceEvent) -> Result<bool, Error> {
        self.call(|device| device.is_finished(event.native()))
    }

    pub fn wait(&self, event: &DeviceEvent) -> Result<(), Error> {
        self.call(|device| device.wait(event.native()))
    }

    /// In nanoseconds.
    #[inline(always)]
    pub fn elapsed(&self, start: &DeviceEvent, end: &DeviceEvent) -> Result<u64, Error> {
        self.call(|device| device.elapsed(start.native(), end.native()))
    }

    pub fn hold(&self, gate: Box<dyn FnOnce() + Send>) -> Result<(), Error> {
        self.refuse_capture()?;
        self.call(|device| device.hold(gate))
    }

    /// Runs `calls` as one [batch](Device::batch). If the device refuses that, each fails by itself.
    pub fn batch<R>(&self, mut calls: impl FnMut() -> R) -> R {
        let mut result = None;
        let _ = self.call(|device| device.batch(&mut || _ = result.get_or_insert_with(&mut calls)));
        result.unwrap_or_else(calls)
    }

    #[inline(always)]
    fn call<T>(&self, ask: impl FnOnce(&dyn AnyDevice) -> Result<T, Error>) -> Result<T, Error> {
        if self.lost.get().is_some() || !process::may_call_drivers() {
            return Err(self.refusal());
        }
        ask(&*self.device).map_err(|error| self.note_failure(error))
    }

    #[cold]
    fn refusal(&self) -> Error {
        let message =
            "devspan calls no device after fork, or once its exit handler or destructor has run";
        self.lost.get().cloned().unwrap_or_else(|| Error::new(ErrorKind::Unsupported, message))
    }

    #[cold]
    fn note_failure(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::DeviceLost {
            self.lost.get_or_init(|| error.clone());
        }
        error
    }
}

fn capturing() -> Error {
    let message = "the stream is capturing a graph: time the graph's launch instead";
    Error::new(ErrorKind::Capturing, message)
}

impl DeviceEvent {
    /// Whether nothing else refers to it, so that it may be recorded again.
    #[inline]
    pub fn is_unique(&self) -> bool {
        let is_unique = Arc::strong_count(&self.0) == 1;
        // What its last other holder did comes before the next record. It has no weak references.
        fence(Acquire);
        is_unique
    }

    #[inline(always)]
    fn native(&self) -> &Native {
        &self.0.0
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        LIVE_EVENTS.fetch_sub(1, Relaxed);
    }
}
