//! Naming the stream that spans are timed on.
#![allow(unsafe_code)]

use core::ffi::c_void;
use core::marker::PhantomData;

use super::ThisThreadOnly;
use crate::backend::current::Scope;
use crate::backend::{Handle, cuda};
use crate::error::Error;

/// A cheap, cloneable handle to one device queue.
///
/// devspan never guesses a stream: events on the wrong one read near 0 and look true. Hand over
/// the one that your work runs on, and make it current.
///
/// ```no_run
/// # fn main() -> Result<(), devspan::Error> {
/// # let cu_stream = std::ptr::null_mut();
/// // SAFETY: the stream and its context outlive `stream` and the flush.
/// let stream = unsafe { devspan::Stream::from_cuda_raw(cu_stream) }?;
/// let _current = stream.make_current();
/// let _flush = devspan::flush_on_drop();
/// # Ok(()) }
/// ```
///
/// With neither the feature `profile` nor `timers`, a stream is inert and constructors succeed.
#[derive(Clone)]
pub struct Stream(pub(crate) Handle);

impl Stream {
    /// The stream behind a cudarc 0.19 handle. It keeps the stream and its context alive.
    ///
    /// # Errors
    ///
    /// If the driver is older than CUDA 12, or reports an error.
    #[cfg(feature = "cudarc-0_19")]
    pub fn from_cudarc(
        stream: &alloc::sync::Arc<cudarc::driver::CudaStream>,
    ) -> Result<Self, Error> {
        let (context, raw) = (stream.context().cu_ctx().cast(), stream.cu_stream().cast());
        // SAFETY: a `CudaStream` keeps itself and its context alive.
        unsafe { cuda::from_owned(context, raw, alloc::sync::Arc::clone(stream)) }.map(Self)
    }

    /// The stream behind a `CUstream` or `cudaStream_t`, from any binding.
    ///
    /// The handles 0 and 1 (legacy) and 2 (per-thread) bind to the context that is current now.
    ///
    /// # Safety
    ///
    /// `stream` is one of those handles or a live stream. The stream and its context stay alive
    /// until all of these hold:
    ///
    /// - Every span, interval, profiled future and graph replay on it has ended.
    /// - After that, each profiler that has any of them has been [flushed](crate::flush), and no
    ///   other thread is still reading one. A flush in a thread-local destructor, an exit handler or
    ///   a method of a device does not count, since devspan may not call the driver there.
    /// - Every clone of the result has been dropped. Guards, timers, an
    ///   [`Interval`](crate::Interval), a [profiled future](crate::Profiled), a
    ///   [`GraphSpans`](crate::GraphSpans) and a [`Context`](crate::Context) hold clones.
    ///
    /// # Errors
    ///
    /// If there is no usable driver, or no current context for a default stream.
    pub unsafe fn from_cuda_raw(stream: *mut c_void) -> Result<Self, Error> {
        // SAFETY: pending spans are the only other holders of a handle, and the flush ends them.
        unsafe { cuda::from_raw(stream) }.map(Self)
    }

    /// Also times this thread's spans on this stream, until the guard is dropped.
    #[inline]
    pub fn make_current(&self) -> StreamGuard {
        StreamGuard { _scope: Scope::of(&self.0), _thread: PhantomData }
    }

    /// The same stream under another name, for [`Summary::by_stream`](crate::Summary::by_stream).
    #[must_use]
    pub fn named(&self, name: &str) -> Self {
        Self(self.0.named(name))
    }

    /// The name given to [`named`](Self::named), or one like `cuda:0/legacy`.
    pub fn name(&self) -> &str {
        self.0.name()
    }
}

#[cfg(has_timers)]
impl Stream {
    /// Opens `cpu`, `cuda`, `cuda:1`, or a device that has been
    /// [registered](crate::device::register).
    ///
    /// `cuda` is the legacy stream of the device's primary context. It does not see work on
    /// non-blocking streams: hand those over with [`from_cuda_raw`](Self::from_cuda_raw).
    ///
    /// # Errors
    ///
    /// If the name is unknown, or the device is absent or fails.
    pub fn open(device: &str) -> Result<Self, Error> {
        crate::backend::registry::open(device).map(Self)
    }

    /// A stream on a device of your own.
    ///
    /// # Errors
    ///
    /// If the device cannot make an event.
    pub fn from_device(device: impl crate::backend::device::Device) -> Result<Self, Error> {
        crate::backend::registry::handle_of(device).map(Self)
    }

    /// Whether timing on this stream makes the host wait, because the device has no timestamps.
    pub fn synchronises(&self) -> bool {
        self.0.queue().quirks.synchronises
    }

    /// The same stream, on which spans are timed even if it [`synchronises`](Self::synchronises).
    #[must_use]
    pub fn with_waiting_spans(&self) -> Self {
        Self(self.0.with_waiting_spans())
    }
}

/// Keeps a [`Stream`] current on this thread.
#[must_use = "the stream is current only while the guard lives: write `let _current = ...`"]
pub struct StreamGuard {
    _scope: Scope,
    _thread: ThisThreadOnly,
}

same_in_both_modes!(Stream, StreamGuard);
