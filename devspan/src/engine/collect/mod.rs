//! From what was recorded to summaries.
//!
//! A *source* is anything that records: a lane, or a stream's log. In each *collection*, the
//! `Collector` takes what the sources have into its `Iterations`. An iteration is *complete* when it
//! has ended and every source has passed its end. Its summary then goes to each *recipient*.
//! The same figures also go into each `Series` of windows, which the `timer` cuts.

mod budget;
mod collector;
pub mod delivery;
mod hints;
mod iterations;
mod open;
mod plan;
mod reporter;
pub mod saving;
mod series;
pub mod timer;
mod watch;
pub mod windows;

pub use self::{
    collector::Collector,
    delivery::Recipient,
    plan::{Plan, Viewer},
};
