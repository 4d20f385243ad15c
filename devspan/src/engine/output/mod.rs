//! The files that a process writes: the run file and the timeline.
//!
//! An *item* is plain data that is to go into a file. The program's threads send items to the
//! file's `Outlet`. Behind the outlet, a `Sink` takes them to a thread of its own, where a `Writer`
//! turns them into text and an `OutFile` writes that text.

mod archive;
mod destination;
mod file;
pub mod files;
mod fold;
mod info;
mod os;
mod outlet;
mod padded;
pub mod run_file;
mod sink;
mod time_axis;
pub mod timeline;

pub use self::{destination::*, info::*, outlet::*, run_file::*, sink::*, timeline::*};
