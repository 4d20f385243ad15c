//! A timer in three steps, each of which consumes the one before.

use std::fmt;
use std::time::Duration;

use crate::api::stream::Stream;
use crate::backend::{DeviceEvent, Handle, QueueId};
use crate::error::Error;

/// A running timer on one stream. Starting and stopping only record, so many timers can be
/// stopped before any is read.
///
/// ```
/// # fn main() -> Result<(), devspan::Error> {
/// let stream = devspan::Stream::open("cpu")?;
/// let timer = devspan::Timer::start(&stream)?;
/// // Submit work here.
/// let stopped = timer.stop();
/// println!("{:?}", stopped.sync_and_get_time()?);
/// # Ok(()) }
/// ```
///
/// It cannot be stopped twice:
///
/// ```compile_fail,E0382
/// # fn demo(timer: devspan::Timer) {
/// timer.stop();
/// timer.stop();
/// # }
/// ```
#[must_use = "a timer measures nothing unless it is stopped and read"]
pub struct Timer {
    start: Recorded,
    queue: QueueId,
}

/// A [`Timer`] whose end has been recorded. It can be read once:
///
/// ```compile_fail,E0382
/// # fn demo(stopped: devspan::StoppedTimer) {
/// stopped.sync_and_get_time();
/// stopped.sync_and_get_time();
/// # }
/// ```
#[must_use = "a timer measures nothing unless it is read"]
pub struct StoppedTimer {
    start: Recorded,
    end: Result<Recorded, Error>,
}

/// Why [`StoppedTimer::try_get_time`] has no time.
#[derive(Debug)]
#[non_exhaustive]
pub enum TryTimeError {
    /// The device has not reached the end yet. Here is the timer, to try again.
    NotReady(StoppedTimer),
    /// There will never be a time.
    Failed(Error),
}

impl Timer {
    /// Records the start on `stream`.
    ///
    /// # Errors
    ///
    /// If the stream is capturing a graph, or the device fails.
    pub fn start(stream: &Stream) -> Result<Self, Error> {
        Ok(Self { start: Recorded::on(&stream.0)?, queue: stream.0.queue().id() })
    }

    /// Records the end. If that fails, reading the time gives the error.
    pub fn stop(self) -> StoppedTimer {
        let stream = &self.start.stream;
        let end = stream.queue().expect_id(self.queue).and_then(|()| Recorded::on(stream));
        StoppedTimer { start: self.start, end }
    }
}

impl StoppedTimer {
    /// **Waits** until the device has reached the end, and for nothing later. Returns the time.
    ///
    /// # Errors
    ///
    /// If the end could not be recorded, or the device fails.
    pub fn sync_and_get_time(self) -> Result<Duration, Error> {
        let end = self.end?;
        end.wait()?;
        Self::read(self.start, end)
    }

    /// The time, if the device has reached the end. It never waits.
    ///
    /// # Errors
    ///
    /// [`TryTimeError::NotReady`] gives the timer back.
    pub fn try_get_time(self) -> Result<Duration, TryTimeError> {
        let is_finished = |end: &Recorded| {
            let queue = end.stream.queue();
            queue.device.poll().and_then(|()| queue.device.is_finished(&end.event))
        };
        match self.end.as_ref().map_err(Error::clone).and_then(is_finished) {
            Ok(false) => Err(TryTimeError::NotReady(self)),
            finished => finished
                .and_then(|_| Self::read(self.start, self.end?))
                .map_err(TryTimeError::Failed),
        }
    }

    /// Whether its stream [`synchronises`](Stream::synchronises), so that the host waited for the
    /// device at both ends.
    pub fn synchronises(&self) -> bool {
        self.start.stream.queue().quirks.synchronises
    }

    fn read(start: Recorded, end: Recorded) -> Result<Duration, Error> {
        let time = end.since(&start);
        start.recycle();
        end.recycle();
        time
    }
}

/// An event that has been recorded.
pub(super) struct Recorded {
    stream: Handle,
    event: DeviceEvent,
}

impl Recorded {
    pub fn on(stream: &Handle) -> Result<Self, Error> {
        Ok(Self { stream: stream.clone(), event: stream.queue().record(&mut Vec::new(), 1)? })
    }

    pub fn wait(&self) -> Result<(), Error> {
        self.stream.queue().device.wait(&self.event)
    }

    pub fn since(&self, start: &Self) -> Result<Duration, Error> {
        self.stream.queue().device.elapsed(&start.event, &self.event).map(Duration::from_nanos)
    }

    /// Returns the event to its pool. A plain drop lets the device have it back instead.
    pub fn recycle(self) {
        self.stream.queue().give_back([self.event]);
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Timer").field(self.start.stream.name()).finish()
    }
}

impl fmt::Debug for StoppedTimer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StoppedTimer").field(self.start.stream.name()).finish()
    }
}

impl fmt::Display for TryTimeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotReady(_) => f.write_str("the device has not reached the timer's end yet"),
            Self::Failed(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for TryTimeError {}
