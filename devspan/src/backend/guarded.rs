//! Wraps a device so that calling it is always harmless. It is not called once it is lost or has
//! panicked, nor where drivers are forbidden: after a fork, at exit and in thread-local
//! destructors. The wrapper also hides the device's type, so that one `Queue` serves all devices.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use super::device::Device;
use super::event::DeviceEvent;
use crate::error::{Error, ErrorKind};
use crate::sys::process;

pub struct Guarded<D> {
    pub device: D,
    pub lost: OnceLock<Error>,
}

/// Declares each method once. Its body has the device, and gives the method's answer.
macro_rules! methods {
    ($($method:ident($device:ident $(, $name:ident: $type:ty)*) -> $answer:ty = $body:expr;)*) => {
        /// The methods are those of [`Device`], with times in nanoseconds.
        pub trait AnyDevice: Send + Sync {
            $(fn $method(&self $(, $name: $type)*) -> Result<$answer, Error>;)*
        }

        impl<D: Device> AnyDevice for Guarded<D> {$(
            fn $method(&self $(, $name: $type)*) -> Result<$answer, Error> {
                self.call(|$device| $body)
            }
        )*}
    };
}

methods! {
    create_event(it) -> DeviceEvent = DeviceEvent::new(|| it.create_event());
    try_record(it, event: &DeviceEvent) -> bool = it.record_unless_capturing(event.native()?);
    record_now(it, event: &DeviceEvent) -> () = it.record_now(event.native()?);
    record_in_graph(it, event: &DeviceEvent) -> () = it.record_in_graph(event.native()?);
    is_capturing(it) -> bool = it.is_capturing();
    poll(it) -> () = it.poll();
    is_finished(it, event: &DeviceEvent) -> bool = it.is_finished(event.native()?);
    wait(it, event: &DeviceEvent) -> () = it.wait(event.native()?);
    elapsed(it, start: &DeviceEvent, end: &DeviceEvent) -> u64 =
        Ok(it.elapsed(start.native()?, end.native()?)?.as_nanos() as u64);
    hold(it, gate: Box<dyn FnOnce() + Send>) -> () = it.hold(gate);
    batch(it, calls: &mut dyn FnMut()) -> () = { it.batch(calls); Ok(()) };
}

impl<D: Device> Guarded<D> {
    fn call<T>(&self, ask: impl FnOnce(&D) -> Result<T, Error>) -> Result<T, Error> {
        if self.lost.get().is_some() || !process::may_call_drivers() {
            return Err(self.refusal());
        }
        match catch_unwind(AssertUnwindSafe(|| ask(&self.device))) {
            Ok(Ok(answer)) => Ok(answer),
            failed => Err(self.note_failure(failed.ok().and_then(Result::err))),
        }
    }

    #[cold]
    fn refusal(&self) -> Error {
        let message = "devspan calls no device after fork, its exit handler or its destructor";
        self.lost.get().cloned().unwrap_or_else(|| Error::new(ErrorKind::Unsupported, message))
    }

    /// There is no `error` if the device has panicked, and it is then lost.
    #[cold]
    fn note_failure(&self, error: Option<Error>) -> Error {
        let name = || catch_unwind(AssertUnwindSafe(|| self.device.name())).unwrap_or_default();
        let error =
            error.unwrap_or_else(|| Error::new(ErrorKind::DeviceLost, name() + " panicked"));
        if error.kind() == ErrorKind::DeviceLost {
            self.lost.get_or_init(|| error.clone());
        }
        error
    }
}
