//! The files that a process writes: the run file and the timeline.
//!
//! Recording threads put *items* of plain data into the file's `Outlet`. Behind it, a `Sink` has a
//! bounded backlog and a thread, on which a `Writer` makes the text and an `OutFile` takes it.

mod destination;
mod file;
pub mod files;
pub mod info;
mod os;
mod outlet;
pub mod run_file;
mod sink;
mod time_axis;
pub mod timeline;
