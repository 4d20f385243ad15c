//! How host times are recorded.
//!
//! A *lane* is one thread's recorder for one profiler. Its *stack* has a *frame* for each open span,
//! and its *router* knows the *cell* in which each call is counted. The cells are in a *buffer*,
//! which the collector swaps for an empty one.

mod board;
mod buffer;
mod call;
mod cells;
mod claims;
mod cpu;
mod edges;
mod idle;
mod lane;
mod launcher;
mod names;
mod notices;
mod recording;
mod router;
mod sampler;
mod stack;

pub use self::{
    buffer::*, call::*, edges::*, idle::*, lane::*, notices::*, recording::*, router::*,
    sampler::*, stack::*,
};
