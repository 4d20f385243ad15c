//! Adding a device of your own.
//!
//! Implement [`Device`] for one of its queues and pass that to
//! [`Stream::from_device`](crate::Stream::from_device). Spans and timers then work on it. A device
//! that can only synchronise needs no implementation:
//!
//! ```
//! use devspan::device::{self, HostClocked};
//! use devspan::{Stream, Timer};
//!
//! # fn wait_for_npu(_: usize) -> Result<(), devspan::Error> { Ok(()) }
//! # fn main() -> Result<(), devspan::Error> {
//! device::register("npu", |index| {
//!     Stream::from_device(HostClocked::new(&format!("npu:{index}"), move || wait_for_npu(index)))
//! })?;
//! let stopped = Timer::start(&Stream::open("npu:0")?)?.stop();
//! assert!(stopped.synchronises());
//! # Ok(()) }
//! ```

pub use super::host_clocked::HostClocked;
pub use super::registry::register;
pub use crate::backend::device::{Device, Quirks};
