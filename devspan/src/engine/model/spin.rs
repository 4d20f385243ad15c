//! What the hand-over takes from the machine. Its model check puts other versions in their place.

pub use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, Ordering};

/// The length of a journal's ring. Folding it delays the span around by about 0.2 µs.
pub const ENTRIES: usize = 64;

/// Waits a little for a writer. A write takes nanoseconds, unless the writer has lost its core.
pub fn back_off(tries: u32) {
    match tries {
        ..200 => std::hint::spin_loop(),
        200..210 => std::thread::yield_now(),
        _ => std::thread::sleep(std::time::Duration::from_micros(50)),
    }
}
