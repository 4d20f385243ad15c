//! Starts devspan's own threads. They take none of the program's signals, and the library stays
//! loaded for them.
#![allow(unsafe_code)]

use std::io;
use std::thread::{Builder, Thread};

use super::{inside, library};

/// Starts a thread that runs inside devspan, so that no span on it is recorded.
pub fn spawn(name: &str, serve: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    spawn_outside(name, || _ = inside::run(serve))
}

/// Like `spawn`, for a thread that also runs the program's code, whose spans are recorded.
pub fn spawn_outside(name: &str, serve: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    library::pin();
    let builder = Builder::new().name(name.into());
    let spawned = without_signals(|| builder.spawn(serve));
    Ok(spawned?.thread().clone())
}

/// Keeps the calling thread from taking the core of whichever thread wakes it.
pub fn yield_to_the_program() {
    #[cfg(target_os = "linux")]
    // SAFETY: the thread is alive, and zeros are the parameters that this policy takes.
    unsafe {
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_BATCH, &std::mem::zeroed())
    };
}

/// A thread that `spawn` starts takes none of the program's signals. A closed pipe or a limit on
/// file size gives it an error instead of ending the process.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn without_signals<R>(spawn: impl FnOnce() -> R) -> R {
    // SAFETY: both sets are plain data, and valid for each call.
    let before = unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        before
    };
    let spawned = spawn();
    // SAFETY: `before` is the set that this thread had.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    spawned
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn without_signals<R>(spawn: impl FnOnce() -> R) -> R {
    spawn()
}
