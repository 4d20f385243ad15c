//! The system calls that the output files need and the standard library lacks: file locks, the
//! names of the host and the thread, and the program's own descriptors.
#![allow(unsafe_code)]

pub use system::{duplicate_if_shared, host_name, is_same, thread_name, try_lock};

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod system {
    use std::ffi::CStr;
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsRawFd, FromRawFd, RawFd};
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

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

    /// Locks `file` until it is closed. False if it is locked already, true where there are no
    /// locks.
    pub fn try_lock(file: &File) -> bool {
        // SAFETY: the descriptor is open.
        let status = unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) };
        status == 0 || io::Error::last_os_error().kind() != io::ErrorKind::WouldBlock
    }

    /// A copy of the descriptor through which the program writes to `path`, if it has one. They
    /// share their position, so neither overwrites the other.
    pub fn duplicate_if_shared(path: &Path) -> Option<File> {
        let duplicate = |descriptor: RawFd| {
            // SAFETY: it fails if the descriptor is not open.
            let copy = unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3) };
            // SAFETY: the copy is open, and has no other owner.
            (copy >= 0).then(|| unsafe { File::from_raw_fd(copy) })
        };
        let number = |folder| path.strip_prefix(folder).ok()?.to_str()?.parse().ok();
        let named = match path.to_str() {
            Some("/dev/stdout") => Some(libc::STDOUT_FILENO),
            Some("/dev/stderr") => Some(libc::STDERR_FILENO),
            _ => number("/dev/fd").or_else(|| number("/proc/self/fd")),
        };
        if let Some(descriptor) = named {
            return duplicate(descriptor);
        }
        let wanted = path.metadata().ok().filter(|it| it.is_file())?;
        let mut standard =
            [libc::STDOUT_FILENO, libc::STDERR_FILENO].into_iter().flat_map(duplicate);
        standard.find(|file| is_same(file, &wanted))
    }

    pub fn is_same(file: &File, other: &std::fs::Metadata) -> bool {
        file.metadata().is_ok_and(|own| (own.dev(), own.ino()) == (other.dev(), other.ino()))
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod system {
    pub use crate::sys::settings::host_name;

    pub fn thread_name() -> String {
        String::new()
    }

    pub fn duplicate_if_shared(_: &std::path::Path) -> Option<std::fs::File> {
        None
    }

    pub fn is_same(_: &std::fs::File, _: &std::fs::Metadata) -> bool {
        true
    }

    pub fn try_lock(_: &std::fs::File) -> bool {
        true
    }
}
