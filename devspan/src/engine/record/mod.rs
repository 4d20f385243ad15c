//! How host times are recorded.
//!
//! A *lane* is one thread's recorder for one profiler. Its *stack* has a *frame* for each open span,
//! and its *router* knows the *cell* in which each call is counted. The cells are in a *buffer*,
//! which the collector swaps for an empty one. Most calls get there in batches, by way of a *journal*.

mod board;
mod buffer;
mod call;
mod cells;
mod claims;
mod cpu;
mod detached;
mod edges;
pub mod fast;
mod fold;
mod idle;
mod lane;
mod launcher;
mod names;
mod notices;
mod reader;
mod recording;
mod router;
mod sampler;
mod stack;
mod writer;

pub use self::{
    call::*, detached::*, edges::*, idle::*, lane::*, notices::*, reader::*, recording::*,
    router::*, sampler::*, stack::*,
};
