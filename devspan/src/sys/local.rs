//! The words that every span reads of its thread. They share a thread-local, since each costs a look-up.

use std::cell::Cell;

/// Any value of the flag but `INSIDE` means outside. The way in for sampled spans keeps its own state in
/// the other values, so that one comparison serves for both.
pub const OUTSIDE: u64 = 0;
pub const INSIDE: u64 = 1;

pub struct Local {
    /// See `inside`.
    pub flag: Cell<u64>,
    pub latest_token: Cell<u64>,
    /// The engine's current lane, or null.
    pub lane: Cell<*mut ()>,
    pub has_chosen_a_stream: Cell<bool>,
    pub is_ending: Cell<bool>,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            flag: Cell::new(0),
            latest_token: Cell::new(3),
            lane: Cell::new(std::ptr::null_mut()),
            has_chosen_a_stream: Cell::new(false),
            is_ending: Cell::new(false),
        }
    };
}

#[inline(always)]
pub fn local<R>(act: impl FnOnce(&Local) -> R) -> R {
    LOCAL.with(act)
}
