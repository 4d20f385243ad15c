//! CUDA streams as a [`Device`](super::device::Device).
#![allow(unsafe_code)]

pub mod ambient;
mod context;
mod driver;
mod open;
mod owner;
mod status;
mod stream;

pub use context::Entered;
pub use driver::is_loaded;
pub use open::{device_count, from_owned, from_raw, open};
pub use owner::drop_orphans;
