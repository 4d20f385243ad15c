//! Devices: the trait, its CUDA implementation, and the streams and events built on it.

pub mod cuda;
pub mod current;
pub mod device;
pub mod erased;
mod handle;
pub mod headroom;
pub mod locks;
pub mod queue;
pub mod roll;
pub mod teardown;

pub use handle::Handle;
