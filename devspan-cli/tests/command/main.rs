//! The `devspan` command, run as a user runs it.

mod activity;
mod bad_input;
mod calls;
mod columns;
mod gate;
mod live;
mod markdown;
mod names;
mod ranks;
mod report;
mod support;
#[path = "../../../tests/common/table.rs"]
mod table;
mod windows;
