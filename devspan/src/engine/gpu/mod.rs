//! Device spans, from their two events to their time.
//!
//! A lane's `Tracks` record an event at each end of a span, and append an *entry* for it to the
//! stream's `Log`. Later the log's `Resolver` asks the device how far it has got, and a `Walk` over
//! the finished entries turns them into times, which wait in `Batches` for the collector.

mod anchor;
mod batches;
mod entry;
mod headroom;
mod log;
mod resolver;
mod track;
mod walk;

pub use self::{batches::Batch, entry::*, headroom::*, log::*, track::*};
