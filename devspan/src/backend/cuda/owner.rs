//! Keeping a stream and its context alive, and letting go of them without side effects.

use std::ffi::c_int;

use super::driver::{Driver, Raw};
use super::status::Failure;
use crate::sys::process;

/// Holds a value whose drop calls the driver.
pub struct Owner<T> {
    driver: &'static Driver,
    value: Option<T>,
}

impl<T> Owner<T> {
    pub fn new(driver: &'static Driver, value: T) -> Self {
        Self { driver, value: Some(value) }
    }
}

impl<T> Drop for Owner<T> {
    fn drop(&mut self) {
        let mut value = self.value.take();
        if !process::may_call_drivers() {
            return std::mem::forget(value);
        }
        // This may be the last reference, let go while reading a summary on any thread. cudarc
        // makes its context current when it drops a stream.
        let driver = self.driver;
        let _ = driver.relaxed(|| {
            let before = driver.current_context()?;
            drop(value.take());
            if driver.current_context()? == before {
                return Ok(());
            }
            // SAFETY: the thread had this context current a moment ago.
            unsafe { driver.cuCtxSetCurrent(before) }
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
