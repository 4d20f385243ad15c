//! What the output files need of the system and the standard library does not offer.
#![allow(unsafe_code)]

pub use system::{host_name, thread_name, try_lock, without_signals};

/// Keeps the calling thread from taking the core of whichever thread wakes it.
pub fn stay_in_background() {
    #[cfg(target_os = "linux")]
    // SAFETY: the thread is alive, and zeros are the parameters that this policy takes.
    unsafe {
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_BATCH, &std::mem::zeroed())
    };
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod system {
    use std::ffi::CStr;
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::{io, mem, ptr};

    pub fn host_name() -> String {
        // SAFETY: it writes no more than `len` bytes.
        text_from(|to, len| unsafe { libc::gethostname(to, len) })
    }

    /// Unlike `thread::current`, this works in an allocator and in any destructor.
    pub fn thread_name() -> String {
        // SAFETY: it writes no more than `len` bytes, and the calling thread is alive.
        text_from(|to, len| unsafe { libc::pthread_getname_np(libc::pthread_self(), to, len) })
    }

    fn text_from(fill: impl FnOnce(*mut libc::c_char, usize) -> libc::c_int) -> String {
        let mut bytes = [0u8; 257];
        fill(bytes.as_mut_ptr().cast(), bytes.len() - 1);
        CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Locks `file` until it is closed. False if it is locked already, true where there are no locks.
    pub fn try_lock(file: &File) -> bool {
        // SAFETY: the descriptor is open.
        let status = unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) };
        status == 0 || io::Error::last_os_error().kind() != io::ErrorKind::WouldBlock
    }

    /// A thread that `spawn` starts takes none of the program's signals. A closed pipe or a limit on
    /// file size gives it an error instead of ending the process.
    pub fn without_signals<R>(spawn: impl FnOnce() -> R) -> R {
        // SAFETY: both sets are plain data, and valid for each call.
        let before = unsafe {
            let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
            before
        };
        let spawned = spawn();
        // SAFETY: `before` is the set that this thread had.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
        spawned
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod system {
    pub use crate::sys::settings::host_name;

    pub fn thread_name() -> String {
        String::new()
    }

    pub fn try_lock(_: &std::fs::File) -> bool {
        true
    }

    pub fn without_signals<R>(spawn: impl FnOnce() -> R) -> R {
        spawn()
    }
}
