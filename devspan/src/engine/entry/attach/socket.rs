//! The process's socket, in a folder that only its user can enter.
#![allow(unsafe_code)]

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use crate::attach;
use crate::sys::settings;

pub fn bind() -> Result<(UnixListener, PathBuf), String> {
    let folder = PathBuf::from(attach::folder(settings::sockets().as_deref(), user()));
    // The program may change its directory before the socket is removed.
    let folder = std::path::absolute(&folder).unwrap_or(folder);
    let path = folder.join(attach::socket_name(std::process::id()));
    let listener = make_private(&folder).and_then(|()| bind_at(&path));
    listener
        .map_err(|error| format!("cannot listen at {}: {error}", path.display()))
        .map(|it| (it, path))
}

fn make_private(folder: &Path) -> io::Result<()> {
    let made = DirBuilder::new().mode(0o700).create(folder);
    made.or_else(
        |error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) },
    )?;
    let found = fs::symlink_metadata(folder)?;
    if !found.is_dir() || found.uid() != user() || found.mode() & 0o077 != 0 {
        return Err(io::Error::other("its folder is not this user's alone"));
    }
    Ok(())
}

fn bind_at(path: &Path) -> io::Result<UnixListener> {
    // A process with this ID that was killed has left its socket. One in another container may be alive.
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
