//! The words that every span reads of its thread. They share a thread-local, since each costs a look-up.

use std::cell::Cell;

/// Any value of the flag but `INSIDE` means outside. `engine::entry::access` keeps its own state in the
/// other values, so that one comparison serves for both.
pub const OUTSIDE: u64 = 0;
pub const INSIDE: u64 = 1;

/// The values of the flag with this bit vouch for the thread's lane, and that it has chosen no stream.
pub const VOUCHING: u64 = 1 << 63;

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

/// The flag, for a thread whose lane or stream may have changed.
#[inline(always)]
pub fn without_vouching(flag: u64) -> u64 {
    if flag & VOUCHING == 0 { flag } else { OUTSIDE }
}

#[inline(always)]
pub fn local<R>(act: impl FnOnce(&Local) -> R) -> R {
    LOCAL.with(act)
}
