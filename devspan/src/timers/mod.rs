//! The feature `timers`: measurements that a program acts on, so they are real in both modes.

pub mod bench;
pub mod device;
pub mod device_timer;
mod gate;
mod host_clocked;
mod registry;
pub mod testing;
pub mod timer;
