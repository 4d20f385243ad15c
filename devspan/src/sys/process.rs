//! The moments of a process's life at which a driver must be left alone: after devspan's exit handler
//! has run, on a thread where one of its thread-local destructors has, and in a forked child whose parent
//! has used one.
//!
//! Each fork begins a new *generation*, which makes its own profilers and files. A child is *silent*, and
//! records nothing, if the fork came while devspan was setting up.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use super::{INSIDE, OUTSIDE, OnDrop, local};

type Handler = extern "C" fn();

const INHERITED_DRIVERS: u8 = 1;
const EXITING: u8 = 2;
const SILENT: u8 = 4;
static STATE: AtomicU8 = AtomicU8::new(0);
static GENERATION: AtomicU32 = AtomicU32::new(1);
static USES_DRIVERS: AtomicBool = AtomicBool::new(false);
/// How many threads are in `setting_up`, and how many in `unless_exiting`.
static SETTING_UP: AtomicU32 = AtomicU32::new(0);
static HOLDING_EXIT: AtomicU32 = AtomicU32::new(0);

/// How many threads are forking, and the number of the thread that is in `between_forks`, or 0.
static FORKING: AtomicU32 = AtomicU32::new(0);
static HOLDING_FORKS: AtomicU64 = AtomicU64::new(0);

/// False where a driver may be half torn down.
#[inline]
pub fn may_call_drivers() -> bool {
    STATE.load(Relaxed) == 0 && !thread_is_ending()
}

pub fn may_call_listeners() -> bool {
    !is_exiting() && !thread_is_ending()
}

/// Never 0.
#[inline]
pub fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

#[inline]
pub fn is_silent() -> bool {
    STATE.load(Relaxed) & SILENT != 0
}

pub fn has_inherited_drivers() -> bool {
    STATE.load(Relaxed) & INHERITED_DRIVERS != 0
}

/// Whether this process has used a device or CUPTI, and its parent had not. Only then may the locks
/// of their statics be taken: a child that is forked later knows to leave them alone.
pub fn has_own_drivers() -> bool {
    USES_DRIVERS.load(SeqCst) && !has_inherited_drivers()
}

pub fn is_exiting() -> bool {
    STATE.load(SeqCst) & EXITING != 0
}

/// To be called before any device or CUPTI is first used.
pub fn note_drivers() {
    watch();
    USES_DRIVERS.store(true, SeqCst);
}

/// Runs `act`, which may initialise statics. A child that is forked meanwhile would wait for those.
pub fn setting_up<R>(act: impl FnOnce() -> R) -> R {
    watch();
    SETTING_UP.fetch_add(1, SeqCst);
    let _done = OnDrop(|| _ = SETTING_UP.fetch_sub(1, SeqCst));
    act()
}

/// For a thread of devspan's that calls drivers. Exit waits for `act`, so none is torn down under it.
pub fn unless_exiting(act: impl FnOnce()) {
    HOLDING_EXIT.fetch_add(1, SeqCst);
    let _done = OnDrop(|| _ = HOLDING_EXIT.fetch_sub(1, SeqCst));
    if !is_exiting() {
        act();
    }
}

/// For the one thread of devspan's that runs the program's code. A fork waits for `act`, since a program
/// without threads of its own does not expect its child to find a lock held.
pub fn between_forks(act: impl FnOnce()) {
    HOLDING_FORKS.store(thread_number(), SeqCst);
    while FORKING.load(SeqCst) > 0 {
        HOLDING_FORKS.store(0, SeqCst);
        wait_while(|| FORKING.load(SeqCst) > 0);
        HOLDING_FORKS.store(thread_number(), SeqCst);
    }
    act();
    HOLDING_FORKS.store(0, SeqCst);
}

/// It gives up after a second.
fn wait_while(holds: impl Fn() -> bool) {
    let began = Instant::now();
    while holds() && began.elapsed() < Duration::from_secs(1) {
        std::thread::sleep(Duration::from_micros(100));
    }
}

#[inline]
pub fn thread_is_ending() -> bool {
    local(|it| it.is_ending.get())
}

/// To be called first thing by each thread-local destructor.
pub fn note_thread_ending() {
    local(|it| it.is_ending.set(true));
}

pub extern "C" fn note_exiting() {
    if STATE.fetch_or(EXITING, SeqCst) & EXITING == 0 {
        wait_while(|| HOLDING_EXIT.load(SeqCst) > 0);
    }
}

/// Starts to watch for `fork` and `exit`. A `PerProcess` is made anew only after a fork that is seen,
/// so this must come before its lock is first taken.
pub fn watch() {
    extern "C" fn forked() {
        let is_silent = SETTING_UP.load(SeqCst) > 0 || local(|it| it.flag.get()) == INSIDE;
        let drivers = if USES_DRIVERS.load(SeqCst) || is_silent { INHERITED_DRIVERS } else { 0 };
        STATE.fetch_or(drivers | if is_silent { SILENT } else { 0 }, Relaxed);
        GENERATION.fetch_add(1, Relaxed);
        [&HOLDING_EXIT, &FORKING].into_iter().for_each(|count| count.store(0, Relaxed));
        HOLDING_FORKS.store(0, Relaxed);
        if !is_silent {
            // The fast paths must not reach the parent's lanes.
            local(|it| (it.flag.set(OUTSIDE), it.lane.set(std::ptr::null_mut())));
        }
    }
    extern "C" fn forking() {
        FORKING.fetch_add(1, SeqCst);
        wait_while(|| ![0, thread_number()].contains(&HOLDING_FORKS.load(SeqCst)));
    }
    extern "C" fn has_forked() {
        FORKING.fetch_sub(1, SeqCst);
    }
    // Not a `Once`, which a child that is forked meanwhile would wait for. Threads that race here
    // each add the handlers, and those may run twice.
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(SeqCst) {
        around_fork(Some(forking), Some(has_forked), forked);
        at_exit(note_exiting);
        IS_WATCHING.store(true, SeqCst);
    }
}

/// Runs `handler` when `main` returns or `exit` is called.
pub fn at_exit(handler: Handler) {
    super::library::pin();
    // SAFETY: `atexit` only stores the pointer, and the handler is a safe function.
    unsafe { libc::atexit(handler) };
}

/// Runs `handler` in each forked child. It may only touch atomics.
pub fn after_fork(handler: Handler) {
    around_fork(None, None, handler);
}

fn around_fork(before: Option<Handler>, in_parent: Option<Handler>, in_child: Handler) {
    #[cfg(unix)]
    // SAFETY: `pthread_atfork` only stores the pointers, and the handlers are safe functions.
    unsafe {
        libc::pthread_atfork(before.map(|it| it as _), in_parent.map(|it| it as _), Some(in_child))
    };
    #[cfg(not(unix))]
    let _ = (before, in_parent, in_child);
}

/// A number for this thread that no other thread has had. It works in destructors too.
pub fn thread_number() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: Cell<u64> = const { Cell::new(0) });
    if NUMBER.get() == 0 {
        NUMBER.set(THREADS.fetch_add(1, Relaxed) + 1);
    }
    NUMBER.get()
}
