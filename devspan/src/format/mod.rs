//! Summaries as text. A format takes a summary and touches no global state.

mod grid;
mod json;
mod line;
#[allow(missing_docs)] // Public only for the `devspan` command.
pub mod run_file;
mod table;
pub(crate) mod text;
pub(crate) mod units;

/// What a line starts with, unless the user gives a prefix.
pub(crate) const DEFAULT_PREFIX: &str = "[PROFILE]";
