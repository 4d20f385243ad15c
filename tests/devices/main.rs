//! The registry, devices from outside the crate, and the fallback timer.
#![cfg(feature = "timers")]

mod cuda;
mod fake;
mod fallback;
mod registry;
#[cfg(feature = "profile")]
mod spans;
mod support;
mod timers;
