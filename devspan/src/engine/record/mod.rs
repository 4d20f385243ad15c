//! How host times are recorded.
//!
//! A *lane* is one thread's recorder for one profiler. Its *stack* has a *frame* for each open span,
//! and its *router* knows the *cell* in which each call is counted. The cells are in a *buffer*,
//! which the collector swaps for an empty one.

pub mod buffer;
pub mod call;
mod cells;
mod claims;
pub mod edges;
pub mod lane;
mod names;
pub mod recording;
pub mod router;
pub mod sampler;
pub mod stack;
pub mod token;
