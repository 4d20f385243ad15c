//! `DEVSPAN_STREAM`: a default stream that is current wherever a primary context is.

use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Mutex, Once};

use super::driver::{Driver, Raw};
use super::owner::Retained;
use crate::backend::Handle;
use crate::default_stream::DefaultStream;
use crate::sys::{environment, lock, process, stderr};

/// 0 for none, or 1 more than a `DefaultStream`.
static KIND: AtomicU8 = AtomicU8::new(0);

/// The primary contexts met so far, each with its stream.
static KNOWN: Mutex<Vec<(Raw, Handle)>> = Mutex::new(Vec::new());

pub fn set(kind: Option<DefaultStream>) {
    read_environment();
    store(kind);
    release();
}

pub fn is_set() -> bool {
    read_environment();
    KIND.load(Relaxed) != 0
}

/// The default stream of the thread's current context.
pub fn stream() -> Option<Handle> {
    if !is_set() || !process::may_call_drivers() {
        return None;
    }
    let driver = Driver::get().inspect_err(|error| {
        store(None);
        stderr::warn_once(format!("DEVSPAN_STREAM has no effect: {error}."));
    });
    let driver = driver.ok()?;
    let context = driver.current_context().ok().filter(|&context| context != Raw::NULL)?;

    let mut known = lock(&KNOWN);
    // A context that was reset is at its old address, and needs a new stream.
    known.retain(|(_, stream)| !stream.queue().is_lost());
    if let Some((_, stream)) = known.iter().find(|&&(raw, _)| raw == context) {
        return Some(stream.clone());
    }
    let stream = open(driver, context)?;
    known.push((context, stream.clone()));
    Some(stream)
}

/// Lets go of the contexts, so that the program's own last release frees them.
pub fn release() {
    let known = std::mem::take(&mut *lock(&KNOWN));
    drop(known);
}

/// Compares addresses only: `context` may be current and yet destroyed.
fn open(driver: &'static Driver, context: Raw) -> Option<Handle> {
    let mut devices = 0;
    // SAFETY: it takes no handle.
    unsafe { driver.cuDeviceGetCount(&mut devices) }.ok()?;
    let is_it = |&ordinal: &i32| {
        driver.has_primary_context(ordinal)
            && Retained::new(driver, ordinal).is_ok_and(|primary| primary.context == context)
    };
    let is_legacy = KIND.load(Relaxed) == DefaultStream::Legacy as u8 + 1;
    let stream = if is_legacy { Raw::LEGACY_STREAM } else { Raw::PER_THREAD_STREAM };
    super::primary(driver, (0..devices).find(is_it)?, stream).ok()
}

fn read_environment() {
    static READ: Once = Once::new();
    let parse = |value: &str| match value.to_ascii_lowercase().as_str() {
        "legacy" => Some(Some(DefaultStream::Legacy)),
        "per-thread" => Some(Some(DefaultStream::PerThread)),
        value => (environment::switch(value) == Some(false)).then_some(None),
    };
    let accepted = "legacy, per-thread or off";
    READ.call_once(|| store(environment::read("DEVSPAN_STREAM", accepted, parse).flatten()));
}

fn store(kind: Option<DefaultStream>) {
    KIND.store(kind.map_or(0, |kind| kind as u8 + 1), Relaxed);
}
