//! Timers and test helpers on CUDA, with `profile` on or off: on the simulated driver, or with
//! `RIG_GPU=real` on a GPU.
#![cfg(feature = "timers")]

mod bench;
mod device_timer;
mod no_sync;
mod sleep;
mod support;
mod timer;
