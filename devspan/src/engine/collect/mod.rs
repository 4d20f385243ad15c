//! From what was recorded to summaries.
//!
//! A *source* is anything that records: a thread's lane, a stream's log or a lane's log of driver
//! calls. In each *collection*, the `Collector` takes what the sources have into its `Iterations`.
//! An iteration is *complete* when the program has ended it and no source has more figures to come
//! for it. The `Reporter` then makes its summary, and `delivery` hands that out.
//!
//! A server has no iterations, so the same figures can also go into a `Series` of *windows*, which
//! the `timer` thread cuts at an interval.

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
