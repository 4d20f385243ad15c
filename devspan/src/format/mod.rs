//! Summaries as a table, as the lines of a run file or as serde data. No format has global state.

pub(crate) mod activity;
pub(crate) mod calls;
pub(crate) mod json;
pub mod run_file;
#[cfg(feature = "serde")]
mod serde;
pub(crate) mod share;
pub(crate) mod table;
