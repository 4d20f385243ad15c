//! All that devspan prints goes through here.
#![allow(unsafe_code)]

use std::io::Write;
use std::sync::Mutex;

/// Prints `text` and a newline in one write. Unlike `eprintln!`, it survives a closed pipe.
pub fn print(mut text: String) {
    text.push('\n');
    let _ = unlocked().write_all(text.as_bytes());
}

/// Without the lock of `std::io::stderr`. A thread of the program may hold that for good, or while
/// it waits for one of devspan's.
#[cfg(unix)]
fn unlocked() -> std::mem::ManuallyDrop<std::fs::File> {
    use std::os::fd::FromRawFd;
    // SAFETY: the standard library uses this descriptor in the same way, and it is never closed here.
    std::mem::ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(libc::STDERR_FILENO) })
}

/// A Windows console needs the standard library to convert the text.
#[cfg(not(unix))]
fn unlocked() -> std::io::Stderr {
    std::io::stderr()
}

/// Prints a message from devspan, unless it has been printed before.
pub fn warn_once(message: String) {
    const MOST_WARNINGS: usize = 32;
    static SAID: Mutex<Vec<String>> = Mutex::new(Vec::new());

    let line = format!("devspan: {}", crate::text::printable(&message));
    let mut said = super::sync::lock(&SAID);
    if said.len() < MOST_WARNINGS && !said.contains(&message) {
        said.push(message);
        drop(said);
        print(line);
    }
}
