//! `DEVSPAN_STREAM`: a default stream that is current wherever a primary context is.

use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Once, PoisonError, RwLock};

use super::context::Context;
use super::driver::{Driver, Raw};
use super::owner::Retained;
use crate::backend::Handle;
use crate::default_stream::DefaultStream;
use crate::sys::{environment, process, stderr};

/// 0 for none, or 1 more than a `DefaultStream`.
static KIND: AtomicU8 = AtomicU8::new(0);

/// The primary contexts met so far. Spans only read it, so they do not wait for each other.
static KNOWN: RwLock<Vec<Known>> = RwLock::new(Vec::new());

struct Known {
    address: Raw,
    context: Arc<Context>,
    stream: Handle,
}

pub fn set(kind: Option<DefaultStream>) {
    read_environment();
    store(kind);
    if !process::is_forked() {
        release();
    }
}

pub fn is_set() -> bool {
    read_environment();
    KIND.load(Relaxed) != 0
}

/// The default stream of the thread's current context.
pub fn stream() -> Option<Handle> {
    if !is_set() {
        return None;
    }
    let driver = Driver::get().inspect_err(|error| {
        if process::may_call_drivers() {
            store(None);
            stderr::warn_once(format!("DEVSPAN_STREAM has no effect: {error}."));
        }
    });
    let driver = driver.ok()?;
    let address = driver.current_context().ok().filter(|&address| address != Raw::NULL)?;

    // A context that was reset is at its old address, and needs a new stream.
    let is_it = |known: &&Known| known.address == address && !known.context.was_reset();
    if let Some(known) = KNOWN.read().unwrap_or_else(PoisonError::into_inner).iter().find(is_it) {
        return Some(known.stream.clone());
    }
    // Opening and dropping may wait for the device, so neither is done under the lock.
    let (context, stream) = open(driver, address)?;
    let _replaced: Vec<_> = change_known(|known| {
        let replaced = known.extract_if(.., |known| known.address == address).collect();
        known.push(Known { address, context, stream: stream.clone() });
        replaced
    });
    Some(stream)
}

/// Lets go of the contexts, so that the program's own last release frees them.
pub fn release() {
    drop(change_known(std::mem::take));
}

fn change_known<T>(change: impl FnOnce(&mut Vec<Known>) -> T) -> T {
    change(&mut KNOWN.write().unwrap_or_else(PoisonError::into_inner))
}

/// Compares addresses only: `context` may be current and yet destroyed.
fn open(driver: &'static Driver, context: Raw) -> Option<(Arc<Context>, Handle)> {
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
