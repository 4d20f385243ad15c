//! Devices: the trait, its CUDA implementation, and the streams and events built on it.

pub mod cuda;
pub mod current;
pub mod device;
mod handle;
pub mod queue;

pub use handle::Handle;
