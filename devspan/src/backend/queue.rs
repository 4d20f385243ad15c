//! A device, a pool of its events, and the rules that hold for all devices.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::prelude::rust_2024::*;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::device::{Device, Quirks};
use super::erased::{AnyDevice, Native, Reading};
use super::headroom::Headroom;
use crate::backend::locks::lock;
use crate::error::{Error, ErrorKind};
use crate::sys::process;

/// The most events alive at once, over all devices.
pub const MOST_EVENTS: usize = 250_000;
/// A queue lets go of more idle events than this, so that one burst does not starve other streams,
const MOST_IDLE_EVENTS: usize = 8_192;
/// and of more than this while half of all events are alive.
const MOST_IDLE_EVENTS_WHEN_SHORT: usize = 32;

static LIVE_EVENTS: AtomicUsize = AtomicUsize::new(0);

/// Whether half of all events are alive.
pub fn events_are_short() -> bool {
    LIVE_EVENTS.load(Relaxed) > MOST_EVENTS / 2
}

/// One queue of some device.
pub struct Queue {
    /// Never used twice in a process.
    pub id: u64,
    pub name: Arc<str>,
    pub quirks: Quirks,
    /// What the user has been told of this queue.
    pub told_of_failure: AtomicBool,
    pub told_of_loss: AtomicBool,
    /// Unused for a per-thread queue, where each thread has its own.
    pub headroom: Headroom,
    device: Box<dyn AnyDevice>,
    lost: OnceLock<Error>,
    idle: Mutex<Vec<Mark>>,
}

/// An event. It goes back to the pool only when nothing else refers to it.
pub type Mark = Arc<Event>;

pub struct Event {
    native: Box<Native>,
    /// Of the span that starts at this event: the nanoseconds of its children,
    pub children: AtomicU64,
    /// those of nested calls of its own label,
    pub repeats: AtomicU64,
    /// and how many children have ended but are not in these sums yet.
    pub children_due: AtomicU64,
    /// Whether a child has no time, so that its share passes for self time.
    pub misses_a_child: AtomicBool,
}

impl Queue {
    pub fn new(device: impl Device) -> Arc<Self> {
        static QUEUES: AtomicU64 = AtomicU64::new(0);
        process::watch();
        let name: Arc<str> = device.name().into();
        super::roll::add(&name);
        Arc::new(Self {
            id: QUEUES.fetch_add(1, Relaxed),
            name,
            quirks: device.quirks(),
            told_of_failure: AtomicBool::new(false),
            told_of_loss: AtomicBool::new(false),
            headroom: Headroom::default(),
            device: Box::new(device),
            lost: OnceLock::new(),
            idle: Mutex::default(),
        })
    }

    /// Tells apart the real queues that this one names: events with the same value are in order.
    #[inline]
    pub fn order(&self) -> (u64, u64) {
        (self.id, if self.quirks.per_thread { process::thread_number() } else { 0 })
    }

    /// Checks that this thread's events are in order with those of `order`.
    #[inline]
    pub fn expect_order(&self, order: (u64, u64)) -> Result<(), Error> {
        let message =
            "it began on another thread, and the per-thread stream is another stream on each";
        if self.order() == order {
            Ok(())
        } else {
            Err(Error::new(ErrorKind::WrongThread, message))
        }
    }

    /// An idle event: from the caller's `spare` ones, the pool, or newly made.
    pub fn take(&self, spare: &mut Vec<Mark>) -> Result<Mark, Error> {
        self.reuse(spare, 1).map_or_else(|| self.create(), Ok)
    }

    #[inline(always)]
    fn reuse(&self, spare: &mut Vec<Mark>, batch: usize) -> Option<Mark> {
        spare.pop().or_else(|| self.fetch(spare, batch))
    }

    #[cold]
    fn fetch(&self, spare: &mut Vec<Mark>, batch: usize) -> Option<Mark> {
        let mut idle = lock(&self.idle);
        let keep = idle.len().saturating_sub(batch);
        spare.extend(idle.drain(keep..));
        spare.pop()
    }

    #[cold]
    fn create(&self) -> Result<Mark, Error> {
        let one_more = |live| (live < MOST_EVENTS).then_some(live + 1);
        if LIVE_EVENTS.fetch_update(Relaxed, Relaxed, one_more).is_err() {
            let message = "250,000 device events are in use: read or drop some timers first";
            return Err(Error::new(ErrorKind::TooManyEvents, message));
        }
        let native = self.call(|device| device.create_event()).inspect_err(|_| {
            LIVE_EVENTS.fetch_sub(1, Relaxed);
        })?;
        let zero = AtomicU64::default;
        Ok(Arc::new(Event {
            native,
            children: zero(),
            repeats: zero(),
            children_due: zero(),
            misses_a_child: false.into(),
        }))
    }

    /// Returns `mark` to the pool, unless something else refers to it.
    pub fn give_back(&self, mark: Mark) {
        self.refill(Event::reclaim(mark));
    }

    /// Returns to the pool what [`Event::reclaim`] gave.
    pub fn refill(&self, reclaimed: impl IntoIterator<Item = Mark>) {
        let mut idle = lock(&self.idle);
        let most = if events_are_short() { MOST_IDLE_EVENTS_WHEN_SHORT } else { MOST_IDLE_EVENTS };
        let room = most.saturating_sub(idle.len());
        idle.extend(reclaimed.into_iter().take(room));
    }

    /// Takes an event and records it, unless the stream is capturing.
    #[inline(always)]
    pub fn record_new(&self, spare: &mut Vec<Mark>, batch: usize) -> Result<Mark, Error> {
        let mark = match self.reuse(spare, batch) {
            Some(mark) => mark,
            None => self.refuse_capture().and_then(|()| self.create())?,
        };
        match self
            .call(|device| device.record_unless_capturing(&*mark.native, !self.quirks.per_thread))
        {
            Ok(()) => Ok(mark),
            Err(error) => {
                spare.push(mark);
                Err(error)
            }
        }
    }

    #[inline]
    pub fn refuse_capture(&self) -> Result<(), Error> {
        self.call(|device| device.refuse_capture())
    }

    pub fn record_now(&self, mark: &Mark) -> Result<(), Error> {
        self.call(|device| device.record_now(&*mark.native))
    }

    pub fn record_in_graph(&self, mark: &Mark) -> Result<(), Error> {
        self.call(|device| device.record_in_graph(&*mark.native))
    }

    pub fn poll(&self) -> Result<(), Error> {
        self.call(|device| device.poll())
    }

    pub fn is_finished(&self, mark: &Mark) -> Result<bool, Error> {
        self.call(|device| device.is_finished(&*mark.native))
    }

    pub fn wait(&self, mark: &Mark) -> Result<(), Error> {
        self.call(|device| device.wait(&*mark.native))
    }

    pub fn elapsed(&self, start: &Mark, end: &Mark) -> Result<Duration, Error> {
        self.call(|device| device.elapsed(&*start.native, &*end.native))
    }

    /// Once `end` has finished: the time from `start` to it, and from `anchor` to `start`.
    #[inline(always)]
    pub fn read(
        &self,
        anchor: Option<&Mark>,
        start: &Mark,
        end: &Mark,
    ) -> Result<Option<Reading>, Error> {
        let anchor = anchor.map(|anchor| &*anchor.native);
        self.call(|device| device.read(anchor, &*start.native, &*end.native))
    }

    pub fn hold(&self, gate: Box<dyn FnOnce() + Send>) -> Result<(), Error> {
        self.refuse_capture()?;
        self.call(|device| device.hold(gate))
    }

    /// Every request to a device goes through here.
    #[inline(always)]
    fn call<T>(&self, ask: impl FnOnce(&dyn AnyDevice) -> Result<T, Error>) -> Result<T, Error> {
        if self.lost.get().is_some() || !process::may_call_drivers() {
            return Err(self.refusal());
        }
        match catch_unwind(AssertUnwindSafe(|| ask(&*self.device))) {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(error)) => Err(self.note_failure(Some(error))),
            Err(_) => Err(self.note_failure(None)),
        }
    }

    #[cold]
    fn refusal(&self) -> Error {
        let message = "devices are left alone at exit, in thread-local destructors and after fork";
        self.lost.get().cloned().unwrap_or(Error::new(ErrorKind::Unsupported, message))
    }

    /// Without an error, the device panicked.
    #[cold]
    fn note_failure(&self, error: Option<Error>) -> Error {
        let panicked = || Error::new(ErrorKind::DeviceLost, format!("{} panicked", self.name));
        let error = error.unwrap_or_else(panicked);
        if error.kind() == ErrorKind::DeviceLost {
            self.lost.get_or_init(|| error.clone());
        }
        error
    }
}

impl Event {
    /// `mark`, as good as new, if nothing else refers to it.
    #[inline]
    pub fn reclaim(mark: Mark) -> Option<Mark> {
        if Arc::strong_count(&mark) > 1 {
            return None;
        }
        // What its last other holder did comes before this. There are no weak references.
        fence(Acquire);
        for sum in [&mark.children, &mark.repeats, &mark.children_due] {
            sum.store(0, Relaxed);
        }
        mark.misses_a_child.store(false, Relaxed);
        Some(mark)
    }

    pub fn miss_a_child(&self) {
        self.misses_a_child.store(true, Relaxed);
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        LIVE_EVENTS.fetch_sub(1, Relaxed);
    }
}
