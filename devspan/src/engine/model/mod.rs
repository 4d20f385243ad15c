//! What the rest of the engine speaks in: clocks, names and paths, figures and switches.

mod clock;
mod exchange;
mod journal;
mod kin;
pub mod nvtx;
mod nvtx_core;
pub mod room;
mod spin;
pub mod switches;
mod tally;
mod token;
mod tree;

pub use self::{
    clock::*, exchange::*, journal::*, kin::*, nvtx::*, switches::*, tally::*, token::*, tree::*,
};
