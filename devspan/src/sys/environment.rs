//! Reading `DEVSPAN*` variables.

use super::stderr;

/// The value of `name`. Unset and empty mean absent; so does a bad value, after one message.
pub fn read<T>(name: &str, accepted: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    let parsed = value.to_str().map(str::trim).and_then(parse);
    if parsed.is_none() {
        stderr::warn_once(format!("ignoring {name}={value:?}: it takes {accepted}."));
    }
    parsed
}

/// What [`switch`] takes.
pub const SWITCH: &str = "0, off, false, 1, on or true";

pub fn switch(value: &str) -> Option<bool> {
    match value.to_ascii_lowercase().as_str() {
        "0" | "off" | "false" => Some(false),
        "1" | "on" | "true" => Some(true),
        _ => None,
    }
}
