//! An *event* is a device's place for one timestamp. Each device has its own type for it.
//! `DeviceEvent` hides that type, and bounds how many events are alive.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicUsize, fence};

use crate::error::{Error, ErrorKind};

/// The most events alive at once, over all devices.
const MOST_EVENTS: usize = 250_000;

static LIVE_EVENTS: AtomicUsize = AtomicUsize::new(0);

/// It goes back to its pool only when nothing else refers to it.
#[derive(Clone)]
pub struct DeviceEvent(Arc<(Box<dyn Any + Send + Sync>, TypeId, Counted)>);

struct Counted;

/// Whether half of all events are alive.
pub fn events_are_short() -> bool {
    LIVE_EVENTS.load(Relaxed) > MOST_EVENTS / 2
}

impl DeviceEvent {
    pub fn new<E: Any + Send + Sync>(create: impl Fn() -> Result<E, Error>) -> Result<Self, Error> {
        let (others, counted) = (LIVE_EVENTS.fetch_add(1, Relaxed), Counted);
        if others >= MOST_EVENTS {
            let message = "250,000 device events are in use: read or drop some timers first";
            return Err(Error::new(ErrorKind::TooManyEvents, message));
        }
        Ok(Self(Arc::new((Box::new(create()?), TypeId::of::<E>(), counted))))
    }

    /// Whether nothing else refers to it, so that it may be recorded again.
    pub fn is_unique(&self) -> bool {
        let is_unique = Arc::strong_count(&self.0) == 1;
        // What its last other holder did comes before the next record. It has no weak references.
        fence(Acquire);
        is_unique
    }

    /// The device's own event. Asking that for its type would take a call each time.
    #[inline(always)]
    pub fn native<E: Any>(&self) -> Result<&E, Error> {
        let (event, kind, _) = &*self.0;
        if *kind != TypeId::of::<E>() {
            return Err(Error::new(ErrorKind::Device, "an event of another device"));
        }
        // SAFETY: `kind` is the type of what is in the box.
        Ok(unsafe { &*std::ptr::from_ref(&**event).cast() })
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        LIVE_EVENTS.fetch_sub(1, Relaxed);
    }
}
