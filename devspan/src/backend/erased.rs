//! [`Device`] without its event type, so that one `Queue` serves all devices.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::device::Device;
use crate::error::{Error, ErrorKind};

/// A device's own event.
pub type Native = dyn Any + Send + Sync;

/// It fits into registers. A failure without an error is a panic.
pub type Answer<T> = Result<T, Option<Box<Error>>>;

/// The methods are those of [`Device`], with times in nanoseconds.
pub trait AnyDevice: Send + Sync {
    fn create_event(&self) -> Answer<Box<Native>>;
    fn record_unless_capturing(&self, event: &Native) -> Answer<bool>;
    fn record_now(&self, event: &Native) -> Answer<()>;
    fn record_in_graph(&self, event: &Native) -> Answer<()>;
    fn is_capturing(&self) -> Answer<bool>;
    fn poll(&self) -> Answer<()>;
    fn is_finished(&self, event: &Native) -> Answer<bool>;
    fn wait(&self, event: &Native) -> Answer<()>;
    fn elapsed(&self, start: &Native, end: &Native) -> Answer<u64>;
    fn hold(&self, gate: Box<dyn FnOnce() + Send>) -> Answer<()>;
    fn batch(&self, calls: &mut dyn FnMut()) -> Answer<()>;
}

/// Passes each method on to `Device`, with its events in the device's own type.
macro_rules! pass_on {
    ($($method:ident($($event:ident),*) -> $output:ty;)*) => {$(
        fn $method(&self, $($event: &Native),*) -> Answer<$output> {
            guarded(|| Device::$method(self, $(typed($event)?),*))
        }
    )*};
}

impl<D: Device> AnyDevice for D {
    pass_on! {
        record_unless_capturing(event) -> bool;
        record_now(event) -> ();
        record_in_graph(event) -> ();
        is_capturing() -> bool;
        poll() -> ();
        is_finished(event) -> bool;
        wait(event) -> ();
    }

    fn create_event(&self) -> Answer<Box<Native>> {
        guarded(|| Ok(Box::new(Device::create_event(self)?) as Box<Native>))
    }

    fn elapsed(&self, start: &Native, end: &Native) -> Answer<u64> {
        guarded(|| Ok(Device::elapsed(self, typed(start)?, typed(end)?)?.as_nanos() as u64))
    }

    fn hold(&self, gate: Box<dyn FnOnce() + Send>) -> Answer<()> {
        guarded(|| Device::hold(self, gate))
    }

    fn batch(&self, calls: &mut dyn FnMut()) -> Answer<()> {
        guarded(|| Ok(Device::batch(self, calls)))
    }
}

#[inline(always)]
fn guarded<T>(call: impl FnOnce() -> Result<T, Error>) -> Answer<T> {
    catch_unwind(AssertUnwindSafe(|| call().map_err(|error| Some(Box::new(error)))))
        .unwrap_or(Err(None))
}

#[inline(always)]
fn typed<E: Any>(event: &Native) -> Result<&E, Error> {
    event.downcast_ref().ok_or_else(|| Error::new(ErrorKind::Device, "an event of another device"))
}
