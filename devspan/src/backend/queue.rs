//! A device with its type erased, a pool of its events, and the rules that hold for all devices.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::device::{Device, Quirks};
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
    pub fn order(&self) -> (u64, u64) {
        (self.id, if self.quirks.per_thread { process::thread_number() } else { 0 })
    }

    /// Checks that this thread's events are in order with those of `order`.
    pub fn expect_order(&self, order: (u64, u64)) -> Result<(), Error> {
        let message =
            "it began on another thread, and the per-thread stream is another stream on each";
        (self.order() == order)
            .then_some(())
            .ok_or_else(|| Error::new(ErrorKind::WrongThread, message))
    }

    /// An idle event: from the caller's `spare` ones, the pool, or newly made.
    pub fn take(&self, spare: &mut Vec<Mark>, batch: usize) -> Result<Mark, Error> {
        if spare.is_empty() {
            let mut idle = lock(&self.idle);
            let keep = idle.len().saturating_sub(batch);
            spare.extend(idle.drain(keep..));
        }
        spare.pop().map_or_else(|| self.create(), Ok)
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

    /// Returns to the pool those of `marks` that nothing else refers to.
    pub fn give_back(&self, marks: impl IntoIterator<Item = Mark>) {
        let mut idle = lock(&self.idle);
        let most = if events_are_short() { MOST_IDLE_EVENTS_WHEN_SHORT } else { MOST_IDLE_EVENTS };
        let room = most.saturating_sub(idle.len());
        idle.extend(marks.into_iter().filter_map(Event::reclaim).take(room));
    }

    /// Takes an event and records it, unless the stream is capturing.
    pub fn record_new(&self, spare: &mut Vec<Mark>, batch: usize) -> Result<Mark, Error> {
        self.refuse_capture()?;
        let mark = self.take(spare, batch)?;
        // Another thread may begin a capture of this stream in between. The record adds nothing to
        // its graph, but asking the event whether it has finished would destroy the capture.
        let check_again = |()| if self.quirks.per_thread { Ok(()) } else { self.refuse_capture() };
        match self.call(|device| device.record(&*mark.native)).and_then(check_again) {
            Ok(()) => Ok(mark),
            Err(error) => {
                spare.push(mark);
                Err(error)
            }
        }
    }

    pub fn refuse_capture(&self) -> Result<(), Error> {
        if self.call(|device| device.is_capturing())? {
            let message = "the stream is capturing a graph: time the graph's launch instead";
            return Err(Error::new(ErrorKind::Capturing, message));
        }
        Ok(())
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

    pub fn hold(&self, gate: Box<dyn FnOnce() + Send>) -> Result<(), Error> {
        self.refuse_capture()?;
        self.call(|device| device.hold(gate))
    }

    /// Every request to a device goes through here.
    fn call<T>(&self, ask: impl FnOnce(&dyn AnyDevice) -> Result<T, Error>) -> Result<T, Error> {
        if let Some(error) = self.lost.get() {
            return Err(error.clone());
        }
        if !process::may_call_drivers() {
            let message =
                "devices are left alone at exit, in thread-local destructors and after fork";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let panicked = || Error::new(ErrorKind::DeviceLost, format!("{} panicked", self.name));
        let answer = catch_unwind(AssertUnwindSafe(|| ask(&*self.device)));
        answer.unwrap_or_else(|_| Err(panicked())).inspect_err(|error| {
            if error.kind() == ErrorKind::DeviceLost {
                self.lost.get_or_init(|| error.clone());
            }
        })
    }
}

impl Event {
    /// `mark`, as good as new, if nothing else refers to it.
    pub fn reclaim(mut mark: Mark) -> Option<Mark> {
        if Arc::strong_count(&mark) > 1 {
            return None;
        }
        let event = Arc::get_mut(&mut mark)?;
        for sum in [&mut event.children, &mut event.repeats, &mut event.children_due] {
            *sum.get_mut() = 0;
        }
        *event.misses_a_child.get_mut() = false;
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

type Native = dyn Any + Send + Sync;

/// [`Device`] without its event type.
trait AnyDevice: Send + Sync {
    fn create_event(&self) -> Result<Box<Native>, Error>;
    fn record(&self, event: &Native) -> Result<(), Error>;
    fn record_now(&self, event: &Native) -> Result<(), Error>;
    fn record_in_graph(&self, event: &Native) -> Result<(), Error>;
    fn is_capturing(&self) -> Result<bool, Error>;
    fn poll(&self) -> Result<(), Error>;
    fn is_finished(&self, event: &Native) -> Result<bool, Error>;
    fn wait(&self, event: &Native) -> Result<(), Error>;
    fn elapsed(&self, start: &Native, end: &Native) -> Result<Duration, Error>;
    fn hold(&self, gate: Box<dyn FnOnce() + Send>) -> Result<(), Error>;
}

impl<D: Device> AnyDevice for D {
    fn create_event(&self) -> Result<Box<Native>, Error> {
        Ok(Box::new(Device::create_event(self)?))
    }

    fn record(&self, event: &Native) -> Result<(), Error> {
        Device::record(self, typed(event)?)
    }

    fn record_now(&self, event: &Native) -> Result<(), Error> {
        Device::record_now(self, typed(event)?)
    }

    fn record_in_graph(&self, event: &Native) -> Result<(), Error> {
        Device::record_in_graph(self, typed(event)?)
    }

    fn is_capturing(&self) -> Result<bool, Error> {
        Device::is_capturing(self)
    }

    fn poll(&self) -> Result<(), Error> {
        Device::poll(self)
    }

    fn is_finished(&self, event: &Native) -> Result<bool, Error> {
        Device::is_finished(self, typed(event)?)
    }

    fn wait(&self, event: &Native) -> Result<(), Error> {
        Device::wait(self, typed(event)?)
    }

    fn elapsed(&self, start: &Native, end: &Native) -> Result<Duration, Error> {
        Device::elapsed(self, typed(start)?, typed(end)?)
    }

    fn hold(&self, gate: Box<dyn FnOnce() + Send>) -> Result<(), Error> {
        Device::hold(self, gate)
    }
}

fn typed<E: Any>(event: &Native) -> Result<&E, Error> {
    event.downcast_ref().ok_or_else(|| Error::new(ErrorKind::Device, "an event of another device"))
}
