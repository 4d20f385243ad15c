//! What the driver does, checked on the simulator and, with `RIG_GPU=real`, on hardware.

mod assumptions;
mod capture;
mod events;
mod harness;
mod lifetime;
mod simulator;
mod streams;
mod support;
