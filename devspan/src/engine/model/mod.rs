//! What the rest of the engine speaks in: clocks, names and paths, figures and switches.

pub mod clock;
pub mod exchange;
pub mod nvtx;
mod spin;
pub mod switches;
pub mod tally;
pub mod tree;
