//! The registry, devices from outside the crate, and the fallback timer.
#![cfg(feature = "timers")]

mod cuda;
mod fake;
mod fallback;
#[cfg(feature = "profile")]
mod overlap;
#[cfg(feature = "profile")]
#[path = "../common/polling.rs"]
mod polling;
#[cfg(feature = "profile")]
#[path = "../common/program.rs"]
mod program;
#[cfg(feature = "profile")]
mod quirks;
#[cfg(feature = "profile")]
mod recipients;
mod registry;
#[cfg(feature = "profile")]
mod shares;
#[cfg(feature = "profile")]
mod spans;
mod support;
#[cfg(feature = "profile")]
#[path = "../common/table.rs"]
mod table;
mod timers;
