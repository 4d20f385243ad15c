//! `DEVSPAN_STREAM`. It names one of CUDA's two default streams as the *ambient* stream. A span is
//! timed on that if the program has made no stream current and the thread has a primary context.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};

use super::{Driver, Entered, Raw, Retained, primary};
use crate::backend::Handle;
use crate::default_stream::DefaultStream;
use crate::sys::{process, settings, stderr};

/// 0 for none, 1 more than a `DefaultStream`, or `UNREAD`.
static KIND: AtomicU8 = AtomicU8::new(UNREAD);
const UNREAD: u8 = u8::MAX;

/// The contexts met so far. Spans only read it, so they do not wait for each other.
static KNOWN: RwLock<Vec<Known>> = RwLock::new(Vec::new());

struct Known {
    id: u64,
    address: Raw,
    /// Absent if the context is not a primary one.
    stream: Option<Handle>,
}

pub fn set(kind: Option<DefaultStream>) {
    KIND.store(code_of(kind), Relaxed);
    release();
}

#[inline]
pub fn is_set() -> bool {
    match KIND.load(Relaxed) {
        0 => false,
        UNREAD => read_the_variable(),
        _ => true,
    }
}

#[cold]
fn read_the_variable() -> bool {
    let _ = KIND.compare_exchange(UNREAD, code_of(settings::default_stream()), Relaxed, Relaxed);
    is_set()
}

/// The default stream of the thread's current context, and the proof that this is current.
pub fn stream() -> Option<(Handle, Entered)> {
    if !is_set() {
        return None;
    }
    let driver = match Driver::get() {
        Ok(driver) => driver,
        Err(_) if !process::may_call_drivers() => return None,
        Err(error) => {
            KIND.store(code_of(None), Relaxed);
            stderr::warn_once(format!("DEVSPAN_STREAM has no effect: {error}."));
            return None;
        }
    };
    let id = driver.current_context_id()?;
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let stream = known.iter().find(|known| known.id == id).map(|known| known.stream.clone());
    drop(known);
    Some((stream.unwrap_or_else(|| add(driver, id))?, Entered::new(id, false)))
}

/// Lets go of the contexts, so that the program's own last release frees them.
pub fn release() {
    if process::has_own_drivers() {
        drop(change_known(std::mem::take));
    }
}

/// Opens the stream of the current context, if that is a primary one. Opening and dropping may wait
/// for the device, so neither is done under the lock.
#[cold]
fn add(driver: &'static Driver, id: u64) -> Option<Handle> {
    let (address, mut ordinal) = (driver.current_context().ok()?, 0);
    // SAFETY: it takes no handle.
    unsafe { driver.cuCtxGetDevice(&mut ordinal) }.ok()?;
    let is_primary = driver.has_primary_context(ordinal)
        && Retained::new(driver, ordinal).is_ok_and(|it| it.context == address);
    let is_legacy = KIND.load(Relaxed) == code_of(Some(DefaultStream::Legacy));
    let raw = if is_legacy { Raw::LEGACY_STREAM } else { Raw::PER_THREAD_STREAM };
    let stream = is_primary.then(|| primary(driver, ordinal, raw)).transpose().ok()?;
    // A context that was reset is at its old address, with a new ID.
    let _replaced: Vec<_> = change_known(|known| {
        let replaced = known.extract_if(.., |known| known.address == address).collect();
        known.push(Known { id, address, stream: stream.clone() });
        replaced
    });
    stream
}

fn change_known<T>(change: impl FnOnce(&mut Vec<Known>) -> T) -> T {
    change(&mut KNOWN.write().unwrap_or_else(PoisonError::into_inner))
}

fn code_of(kind: Option<DefaultStream>) -> u8 {
    kind.map_or(0, |kind| kind as u8 + 1)
}
