//! Summaries as text. A format takes a summary and touches no global state.

pub(crate) mod grid;
pub(crate) mod json;
mod line;
pub mod run_file;
#[cfg(feature = "serde")]
mod serde;
pub(crate) mod table;
pub mod text;
pub mod units;

/// What a line starts with, unless the user gives a prefix.
pub(crate) const DEFAULT_PREFIX: &str = "[PROFILE]";
