//! The command on files that the library has just recorded. These tests need `profile`, which a
//! build of the whole workspace with that feature gives.

mod agreement;
#[path = "../../../tests/common/polling.rs"]
mod polling;
#[path = "../../../tests/common/program.rs"]
mod program;
mod recorder;
#[expect(dead_code, reason = "these tests write no files by hand")]
#[path = "../command/support.rs"]
mod support;
#[path = "../../../tests/common/table.rs"]
mod table;
mod tables;
mod windows;
