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

use std::sync::Arc;

use crate::api::stream::Stream;
pub use crate::backend::device::{Device, Quirks};
pub use crate::backend::host_clocked::HostClocked;
use crate::backend::registry;
use crate::error::Error;

/// Lets [`Stream::open`] find a device as `name` or `name:3`. `open` gets the number, or 0.
///
/// # Errors
///
/// If the name is taken, is empty or holds a colon.
pub fn register(
    name: &str,
    open: impl Fn(usize) -> Result<Stream, Error> + Send + Sync + 'static,
) -> Result<(), Error> {
    registry::register(name, Arc::new(move |index| Ok(open(index)?.0.clone())))
}
