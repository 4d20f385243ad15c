//! Keeps a stream and its context alive, and lets go of them without changing the thread's context.
//!
//! An *owner* holds the value that keeps them alive, such as cudarc's stream. Dropping that value
//! calls the driver, which is forbidden at exit and in a thread-local destructor. An owner that is
//! dropped there becomes an *orphan*, and its value is dropped at a later chance.

use std::any::Any;
use std::ffi::c_int;
use std::sync::Mutex;

use super::{Driver, Failure, Raw};
use crate::sys::{process, with_lock};

static ORPHANS: Mutex<Vec<Owner>> = Mutex::new(Vec::new());

/// Holds a value whose drop calls the driver.
pub struct Owner {
    driver: &'static Driver,
    value: Option<Box<dyn Any + Send + Sync>>,
    /// The context that the value keeps alive and makes current in its drop, as cudarc's stream
    /// does.
    binds: Option<Raw>,
}

impl Owner {
    pub fn new(driver: &'static Driver, value: impl Any + Send + Sync, binds: Option<Raw>) -> Self {
        // A program with a stream in each of many short-lived threads must not pile them up.
        drop_orphans();
        Self { driver, value: Some(Box::new(value)), binds }
    }
}

pub fn drop_orphans() {
    if process::has_own_drivers() && process::may_call_drivers() {
        drop(with_lock(&ORPHANS, std::mem::take));
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let (driver, mut value, binds) = (self.driver, self.value.take(), self.binds);
        if process::has_inherited_drivers() {
            return std::mem::forget(value);
        }
        if !process::may_call_drivers() {
            return with_lock(&ORPHANS, |orphans| orphans.push(Self { driver, value, binds }));
        }
        // This may be the last reference, let go while reading a summary on any thread.
        let _ = driver.relaxed(|| {
            // The thread's own context may be dead, so it could not be set again afterwards.
            let before = driver.current_context()?;
            let pushed = binds.filter(|&context| context != before);
            if let Some(context) = pushed {
                // SAFETY: the value keeps it alive.
                unsafe { driver.cuCtxPushCurrent_v2(context) }?;
            }
            drop(value.take());
            // Destroying a context that is not primary pops it.
            if pushed == Some(driver.current_context()?) { driver.pop_context() } else { Ok(()) }
        });
    }
}

/// A reference to a device's primary context.
pub struct Retained {
    driver: &'static Driver,
    ordinal: c_int,
    pub context: Raw,
}

impl Retained {
    pub fn new(driver: &'static Driver, ordinal: c_int) -> Result<Self, Failure> {
        let mut context = Raw::NULL;
        // SAFETY: it takes no handle.
        driver.relaxed(|| unsafe { driver.cuDevicePrimaryCtxRetain(&mut context, ordinal) })?;
        Ok(Self { driver, ordinal, context })
    }
}

impl Drop for Retained {
    fn drop(&mut self) {
        // SAFETY: it pairs with the call in `new`.
        let _ = unsafe { self.driver.cuDevicePrimaryCtxRelease_v2(self.ordinal) };
    }
}
