//! The `devspan` command, run as a user runs it.

mod bad_input;
mod diff;
mod ranks;
mod report;
mod support;
