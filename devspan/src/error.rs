//! The one error type.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use core::fmt;

/// Why a stream could not be made or timed. The message names the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, Cow<'static, str>)>); // Boxed, so that a device's answer fits in registers.

/// The cause of an [`Error`], for programs to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no driver, no usable one, or no such device.
    NoAccelerator,
    /// The thread has no current stream, or no CUDA context for a default stream to belong to.
    NoCurrentStream,
    /// A timer was stopped that had not been started.
    NotStarted,
    /// The stream is capturing a graph, so nothing runs on it.
    Capturing,
    /// All events that devspan allows itself are in use.
    TooManyEvents,
    /// A per-thread stream was used on a second thread, where it is another stream.
    WrongThread,
    /// An argument is malformed.
    InvalidInput,
    /// The device cannot do this.
    Unsupported,
    /// The device failed this one request.
    Device,
    /// The device will fail every request from now on.
    DeviceLost,
}

impl Error {
    /// An error to return from a device of your own.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new((kind, message.into())))
    }

    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl core::error::Error for Error {}
