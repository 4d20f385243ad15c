//! Notices calls from a forked child, an exit handler or a thread-local destructor.
//!
//! Handlers and destructors run in reverse order of registration, so one of our own could come
//! too late to see a caller's. The caller's stack is searched for the C library's routines instead.

use crate::abi::scramble;
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub enum Phase {
    Running,
    ThreadDestructor,
    Exiting,
    Forked,
}

static FORKED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);

/// To be called once, when the driver is initialised.
pub fn watch() {
    extern "C" fn forked() {
        FORKED.store(true, SeqCst);
    }
    extern "C" fn exiting() {
        EXITING.store(true, SeqCst);
    }
    // SAFETY: both handlers only store a flag, and this library is never unloaded.
    unsafe {
        libc::pthread_atfork(None, None, Some(forked));
        libc::atexit(exiting);
    }
}

pub fn is_forked() -> bool {
    FORKED.load(SeqCst)
}

const SLOTS: usize = 1024;
const PROBES: usize = 8;

thread_local! {
    static CLEARED_SITES: [Cell<usize>; SLOTS] = const { [const { Cell::new(0) }; SLOTS] };
}

/// The phase in which the entry point `name` is being called.
pub fn phase(name: &'static str) -> Phase {
    if is_forked() {
        return Phase::Forked;
    }
    if EXITING.load(SeqCst) {
        return Phase::Exiting;
    }
    // A stack walk takes microseconds, so it is done once per entry point and stack depth.
    let site = scramble(&raw const name as u64) as usize ^ name.as_ptr() as usize;
    CLEARED_SITES.with(|sites| {
        let mut slot = site % SLOTS;
        for _ in 0..PROBES {
            match sites[slot].get() {
                0 => break,
                cleared if cleared == site => return Phase::Running,
                _ => slot = (slot + 1) % SLOTS,
            }
        }
        let phase = walk_stack();
        if phase == Phase::Running {
            sites[slot].set(site);
        }
        phase
    })
}

static ROUTINES: LazyLock<[(usize, Phase); 3]> = LazyLock::new(|| {
    // SAFETY: the name is a C string. A missing routine gives null, which matches no frame.
    let find = |name: &CStr| unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) } as usize;
    [
        (find(c"exit"), Phase::Exiting),
        (find(c"__call_tls_dtors"), Phase::ThreadDestructor),
        (find(c"__nptl_deallocate_tsd"), Phase::ThreadDestructor),
    ]
});

type Visitor = extern "C" fn(frame: *mut c_void, found: &mut Phase) -> c_int;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: Visitor, found: *mut c_void) -> c_int;
    fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
}

fn walk_stack() -> Phase {
    // Frames come innermost first, so `exit` wins over the destructors that it runs.
    extern "C" fn visit(frame: *mut c_void, found: &mut Phase) -> c_int {
        // SAFETY: the unwinder passes a frame that is valid during this callback.
        let function = unsafe { _Unwind_GetRegionStart(frame) };
        for &(routine, phase) in ROUTINES.iter() {
            if routine != 0 && routine == function {
                *found = phase;
            }
        }
        0
    }
    let mut found = Phase::Running;
    // SAFETY: the unwinder only hands the pointer on to `visit`, which expects a `Phase`.
    unsafe { _Unwind_Backtrace(visit, (&raw mut found).cast()) };
    found
}
