//! What devspan asks of the operating system and the standard library.

pub mod environment;
pub mod hash;
pub mod process;
pub mod stderr;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex` even if a holder panicked: a profiler must not spread a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
