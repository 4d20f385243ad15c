//! One CUDA stream.

use std::ffi::{c_uint, c_void};
use std::prelude::rust_2024::*;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::context::Context;
use super::driver::{Driver, Raw};
use super::status::{self, Failure};
use crate::backend::device::{Device, Quirks};
use crate::backend::locks::lock;
use crate::error::{Error, ErrorKind};
use crate::sys::process;

pub struct CudaStream {
    context: Arc<Context>,
    raw: Raw,
    name: String,
}

/// Never destroyed, so it is alive as long as its context.
pub struct CudaEvent {
    context: Arc<Context>,
    raw: Raw,
}

type Gate = Box<dyn FnOnce() + Send>;

/// The driver scales its launch queues by this variable.
static LAUNCH_SLOTS: LazyLock<u32> =
    LazyLock::new(|| match std::env::var("CUDA_SCALE_LAUNCH_QUEUES").as_deref() {
        Ok("0.25x") => 256,
        Ok("0.5x") => 512,
        Ok("2x") => 2_048,
        Ok("4x") => 4_096,
        _ => 1_024,
    });

impl CudaStream {
    /// # Safety
    ///
    /// The stream and its context are alive whenever a method is called, except for a reset after
    /// [`Context::expect_reset`].
    pub unsafe fn new(context: Arc<Context>, raw: Raw, name: String) -> Self {
        Self { context, raw, name }
    }

    /// Inside `act`, the context, this stream and their events are alive.
    fn call<T>(&self, act: impl FnOnce(&Driver) -> Result<T, Failure>) -> Result<T, Error> {
        // SAFETY: promised to `new`.
        Ok(unsafe { self.context.call(act) }?)
    }

    fn call_relaxed<T>(&self, act: impl FnOnce(&Driver) -> Result<T, Failure>) -> Result<T, Error> {
        self.call(|driver| driver.relaxed(|| act(driver)))
    }
}

impl Device for CudaStream {
    type Event = CudaEvent;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn quirks(&self) -> Quirks {
        let per_thread = self.raw == Raw::PER_THREAD_STREAM;
        Quirks { per_thread, launch_slots: Some(*LAUNCH_SLOTS), ..Quirks::default() }
    }

    fn create_event(&self) -> Result<CudaEvent, Error> {
        const TIMED: c_uint = 0;
        let parked = lock(&self.context.parked_events).pop();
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
        let no_stream = || Error::new(ErrorKind::Unsupported, "no stream to read the clock on");
        let stream = self.context.clock_stream.ok_or_else(no_stream)?;
        // SAFETY: see `call`. The clock stream is never destroyed.
        self.call(|driver| unsafe { driver.cuEventRecord(event.raw, stream) })
    }

    fn record_in_graph(&self, event: &CudaEvent) -> Result<(), Error> {
        const EXTERNAL: c_uint = 1;
        // It only seems to capture while another stream does, and a record would destroy that graph.
        if self.raw == Raw::LEGACY_STREAM {
            return Err(Error::new(ErrorKind::Capturing, "the legacy stream cannot be captured"));
        }
        // SAFETY: see `call`.
        self.call(|driver| unsafe { driver.cuEventRecordWithFlags(event.raw, self.raw, EXTERNAL) })
    }

    fn is_capturing(&self) -> Result<bool, Error> {
        let mut capture = 0;
        // SAFETY: see `call`.
        self.call(|driver| match unsafe { driver.cuStreamIsCapturing(self.raw, &mut capture) } {
            Err(failure) if failure.code == status::CAPTURE_IMPLICIT => Ok(true),
            // An invalidated capture is a capture until it is ended.
            answer => answer.map(|()| capture != 0),
        })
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
        Duration::try_from_secs_f64(f64::from(millis) / 1e3).map_err(|_| {
            Error::new(ErrorKind::Device, format!("the driver gave an elapsed time of {millis} ms"))
        })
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
        if !process::is_forked() {
            lock(&self.context.parked_events).push(self.raw);
        }
    }
}
