//! Writes to a descriptor of the program's, without blocking, without raising a signal, and without
//! changing its flags, which other threads and processes share.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::mem::{self, ManuallyDrop};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileTypeExt;
use std::time::Duration;

use super::lines;

const IS_LINUX: bool = cfg!(any(target_os = "linux", target_os = "android"));

pub struct Descriptor {
    shared: ManuallyDrop<File>,
    route: Route,
}

enum Route {
    /// A file on a disk, which has no reader to wait for.
    Direct,
    Socket,
    /// The same pipe or terminal, opened again with flags of its own.
    Reopened(File),
    /// A little at a time, whenever the system says that there is room.
    Polled,
}

/// How full a pipe is, in bytes.
#[derive(Clone, Copy)]
pub struct Level {
    pub unread: usize,
    pub capacity: Option<usize>,
}

impl Descriptor {
    /// Without the lock of `std::io::stderr`. A thread of the program may hold that for good, or
    /// while it waits for one of devspan's.
    pub fn stderr() -> io::Result<Self> {
        // SAFETY: the standard library uses this descriptor in the same way, and it is never closed
        // here.
        let shared = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
        let route = match shared.metadata()?.file_type() {
            kind if kind.is_file() => Route::Direct,
            kind if kind.is_socket() && IS_LINUX => Route::Socket,
            _ => reopen(&shared).map_or(Route::Polled, Route::Reopened),
        };
        Ok(Self { shared, route })
    }

    /// Writes the start of `text`. The error is `WouldBlock` if there is no room.
    pub fn write(&self, text: &[u8]) -> io::Result<usize> {
        without_write_signals(|| match &self.route {
            Route::Direct => (&*self.shared).write(text),
            Route::Reopened(own) => (&*own).write(text),
            Route::Socket => {
                let (to, bytes) = (self.shared.as_raw_fd(), text.as_ptr().cast());
                // SAFETY: it reads no more than the bytes of `text`.
                let sent = unsafe { libc::send(to, bytes, text.len(), libc::MSG_DONTWAIT) };
                usize::try_from(sent).map_err(|_| io::Error::last_os_error())
            }
            Route::Polled => match self.poll(Duration::ZERO) {
                0 => Err(ErrorKind::WouldBlock.into()),
                // macOS sends SIGPIPE to the process, where no thread's mask holds it back.
                events if events & libc::POLLHUP != 0 => Err(ErrorKind::BrokenPipe.into()),
                _ => (&*self.shared).write(lines::first(text, lines::ATOMIC, lines::ATOMIC)),
            },
        })
    }

    /// Waits until a write would do something, even if only fail. False if it would still block.
    pub fn wait_for_room(&self, most: Duration) -> bool {
        self.poll(most) != 0
    }

    /// Whether nobody can read it any more.
    pub fn is_broken(&self) -> bool {
        self.poll(Duration::ZERO) & (libc::POLLERR | libc::POLLHUP) != 0
    }

    /// Absent if the system does not say.
    pub fn level(&self) -> Option<Level> {
        #[cfg(target_os = "linux")]
        if !matches!(self.route, Route::Direct) {
            let (of, mut unread): (_, libc::c_int) = (self.shared.as_raw_fd(), 0);
            // SAFETY: this command takes no argument, and fails on all but a pipe.
            let capacity = usize::try_from(unsafe { libc::fcntl(of, libc::F_GETPIPE_SZ) }).ok();
            let request = if capacity.is_some() { libc::FIONREAD } else { libc::TIOCOUTQ };
            // SAFETY: either request writes one `int`.
            let status = unsafe { libc::ioctl(of, request, &raw mut unread) };
            return (status == 0).then_some(Level { unread: unread as usize, capacity });
        }
        None
    }

    fn poll(&self, most: Duration) -> libc::c_short {
        let fd = self.shared.as_raw_fd();
        let mut asked = libc::pollfd { fd, events: libc::POLLOUT, revents: 0 };
        // SAFETY: the pointer is to one valid entry.
        unsafe { libc::poll(&mut asked, 1, most.as_millis() as libc::c_int) };
        asked.revents
    }
}

/// Absent unless it is a terminal that knows its size.
pub fn columns_of_stderr() -> Option<usize> {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the request writes one `winsize`, and fails on all but a terminal.
    let status = unsafe { libc::ioctl(libc::STDERR_FILENO, libc::TIOCGWINSZ, &raw mut size) };
    (status == 0 && size.ws_col > 0).then_some(size.ws_col.into())
}

/// Only Linux gives a new description for this, and only of a pipe or a terminal is it the same
/// thing.
fn reopen(shared: &File) -> Option<File> {
    use std::io::IsTerminal;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
    /// Opening this device makes a new terminal.
    const PTMX: u64 = 5 << 8 | 2;

    let found = shared.metadata().ok().filter(|_| IS_LINUX)?;
    if !(found.file_type().is_fifo() || shared.is_terminal() && found.rdev() != PTMX) {
        return None;
    }
    let path = format!("/proc/self/fd/{}", shared.as_raw_fd());
    File::options().write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path).ok()
}

/// A closed pipe or a limit on file size gives `write` an error instead of ending the process, and
/// a terminal does not stop a job in the background.
fn without_write_signals(write: impl FnOnce() -> io::Result<usize>) -> io::Result<usize> {
    let (mut before, held) = (set_of(&[]), set_of(&[libc::SIGPIPE, libc::SIGXFSZ, libc::SIGTTOU]));
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before) };
    // One that is pending already is the program's.
    let ours = [libc::SIGPIPE, libc::SIGXFSZ].map(|it| (!is_pending(it)).then_some(it));
    let written = write();
    let raised = match written.as_ref().map_err(io::Error::kind) {
        Err(ErrorKind::BrokenPipe) => ours[0],
        Err(ErrorKind::FileTooLarge) => ours[1],
        _ => None,
    };
    if let Some(signal) = raised.filter(|&signal| is_pending(signal)) {
        // SAFETY: both pointers are valid. The signal is pending, so this returns at once.
        unsafe { libc::sigwait(&set_of(&[signal]), &mut 0) };
    }
    // SAFETY: `before` is the set that this thread had.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    written
}

fn set_of(signals: &[libc::c_int]) -> libc::sigset_t {
    // SAFETY: a set is plain data, and valid for each call.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

fn is_pending(signal: libc::c_int) -> bool {
    let mut pending = set_of(&[]);
    // SAFETY: the set is valid.
    unsafe { libc::sigpending(&mut pending) == 0 && libc::sigismember(&pending, signal) == 1 }
}
