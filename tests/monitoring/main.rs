//! Listeners, with and without `profile`, and events in summaries.

mod allocator;
mod listeners;
#[cfg(feature = "profile")]
mod summaries;
mod support;
