//! CUDA streams as a [`Device`](super::device::Device).
#![allow(unsafe_code)]

pub mod ambient;
mod context;
mod driver;
mod owner;
mod status;
mod stream;

use std::any::Any;
use std::ffi::c_void;
use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::Handle;
use crate::error::{Error, ErrorKind};
use context::Context;
pub use driver::is_loaded;
use driver::{Driver, Raw};
use owner::Owner;

/// # Safety
///
/// `stream` is 0, 1, 2 or a live stream, and it and its context outlive the result's clones.
pub unsafe fn from_raw(stream: *mut c_void) -> Result<Handle, Error> {
    let driver = Driver::get()?;
    let mut context = Raw::NULL;
    // SAFETY: the caller vouches for the stream.
    unsafe { driver.cuStreamGetCtx(Raw::new(stream), &mut context) }?;
    // SAFETY: the caller vouches for both.
    let queue = unsafe { Context::of(driver, context)?.queue(Raw::new(stream)) };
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
    let (driver, context) = (Driver::get()?, Raw::new(context));
    // SAFETY: the handle holds `owner`.
    let queue = unsafe { Context::of(driver, context)?.queue(Raw::new(stream)) };
    Ok(Handle::new(queue, Some(Arc::new(Owner::new(driver, owner, Some(context))))))
}

/// The legacy stream of the primary context of device `index`.
pub fn open(index: usize) -> Result<Handle, Error> {
    let count = device_count()?;
    if index >= count {
        let message = format!("there is no cuda:{index}: the last device is cuda:{}", count - 1);
        return Err(Error::new(ErrorKind::NoAccelerator, message));
    }
    Ok(primary(Driver::get()?, index as i32, Raw::LEGACY_STREAM)?.1)
}

/// Lets go of the streams and contexts that no handle of the program's refers to.
pub fn let_go() {
    ambient::release();
    owner::drop_orphans();
}

/// Initialises the driver. The count is never 0.
pub fn device_count() -> Result<usize, Error> {
    let (driver, mut count) = (Driver::get()?, 0);
    // SAFETY: they take no handle.
    unsafe { driver.cuInit(0).and_then(|()| driver.cuDeviceGetCount(&mut count)) }?;
    let none = || Error::new(ErrorKind::NoAccelerator, "there is no CUDA device");
    usize::try_from(count).ok().filter(|&count| count > 0).ok_or_else(none)
}

/// A default stream of the primary context of device `ordinal`, which the handle retains.
fn primary(
    driver: &'static Driver,
    ordinal: i32,
    stream: Raw,
) -> Result<(Arc<Context>, Handle), Error> {
    let retained = owner::Retained::new(driver, ordinal)?;
    // SAFETY: the context has just been retained.
    let context = unsafe { Context::of(driver, retained.context) }?;
    // SAFETY: the context is primary, the handle holds it, and default streams live as long as it.
    let queue = unsafe {
        context.expect_reset();
        context.queue(stream)
    };
    Ok((context, Handle::new(queue, Some(Arc::new(Owner::new(driver, retained, None))))))
}
