//! The command's console, but what it prints is kept for the checks.

use std::cell::RefCell;

pub use crate::real_console::*;

thread_local!(static PRINTED: RefCell<String> = const { RefCell::new(String::new()) });

pub fn print(text: &str) -> anyhow::Result<()> {
    PRINTED.with_borrow_mut(|printed| printed.push_str(text));
    Ok(())
}

pub fn warn(_: &str) {}

pub fn take() -> String {
    PRINTED.take()
}

pub fn without_own_styles(text: &str) -> String {
    let codes = [BAD, DOUBTFUL, GOOD, BOLD].map(|style| style.to_string());
    codes.iter().fold(text.replace(&format!("{BOLD:#}"), ""), |text, code| text.replace(code, ""))
}
