//! The ways to get a handle to a CUDA stream.

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Context, Driver, Owner, Raw, Retained, queue_of};
use crate::backend::Handle;
use crate::error::{Error, ErrorKind};

/// # Safety
///
/// `stream` is 0, 1, 2 or a live stream, and it and its context outlive the result's clones.
pub unsafe fn from_raw(stream: *mut c_void) -> Result<Handle, Error> {
    let driver = Driver::get()?;
    // SAFETY: the caller vouches for the stream.
    let context = unsafe { driver.context_of(Raw(stream)) }?;
    // SAFETY: the caller vouches for both.
    let queue = unsafe { queue_of(Context::of(driver, context)?, Raw(stream)) };
    queue.may_go_away.store(true, Relaxed);
    Ok(Handle::new(queue, None))
}

/// # Safety
///
/// `stream` belongs to `context`, and both live as long as `owner`.
pub unsafe fn from_owned(
    context: *mut c_void,
    stream: *mut c_void,
    owner: impl Any + Send + Sync,
) -> Result<Handle, Error> {
    let (driver, context) = (Driver::get()?, Raw(context));
    // SAFETY: the handle holds `owner`.
    let queue = unsafe { queue_of(Context::of(driver, context)?, Raw(stream)) };
    Ok(Handle::new(queue, Some(Arc::new(Owner::new(driver, owner, Some(context))))))
}

/// The legacy stream of the primary context of device `index`.
pub fn open(index: usize) -> Result<Handle, Error> {
    let count = device_count()?;
    if index >= count {
        let message = format!("there is no cuda:{index}: the last device is cuda:{}", count - 1);
        return Err(Error::new(ErrorKind::NoAccelerator, message));
    }
    primary(Driver::get()?, index as i32, Raw::LEGACY_STREAM)
}

/// Initialises the driver. The count is never 0.
pub fn device_count() -> Result<usize, Error> {
    let (driver, mut count) = (Driver::get()?, 0);
    // SAFETY: they take no handle.
    unsafe { driver.cuInit(0).and_then(|()| driver.cuDeviceGetCount(&mut count)) }?;
    let none = || Error::new(ErrorKind::NoAccelerator, "there is no CUDA device");
    usize::try_from(count).ok().filter(|&count| count > 0).ok_or_else(none)
}

/// The most bytes a second that the memory of device `ordinal` can move.
pub fn peak_bandwidth(ordinal: u32) -> Option<u64> {
    const MEMORY_KILOHERTZ: u32 = 36;
    const BUS_BITS: u32 = 37;
    let driver = Driver::get().ok()?;
    let [kilohertz, bits] = [MEMORY_KILOHERTZ, BUS_BITS].map(|attribute| {
        let mut value = 0;
        // SAFETY: it takes no handle.
        unsafe { driver.cuDeviceGetAttribute(&mut value, attribute, ordinal as i32) }.ok()?;
        u64::try_from(value).ok()
    });
    // Data moves on both edges of the clock.
    Some(2_000 * kilohertz? * bits? / 8)
}

/// A default stream of the primary context of device `ordinal`, which the handle retains.
pub fn primary(driver: &'static Driver, ordinal: i32, stream: Raw) -> Result<Handle, Error> {
    let retained = Retained::new(driver, ordinal)?;
    // SAFETY: the context is primary, the handle holds it, and default streams live as long as it.
    let queue = unsafe {
        let context = Context::of(driver, retained.context)?;
        context.expect_reset();
        queue_of(context, stream)
    };
    queue.may_go_away.store(true, Relaxed);
    Ok(Handle::new(queue, Some(Arc::new(Owner::new(driver, retained, None)))))
}
