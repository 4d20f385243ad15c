//! Devices by name.

use std::collections::BTreeMap;
use std::prelude::rust_2024::*;
use std::sync::{Arc, LazyLock, Mutex};

use super::host_clocked::HostClocked;
use crate::api::stream::Stream;
use crate::backend::device::Device;
use crate::backend::queue::Queue;
use crate::backend::{Handle, cuda};
use crate::error::{Error, ErrorKind};
use crate::sys::lock;

type Opener = Arc<dyn Fn(usize) -> Result<Stream, Error> + Send + Sync>;

static OPENERS: LazyLock<Mutex<BTreeMap<String, Opener>>> = LazyLock::new(|| {
    let cpu: Opener = Arc::new(|index| match index {
        0 => Stream::from_device(HostClocked::immediate("cpu")),
        _ => Err(Error::new(
            ErrorKind::NoAccelerator,
            format!("there is no cpu:{index}, only cpu:0"),
        )),
    });
    let cuda: Opener = Arc::new(|index| cuda::open(index).map(Stream));
    Mutex::new([("cpu".into(), cpu), ("cuda".into(), cuda)].into())
});

/// Lets [`Stream::open`] find a device as `name` or `name:3`. `open` gets the number, or 0.
///
/// # Errors
///
/// If the name is taken, is empty or holds a colon.
pub fn register(
    name: &str,
    open: impl Fn(usize) -> Result<Stream, Error> + Send + Sync + 'static,
) -> Result<(), Error> {
    let mut openers = lock(&OPENERS);
    let problem = match name {
        _ if name.is_empty() || name.contains(':') => "a name is not empty and holds no colon",
        _ if openers.contains_key(name) => "that name is taken",
        _ => {
            openers.insert(name.into(), Arc::new(open));
            return Ok(());
        }
    };
    Err(Error::new(
        ErrorKind::InvalidInput,
        format!("cannot register the device {name:?}: {problem}"),
    ))
}

impl Stream {
    /// Opens `cpu`, `cuda`, `cuda:1`, or a device that has been [`register`]ed.
    ///
    /// `cuda` is the legacy stream of the device's primary context. It does not see work on
    /// non-blocking streams: hand those over with [`from_cuda_raw`](Self::from_cuda_raw).
    ///
    /// # Errors
    ///
    /// If the name is unknown, or the device is absent or fails.
    pub fn open(device: &str) -> Result<Self, Error> {
        let (name, index) = device.split_once(':').unwrap_or((device, "0"));
        let refuse =
            |why| Error::new(ErrorKind::InvalidInput, format!("cannot open {device:?}: {why}"));
        let open = lock(&OPENERS).get(name).cloned();
        let known = || Vec::from_iter(lock(&OPENERS).keys().cloned()).join(", ");
        let open = open.ok_or_else(|| refuse(format!("the known devices are {}", known())))?;
        open(
            index
                .parse()
                .map_err(|_| refuse(format!("a number follows the colon, as in {name}:0")))?,
        )
    }

    /// A stream on a device of your own.
    ///
    /// # Errors
    ///
    /// If the device cannot make an event.
    pub fn from_device(device: impl Device) -> Result<Self, Error> {
        let queue = Queue::new(device);
        let event = queue.take(&mut Vec::new())?;
        queue.give_back(event);
        Ok(Self(Handle::new(queue, None)))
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
