//! One CUDA stream.

use std::ffi::{c_uint, c_void};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::{Context, Driver, Failure, Raw, Streams, status};
use crate::backend::Queue;
use crate::backend::device::{Device, Quirks};
use crate::error::{Error, ErrorKind};
use crate::sys::{process, settings, stderr, with_lock};

struct CudaStream {
    context: Arc<Context>,
    raw: Raw,
    name: String,
}

/// Never destroyed, so it is alive as long as its context.
struct CudaEvent {
    context: Arc<Context>,
    raw: Raw,
}

type Gate = Box<dyn FnOnce() + Send>;

/// A context forgets the numbers of streams without a handle when it knows this many.
const MOST_REMEMBERED_STREAMS: usize = 4_096;

/// The one queue of `raw`, however often it is handed over, so that a parent and its child know
/// that they share it.
///
/// # Safety
///
/// The stream and its context are alive whenever the queue is called, except for a reset after
/// [`Context::expect_reset`].
pub unsafe fn queue_of(context: Arc<Context>, raw: Raw) -> Arc<Queue> {
    let raw = if raw == Raw::NULL { Raw::LEGACY_STREAM } else { raw };
    with_lock(&context.streams, |Streams { known, made }| {
        if known.len() >= MOST_REMEMBERED_STREAMS && known.len() == known.capacity() {
            known.retain(|_, (_, queue)| queue.strong_count() > 0);
        }
        let (number, queue) = known.entry(raw).or_insert_with(|| {
            *made += usize::from(!raw.is_default_stream());
            (*made, Weak::new())
        });
        queue.upgrade().unwrap_or_else(|| {
            let kind = match raw {
                Raw::LEGACY_STREAM => "legacy".into(),
                Raw::PER_THREAD_STREAM => "per-thread".into(),
                _ => format!("stream{number}"),
            };
            let name = format!("cuda:{}/{kind}", context.ordinal);
            let captures = (raw == Raw::LEGACY_STREAM).then(|| Arc::clone(&context.captures));
            let stream = CudaStream { context: Arc::clone(&context), raw, name };
            let new = Queue::watching(stream, captures);
            *queue = Arc::downgrade(&new);
            new
        })
    })
}

impl CudaStream {
    /// Inside `act`, the context, this stream and their events are alive.
    fn call<T>(&self, act: impl FnOnce(&Driver) -> Result<T, Failure>) -> Result<T, Error> {
        // SAFETY: promised to `queue_of`.
        Ok(unsafe { self.context.call(|| act(self.context.driver)) }?)
    }

    fn call_relaxed<T>(&self, act: impl FnOnce(&Driver) -> Result<T, Failure>) -> Result<T, Error> {
        // SAFETY: promised to `queue_of`.
        Ok(unsafe { self.context.call_relaxed(|| act(self.context.driver)) }?)
    }

    /// Like `call`, for functions that take the stream. Only a default stream's meaning depends on
    /// the current context, so others go without, unless the driver asks for one.
    fn call_on_stream<T>(&self, act: impl Fn(&Driver) -> Result<T, Failure>) -> Result<T, Error> {
        if !self.raw.is_default_stream() {
            match self.context.unless_ruined(|| act(self.context.driver)) {
                Err(failure) if failure.code == status::INVALID_CONTEXT => {}
                answer => return Ok(answer?),
            }
        }
        self.call(act)
    }

    /// An invalidated capture is a capture until it is ended.
    fn ask_if_capturing(&self, driver: &Driver) -> Result<bool, Failure> {
        let mut capture = 0;
        // SAFETY: see `call`.
        match unsafe { driver.cuStreamIsCapturing(self.raw, &mut capture) } {
            Err(failure) if failure.code == status::CAPTURE_IMPLICIT => {
                self.context.captures.saw_capture();
                Ok(true)
            }
            answer => answer.map(|()| capture != 0),
        }
    }
}

impl Device for CudaStream {
    type Event = CudaEvent;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn quirks(&self) -> Quirks {
        let per_thread = self.raw == Raw::PER_THREAD_STREAM;
        let launch_slots = Some(*settings::CUDA_LAUNCH_SLOTS);
        let shortest_launch = Some(Duration::from_micros(1));
        Quirks { per_thread, launch_slots, shortest_launch, ..Quirks::default() }
    }

    fn create_event(&self) -> Result<CudaEvent, Error> {
        const TIMED: c_uint = 0;
        let parked = with_lock(&self.context.parked_events, Vec::pop);
        let mut raw = parked.unwrap_or(Raw::NULL);
        if parked.is_none() {
            // SAFETY: it takes no handle.
            self.call_relaxed(|driver| unsafe { driver.cuEventCreate(&mut raw, TIMED) })?;
        }
        Ok(CudaEvent { context: Arc::clone(&self.context), raw })
    }

    fn record(&self, event: &CudaEvent) -> Result<(), Error> {
        // SAFETY: see `call`.
        self.call(|driver| unsafe { driver.cuEventRecord(event.raw, self.raw) })
    }

    fn record_now(&self, event: &CudaEvent) -> Result<(), Error> {
        let stream = self.context.clock_stream.map_err(|reason| {
            stderr::warn_once(format!("GPU times have no lag and no verdict: {reason}."));
            Error::new(ErrorKind::Unsupported, reason)
        })?;
        // SAFETY: see `call`. The clock stream is never destroyed.
        self.call(|driver| unsafe { driver.cuEventRecord(event.raw, stream) })
    }

    fn record_in_graph(&self, event: &CudaEvent) -> Result<(), Error> {
        const EXTERNAL: c_uint = 1;
        // It only seems to capture while another stream does, and a record would destroy that
        // graph.
        if self.raw == Raw::LEGACY_STREAM {
            return Err(Error::new(ErrorKind::Capturing, "the legacy stream cannot be captured"));
        }
        // SAFETY: see `call`.
        self.call(|driver| unsafe { driver.cuEventRecordWithFlags(event.raw, self.raw, EXTERNAL) })
    }

    fn is_capturing(&self) -> Result<bool, Error> {
        self.call_on_stream(|driver| self.ask_if_capturing(driver))
    }

    fn record_unless_capturing(&self, event: &CudaEvent) -> Result<bool, Error> {
        self.call_on_stream(|driver| {
            if self.ask_if_capturing(driver)? {
                return Ok(false);
            }
            // SAFETY: see `call`.
            unsafe { driver.cuEventRecord(event.raw, self.raw) }.inspect_err(|failure| {
                if self.raw == Raw::LEGACY_STREAM && failure.is_about_a_capture() {
                    self.context.captures.broke_capture(&self.name);
                }
            })?;
            // No other thread can have begun a capture of a default stream in between.
            Ok(self.raw.is_default_stream() || !self.ask_if_capturing(driver)?)
        })
    }

    fn batch(&self, calls: &mut dyn FnMut()) {
        // After a failure `Queue` makes the calls one by one, and each reports it.
        let _ = self.call_relaxed(|_| {
            calls();
            Ok(())
        });
    }

    fn is_finished(&self, event: &CudaEvent) -> Result<bool, Error> {
        // SAFETY: see `call`.
        self.call_relaxed(|driver| match unsafe { driver.cuEventQuery(event.raw) } {
            Err(failure) if failure.code == status::NOT_READY => Ok(false),
            answer => answer.map(|()| true),
        })
    }

    fn wait(&self, event: &CudaEvent) -> Result<(), Error> {
        // SAFETY: see `call`.
        self.call_relaxed(|driver| unsafe { driver.cuEventSynchronize(event.raw) })
    }

    fn elapsed(&self, start: &CudaEvent, end: &CudaEvent) -> Result<Duration, Error> {
        let mut millis = f32::NAN;
        // SAFETY: see `call`.
        self.call_relaxed(|driver| unsafe {
            driver.cuEventElapsedTime(&mut millis, start.raw, end.raw)
        })?;
        let message = || format!("the driver gave an elapsed time of {millis} ms");
        let elapsed = Duration::try_from_secs_f64(f64::from(millis) / 1e3);
        elapsed.map_err(|_| Error::new(ErrorKind::Device, message()))
    }

    fn hold(&self, gate: Gate) -> Result<(), Error> {
        unsafe extern "system" fn run(gate: *mut c_void) {
            // SAFETY: this is the box from below, and the driver calls this at most once.
            unsafe { Box::from_raw(gate.cast::<Gate>())() }
        }
        // It leaks if the driver never runs it, which only happens after an error.
        let gate = Box::into_raw(Box::new(gate));
        // SAFETY: see `call`.
        self.call(|driver| unsafe { driver.cuLaunchHostFunc(self.raw, run, gate.cast()) })
    }
}

impl Drop for CudaEvent {
    fn drop(&mut self) {
        if !process::has_inherited_drivers() {
            with_lock(&self.context.parked_events, |parked| parked.push(self.raw));
        }
    }
}
