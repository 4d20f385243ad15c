//! The process's socket, in a folder that only its user can enter.
#![allow(unsafe_code)]

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use crate::attach;
use crate::sys::settings;

/// A daemon may close all descriptors and use their numbers again. So devspan never closes this
/// one, and checks before each use that it is still the same socket.
pub struct Listener {
    socket: ManuallyDrop<UnixListener>,
    identity: Option<Identity>,
}

type Identity = (libc::dev_t, libc::ino_t);

impl Listener {
    /// Absent once the program has closed the descriptor.
    pub fn accept(&self) -> Option<io::Result<UnixStream>> {
        (identity(&self.socket) == self.identity).then(|| Ok(self.socket.accept()?.0))
    }
}

fn identity(socket: &UnixListener) -> Option<Identity> {
    // SAFETY: `found` is plain data, and the call fails if the descriptor is not open.
    unsafe {
        let mut found: libc::stat = std::mem::zeroed();
        (libc::fstat(socket.as_raw_fd(), &mut found) == 0).then_some((found.st_dev, found.st_ino))
    }
}

pub fn bind() -> Result<(Listener, PathBuf), String> {
    let folder = PathBuf::from(attach::folder(settings::sockets().as_deref(), user()));
    // The program may change its directory before the socket is removed.
    let folder = std::path::absolute(&folder).unwrap_or(folder);
    let path = folder.join(attach::socket_name(std::process::id()));
    let socket = make_private(&folder)
        .and_then(|()| bind_at(&path))
        .map_err(|error| format!("cannot listen at {}: {error}", path.display()))?;
    Ok((Listener { identity: identity(&socket), socket: ManuallyDrop::new(socket) }, path))
}

fn make_private(folder: &Path) -> io::Result<()> {
    if let Err(error) = DirBuilder::new().mode(0o700).create(folder)
        && error.kind() != ErrorKind::AlreadyExists
    {
        return Err(error);
    }
    let found = fs::symlink_metadata(folder)?;
    if !found.is_dir() || found.uid() != user() || found.mode() & 0o077 != 0 {
        return Err(io::Error::other("its folder is not this user's alone"));
    }
    Ok(())
}

fn bind_at(path: &Path) -> io::Result<UnixListener> {
    // A process with this ID that was killed has left its socket. One in another container may be
    // alive.
    if UnixStream::connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused) {
        fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
    Ok(listener)
}

fn user() -> u32 {
    // SAFETY: it takes nothing, and cannot fail.
    unsafe { libc::geteuid() }
}
