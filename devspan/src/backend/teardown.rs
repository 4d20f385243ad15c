//! Notices a program's own thread-local destructors and exit handlers.
//!
//! They run newest first, so one of the program's can reach devspan before any of devspan's has
//! said that the thread is ending. Only the call stack shows that.
#![allow(unsafe_code)]

use std::cell::Cell;

use crate::sys::hash::SPREAD;
use crate::sys::process;

const DEPTHS: usize = 64;
/// A walk takes microseconds, so a thread that calls from ever new depths stops making them.
const MOST_WALKS: u32 = 256;

/// Makes [`process::may_call_drivers`] false if the caller is in a destructor or exit handler.
pub fn look() {
    if process::may_call_drivers() && stack::is_in_teardown() {
        process::note_thread_ending();
    }
}

/// Like [`look`], for frequent calls: it looks once at each depth of the stack.
#[inline]
pub fn glance() {
    thread_local! {
        static SEEN: [Cell<usize>; DEPTHS] = const { [const { Cell::new(0) }; DEPTHS] };
        static WALKS: Cell<u32> = const { Cell::new(0) };
    }
    let here = 0u8;
    let depth = (&raw const here).addr();
    let slot = ((depth as u64).wrapping_mul(SPREAD) >> (u64::BITS - DEPTHS.ilog2())) as usize;
    if SEEN.with(|seen| seen[slot].replace(depth)) != depth && WALKS.get() < MOST_WALKS {
        WALKS.set(WALKS.get() + 1);
        look();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu", not(target_arch = "arm")))]
mod stack {
    use std::ffi::{c_int, c_void};
    use std::sync::LazyLock;

    #[repr(C)]
    struct Search {
        /// The addresses of the C library's functions that run destructors and handlers.
        runners: [usize; 2],
        is_found: bool,
    }

    type Visit = extern "C" fn(frame: *mut c_void, search: &mut Search) -> c_int;

    // The unwinder that the standard library links.
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, search: *mut c_void) -> c_int;
        fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
    }

    pub fn is_in_teardown() -> bool {
        static RUNNERS: LazyLock<[usize; 2]> = LazyLock::new(|| {
            // SAFETY: the names are C strings.
            let find = |name| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name) }.addr();
            [c"__call_tls_dtors".as_ptr(), c"exit".as_ptr()].map(find)
        });
        extern "C" fn visit(frame: *mut c_void, search: &mut Search) -> c_int {
            // SAFETY: the frame is valid during this callback.
            let function = unsafe { _Unwind_GetRegionStart(frame) };
            search.is_found |= function != 0 && search.runners.contains(&function);
            0
        }
        let mut search = Search { runners: *RUNNERS, is_found: false };
        // SAFETY: the unwinder only hands the pointer on to `visit`, which takes a `Search`.
        unsafe { _Unwind_Backtrace(visit, (&raw mut search).cast()) };
        search.is_found
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", not(target_arch = "arm"))))]
mod stack {
    pub fn is_in_teardown() -> bool {
        false
    }
}
