//! The feature `timers`: measurements that a program acts on, so they are real in both modes.

pub mod bench;
pub mod device;
pub mod device_timer;
mod gate;
pub mod testing;
pub mod timer;
