//! When CUPTI may be called. A call after a refused subscription, a fork or a fatal error is
//! reported as a violation, and so is unloading or finalising the library.

use crate::call::call;
use crate::driver::violation;
use crate::status::{NOT_INITIALIZED, Outcome, Status};
use crate::{callbacks, delivery};
use std::ffi::{c_int, c_void};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::time::Duration;

const USABLE: u8 = 0;
const REFUSED: u8 = 1;
const FORKED: u8 = 2;
/// A fatal error is being announced, so a call may have been on its way before.
const FAILING: u8 = 3;
/// Nobody listened to the announcement. Only a failed call can tell the client.
const FAILED_UNHEARD: u8 = 4;
const FAILED: u8 = 5;

/// How long other threads get, in real time, to learn of a fatal error.
const GRACE: Duration = Duration::from_millis(200);

static PHASE: AtomicU8 = AtomicU8::new(USABLE);
static WATCHED: Once = Once::new();
static EXITING: AtomicBool = AtomicBool::new(false);

pub fn is_usable() -> bool {
    PHASE.load(SeqCst) == USABLE
}

pub fn admit(function: &str) -> Outcome {
    match PHASE.load(SeqCst) {
        USABLE => return Ok(()),
        REFUSED => violation(function, "called after a refused subscription"),
        FORKED => violation(function, "called in a forked child"),
        FAILING => {}
        FAILED_UNHEARD => PHASE.store(FAILED, SeqCst),
        _ => violation(function, "called after a fatal error"),
    }
    Err(NOT_INITIALIZED)
}

pub fn note_refusal() {
    PHASE.store(REFUSED, SeqCst);
}

/// The other subscriber may have gone, so a client may try again.
pub fn forget_refusal() {
    let _ = PHASE.compare_exchange(REFUSED, USABLE, SeqCst, SeqCst);
}

/// The buffers that are out never come back.
pub fn raise_fatal_error() {
    delivery::between_deliveries(|| PHASE.store(FAILING, SeqCst));
    if callbacks::announce_fatal_error() {
        std::thread::sleep(GRACE);
        PHASE.store(FAILED, SeqCst);
    } else {
        PHASE.store(FAILED_UNHEARD, SeqCst);
    }
}

unsafe extern "C" {
    /// Unlike those of `atexit`, its handlers do not also run when their library is unloaded.
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

pub fn watch() {
    extern "C" fn forked() {
        PHASE.store(FORKED, SeqCst);
    }
    extern "C" fn exiting(_: c_int, _: *mut c_void) {
        EXITING.store(true, SeqCst);
    }
    // SAFETY: both handlers only store a flag, and no process outlives this library's unloading.
    WATCHED.call_once(|| unsafe {
        libc::pthread_atfork(None, None, Some(forked));
        on_exit(exiting, std::ptr::null_mut());
    });
}

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_UNLOAD: extern "C" fn() = {
    extern "C" fn unloaded() {
        if WATCHED.is_completed() && !EXITING.load(SeqCst) {
            violation("dlclose", "CUPTI was unloaded");
            // The driver and the worker still point into this library.
            std::process::abort();
        }
    }
    unloaded
};

#[unsafe(no_mangle)]
extern "C" fn cuptiFinalize() -> Status {
    call("cuptiFinalize", || {
        violation("cuptiFinalize", "it races with every other thread that uses CUDA");
        Ok(())
    })
}
