//! The network sockets of this process, from Linux's tables.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::{fs, io};

struct Socket {
    /// Absent unless it is a TCP socket on 127.0.0.1.
    loopback_port: Option<u16>,
    is_listening: bool,
}

/// The port on 127.0.0.1 where this very process listens.
pub fn listening_port() -> Option<u16> {
    own().iter().find(|socket| socket.is_listening)?.loopback_port
}

/// Tracy always listens. No other library may, and nothing may be reachable from outside.
pub fn assert_only_tracy_on_loopback() {
    let sockets = own();
    assert!(sockets.iter().all(|socket| socket.loopback_port.is_some()), "a socket is not local");
    assert!(sockets.iter().filter(|socket| socket.is_listening).count() <= 1, "a server started");
}

/// Tracy listens from before `main`, and a child would inherit that socket and take it for its own.
pub fn close_on_exec() -> io::Result<()> {
    for descriptor in 3..1_024 {
        // SAFETY: this only sets a flag, and fails harmlessly where nothing is open.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
    Ok(())
}

fn own() -> Vec<Socket> {
    let descriptors = fs::read_dir("/proc/self/fd").expect("this needs Linux").flatten();
    let open: Vec<_> = descriptors.filter_map(|entry| fs::read_link(entry.path()).ok()).collect();
    let loopback = format!("{:08X}:", u32::from_ne_bytes(Ipv4Addr::LOCALHOST.octets()));
    let mut sockets = Vec::new();
    for protocol in ["tcp", "tcp6", "udp", "udp6"] {
        let table = fs::read_to_string(format!("/proc/self/net/{protocol}")).unwrap_or_default();
        for line in table.lines().skip(1) {
            let fields: Vec<_> = line.split_whitespace().collect();
            let (address, state, inode) = (fields[1], fields[3], fields[9]);
            if open.contains(&PathBuf::from(format!("socket:[{inode}]"))) {
                let port = address.strip_prefix(&loopback).filter(|_| protocol == "tcp");
                sockets.push(Socket {
                    loopback_port: port.and_then(|port| u16::from_str_radix(port, 16).ok()),
                    is_listening: state == "0A",
                });
            }
        }
    }
    sockets
}
