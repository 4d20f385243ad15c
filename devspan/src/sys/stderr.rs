//! All that devspan prints goes through here.

use std::io::Write;
use std::prelude::rust_2024::*;
use std::sync::Mutex;

/// Prints `text` and a newline in one write. Unlike `eprintln!`, it survives a closed pipe.
pub fn print(mut text: String) {
    text.push('\n');
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Prints a message from devspan, unless it has been printed before.
pub fn warn_once(message: String) {
    const MOST_WARNINGS: usize = 32;
    static SAID: Mutex<Vec<String>> = Mutex::new(Vec::new());

    let line = format!("devspan: {}", crate::format::text::printable(&message));
    let mut said = super::lock(&SAID);
    if said.len() < MOST_WARNINGS && !said.contains(&message) {
        said.push(message);
        drop(said);
        print(line);
    }
}
