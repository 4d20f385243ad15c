//! What the hand-over takes from the machine. Its model check puts other versions in their place.

pub use std::sync::atomic::{AtomicPtr, Ordering};

/// Waits a little for a writer. A write takes nanoseconds, unless the writer has lost its core.
pub fn back_off(tries: u32) {
    match tries {
        ..200 => std::hint::spin_loop(),
        200..210 => std::thread::yield_now(),
        _ => std::thread::sleep(std::time::Duration::from_micros(50)),
    }
}
