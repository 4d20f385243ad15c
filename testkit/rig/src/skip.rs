//! Reports skipped tests on standard error, since the test harness would count them as passed.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;

/// Prints a line on stderr, past the test harness, which only captures the printing macros.
pub fn report(line: impl Display) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Says that the current test did not run. The caller then returns.
pub fn skip(reason: impl Display) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("unnamed test");
    report(format_args!("SKIPPED: {reason} ({test})"));
}

/// Reports a skip, or panics if `RIG_REQUIRE_TOOLS=1`.
#[track_caller]
pub fn missing_tool(name: &str) {
    let required = std::env::var_os("RIG_REQUIRE_TOOLS").is_some_and(|value| value == "1");
    assert!(!required, "{name} is missing, and RIG_REQUIRE_TOOLS=1");
    skip(format_args!("{name} is not installed"));
}

/// The program that `variable` names, or else `name` on the `PATH`, or else [`missing_tool`].
#[track_caller]
pub fn find_tool(name: &str, variable: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let named = std::env::var_os(variable).filter(|value| !value.is_empty());
    let found = named.map(PathBuf::from).or_else(|| {
        let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(name));
        candidates.find(|candidate| candidate.is_file())
    });
    if found.is_none() {
        missing_tool(name);
    }
    found
}
