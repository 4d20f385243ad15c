//! The trait that every device implements.

use std::time::Duration;

use crate::error::{Error, ErrorKind};

/// One queue of a device, which runs work in the order in which it was submitted.
///
/// Spans and timers need no more than the six required methods. Any thread may call them. Only
/// [`wait`](Self::wait) may wait for the device.
pub trait Device: Send + Sync + 'static {
    /// A place for one timestamp. Events are pooled and recorded again and again.
    ///
    /// An event may be dropped on any thread, before it has finished, and after its device.
    type Event: Send + Sync + 'static;

    /// What tables and messages call this queue, such as `npu:0`.
    fn name(&self) -> String;

    /// Makes an event.
    fn create_event(&self) -> Result<Self::Event, Error>;

    /// Queues a request to store the time in `event` once all earlier work has run.
    ///
    /// This replaces what the event held, even if that has not finished.
    fn record(&self, event: &Self::Event) -> Result<(), Error>;

    /// Whether the device has reached the latest record of `event`.
    ///
    /// This and [`elapsed`](Self::elapsed) are called under devspan's locks, on whichever thread
    /// reads a summary. They must not run the application's code: see [`poll`](Self::poll).
    fn is_finished(&self, event: &Self::Event) -> Result<bool, Error>;

    /// Waits until the device has reached the latest record of `event`, and for nothing later.
    fn wait(&self, event: &Self::Event) -> Result<(), Error>;

    /// The time between two events. `end` has finished. It is an error if `start` is later.
    fn elapsed(&self, start: &Self::Event, end: &Self::Event) -> Result<Duration, Error>;

    /// What is unusual about this queue.
    fn quirks(&self) -> Quirks {
        Quirks::default()
    }

    /// Takes note of finished work without waiting, for a device that does so only when asked.
    ///
    /// [`try_get_time`](crate::StoppedTimer::try_get_time) calls it, outside devspan's locks, so it
    /// may run the application's callbacks. Reading a summary does not call it.
    fn poll(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Like [`record`](Self::record), but ahead of all queued work.
    ///
    /// This ties the device's clock to the host's. Without it, rows have no lag and no verdict.
    fn record_now(&self, _event: &Self::Event) -> Result<(), Error> {
        Err(unsupported(self, "read its clock ahead of queued work"))
    }

    /// Whether work submitted now is stored in a graph instead of run.
    fn is_capturing(&self) -> Result<bool, Error> {
        Ok(false)
    }

    /// Like [`record`](Self::record), but gives `false` if a graph is being captured. Override it
    /// if the device can do that in fewer calls.
    fn record_unless_capturing(&self, event: &Self::Event) -> Result<bool, Error> {
        if self.is_capturing()? {
            return Ok(false);
        }
        self.record(event)?;
        // Another thread may have begun a capture in between. The record adds nothing to its graph,
        // but asking the event whether it has finished would destroy the capture.
        Ok(!self.is_capturing()?)
    }

    /// Runs `calls` once. It makes many calls of this device in a row, on this thread, so set-up
    /// that each of them needs can be done once around it. Like `is_finished`, it runs under
    /// devspan's locks.
    fn batch(&self, calls: &mut dyn FnMut()) {
        calls();
    }

    /// Adds a node to the graph being captured that records `event` at each replay.
    fn record_in_graph(&self, _event: &Self::Event) -> Result<(), Error> {
        Err(unsupported(self, "record events in a graph"))
    }

    /// Queues `gate`, which runs on another thread and holds back later work until it returns.
    ///
    /// The test helpers need this.
    fn hold(&self, _gate: Box<dyn FnOnce() + Send>) -> Result<(), Error> {
        Err(unsupported(self, "be held back"))
    }
}

/// Ways in which a [`Device`] differs from a plain asynchronous queue.
///
/// It will grow, so take `Quirks::default()` and assign to its fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quirks {
    /// It names a different queue on each thread, as CUDA's per-thread stream does.
    pub per_thread: bool,
    /// Recording makes the host wait for the device.
    pub synchronises: bool,
    /// Recording makes the host wait while this many calls are queued. Where their own events would
    /// fill the queue, spans are thinned out, and the others count as dropped.
    pub launch_slots: Option<u32>,
    /// Submitting work takes the host longer than this. A span that starts within that time of
    /// another's end then takes the other's event as its own start.
    pub shortest_launch: Option<Duration>,
}

fn unsupported(device: &(impl Device + ?Sized), what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the device {} cannot {what}", device.name()))
}
