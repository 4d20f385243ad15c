//! Gives buffers back to the client, from the worker or in a flush.

use crate::call::call;
use crate::control::FAULTS;
use crate::driver::violation;
use crate::status::{INVALID_OPERATION, Status};
use crate::{activity, buffers, clock, lifetime};
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Condvar, Mutex, Once};
use std::time::Duration;

/// How often the worker looks for full buffers, in real time.
const PERIOD: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Worker,
    Flush,
    ForcedFlush,
}

/// Held during a delivery, so that a flush returns only after the worker's has ended too.
static DELIVERING: Mutex<()> = Mutex::new(());
static WORKER_IS_WANTED: Mutex<bool> = Mutex::new(false);
static CHANGED: Condvar = Condvar::new();

thread_local! {
    static FLUSH_IS_FORBIDDEN: Cell<bool> = const { Cell::new(false) };
}

/// Runs a buffer or resource callback, inside which CUPTI forbids a flush.
pub fn forbidding_flush<T>(callback: impl FnOnce() -> T) -> T {
    let before = FLUSH_IS_FORBIDDEN.replace(true);
    let result = callback();
    FLUSH_IS_FORBIDDEN.set(before);
    result
}

pub fn between_deliveries(body: impl FnOnce()) {
    let _turn = DELIVERING.lock().unwrap();
    body();
}

fn deliver(occasion: Occasion) {
    let _turn = DELIVERING.lock().unwrap();
    let Some(((_, complete), now)) = activity::buffer_functions().zip(clock::now()) else { return };
    if !lifetime::is_usable() || FAULTS.withholding.load(SeqCst) {
        return;
    }
    let forced = occasion == Occasion::ForcedFlush;
    let ready = buffers::take(occasion != Occasion::Worker, |one| forced || one.is_finished(now));
    if forced && !ready.iter().all(|buffer| buffer.is_finished(now)) {
        violation("cuptiActivityFlushAll", "a forced flush loses the times of running work");
    }
    for buffer in ready.into_iter().rev() {
        let valid = buffer.write(now);
        buffers::OUTSTANDING_BYTES.fetch_sub(buffer.size, SeqCst);
        // SAFETY: the client vouches for its function, and gets each of its buffers once.
        forbidding_flush(|| unsafe { complete(0, 0, buffer.address as _, buffer.size, valid) });
    }
}

pub fn start_worker() {
    extern "C" fn work(_: *mut c_void) -> *mut c_void {
        loop {
            let wanted = WORKER_IS_WANTED.lock().unwrap();
            drop(CHANGED.wait_timeout_while(wanted, PERIOD, |wanted| !*wanted));
            deliver(Occasion::Worker);
            *WORKER_IS_WANTED.lock().unwrap() = false;
            CHANGED.notify_all();
        }
    }
    static STARTED: Once = Once::new();
    // `std::thread` would leave a thread-local destructor, which makes `dlclose` do nothing.
    STARTED.call_once(|| {
        // SAFETY: the first pointer is valid for writing, and `work` ignores its argument.
        assert_eq!(unsafe { libc::pthread_create(&mut 0, null(), work, null_mut()) }, 0);
    });
}

/// Wakes the worker, and waits until it has made a round.
pub fn wait_for_worker() {
    let mut wanted = WORKER_IS_WANTED.lock().unwrap();
    *wanted = true;
    CHANGED.notify_all();
    drop(CHANGED.wait_while(wanted, |wanted| *wanted));
}

#[unsafe(no_mangle)]
extern "C" fn cuptiActivityFlushAll(flags: u32) -> Status {
    call("cuptiActivityFlushAll", || {
        if FLUSH_IS_FORBIDDEN.get() {
            violation("cuptiActivityFlushAll", "called inside a buffer or resource callback");
            return Err(INVALID_OPERATION);
        }
        activity::buffer_functions().ok_or(INVALID_OPERATION)?;
        deliver(if flags & 1 == 0 { Occasion::Flush } else { Occasion::ForcedFlush });
        Ok(())
    })
}
