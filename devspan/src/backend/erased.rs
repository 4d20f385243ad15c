//! [`Device`] without its event type, so that one `Queue` serves all devices.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::device::Device;
use crate::error::{Error, ErrorKind};

/// A device's own event, and its type. Asking the event for that would take a call each time.
pub struct Native(Box<dyn Any + Send + Sync>, TypeId);

pub type Answer<T> = Result<T, Error>;

/// The methods are those of [`Device`], with times in nanoseconds.
pub trait AnyDevice: Send + Sync {
    fn create_event(&self) -> Answer<Native>;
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
            guarded(self, || Device::$method(self, $(typed($event)?),*))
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

    fn create_event(&self) -> Answer<Native> {
        guarded(self, || {
            Ok(Native(Box::new(Device::create_event(self)?), TypeId::of::<D::Event>()))
        })
    }

    fn elapsed(&self, start: &Native, end: &Native) -> Answer<u64> {
        guarded(self, || Ok(Device::elapsed(self, typed(start)?, typed(end)?)?.as_nanos() as u64))
    }

    fn hold(&self, gate: Box<dyn FnOnce() + Send>) -> Answer<()> {
        guarded(self, || Device::hold(self, gate))
    }

    fn batch(&self, calls: &mut dyn FnMut()) -> Answer<()> {
        guarded(self, || {
            Device::batch(self, calls);
            Ok(())
        })
    }
}

/// A device that panics is lost.
#[inline(always)]
fn guarded<T>(device: &impl Device, call: impl FnOnce() -> Answer<T>) -> Answer<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| {
        let name = catch_unwind(AssertUnwindSafe(|| device.name())).unwrap_or_default();
        Err(Error::new(ErrorKind::DeviceLost, name + " panicked"))
    })
}

#[inline(always)]
fn typed<E: Any>(Native(event, kind): &Native) -> Answer<&E> {
    if *kind != TypeId::of::<E>() {
        return Err(Error::new(ErrorKind::Device, "an event of another device"));
    }
    // SAFETY: `kind` is the type of what is in the box.
    Ok(unsafe { &*std::ptr::from_ref(&**event).cast() })
}
