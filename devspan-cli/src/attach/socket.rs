//! Finds and connects to a process's Unix socket, or explains why it has none.

use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use devspan::__raw::attach::{self, FOLDER_VARIABLE};
use rustix::io::Errno;
use rustix::process::{Pid, geteuid, test_kill_process};

pub struct Socket(UnixStream);

enum Owner {
    Nobody,
    ThisUser,
    AnotherUser,
}

impl Socket {
    /// A read then waits for `timeout` at most.
    pub fn connect(pid: u32, timeout: Duration) -> Result<Self> {
        let path = folder().join(attach::socket_name(pid));
        if !has_private_folder()? {
            return Err(absence(pid, &path, false));
        }
        let stream = UnixStream::connect(&path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => absence(pid, &path, false),
            ErrorKind::ConnectionRefused => absence(pid, &path, true),
            _ => anyhow!("cannot connect to {}: {error}", path.display()),
        })?;
        stream.set_read_timeout(Some(timeout))?;
        Ok(Self(stream))
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    pub fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }

    pub fn stop_sending(&self) {
        // It fails only if the process has gone, which the next read shows.
        _ = self.0.shutdown(Shutdown::Write);
    }
}

/// The IDs of this user's processes that listen, in rising order.
pub fn pids() -> Result<Vec<u32>> {
    if !has_private_folder()? {
        return Ok(Vec::new());
    }
    let folder = folder();
    let entries =
        fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let pid_of = |path: PathBuf| {
        let pid = path.file_stem()?.to_str()?.parse().ok()?;
        (path.ends_with(attach::socket_name(pid)) && UnixStream::connect(path).is_ok())
            .then_some(pid)
    };
    let mut pids: Vec<_> = entries.filter_map(|entry| pid_of(entry.ok()?.path())).collect();
    pids.sort_unstable();
    Ok(pids)
}

fn folder() -> PathBuf {
    let parent = std::env::var(FOLDER_VARIABLE).ok().filter(|parent| !parent.is_empty());
    attach::folder(parent.as_deref(), geteuid().as_raw()).into()
}

/// Anyone can make a folder of that name in `/tmp`, and pose as a process in it.
fn has_private_folder() -> Result<bool> {
    let folder = folder();
    let found = match fs::symlink_metadata(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        found => found.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    ensure!(
        found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0,
        "{} is not a folder of this user's alone, so its sockets are not trusted. Remove it, \
         or give the program and the command another place in {FOLDER_VARIABLE}",
        folder.display(),
    );
    Ok(true)
}

/// The error for a process that cannot be connected to.
fn absence(pid: u32, socket: &Path, is_stale: bool) -> anyhow::Error {
    let socket = socket.display();
    match owner(pid) {
        Owner::Nobody if is_stale => {
            anyhow!("process {pid} has ended, and has left the stale socket {socket}")
        }
        Owner::Nobody => {
            anyhow!("there is no process {pid}. `devspan top` lists those that listen")
        }
        Owner::AnotherUser => anyhow!(
            "process {pid} belongs to another user, who alone can attach to it. \
             Run the command as that user, as with `sudo -u`"
        ),
        Owner::ThisUser => anyhow!(
            "process {pid} does not listen: {socket} is {}. Build the program with devspan's \
             feature `profile`, and start it with DEVSPAN_LISTEN=1. It listens from its first \
             span on. If it has {FOLDER_VARIABLE}, the command needs the same",
            if is_stale { "stale" } else { "missing" },
        ),
    }
}

fn owner(pid: u32) -> Owner {
    // Root may signal every process, so for root only /proc can tell.
    let is_foreign_to_root = || {
        geteuid().is_root() && fs::metadata(format!("/proc/{pid}")).is_ok_and(|it| it.uid() != 0)
    };
    match i32::try_from(pid).ok().and_then(Pid::from_raw).map(test_kill_process) {
        Some(Err(Errno::PERM)) => Owner::AnotherUser,
        Some(Ok(())) if is_foreign_to_root() => Owner::AnotherUser,
        Some(Ok(())) => Owner::ThisUser,
        _ => Owner::Nobody,
    }
}
