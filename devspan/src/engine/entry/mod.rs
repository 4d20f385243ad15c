//! The ways into the engine: what a guard, a future, a context or a graph does when it is used.

mod access;
#[cfg(unix)]
mod attach;
pub mod environment;
pub mod events;
pub mod foreign;
pub mod graph;
pub mod interval;
pub mod kernels;
pub mod scope;
pub mod settings;
pub mod span;
pub mod task;
mod thread;
mod tickets;
