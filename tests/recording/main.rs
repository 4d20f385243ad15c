//! Host spans and their summaries, on a clock that the tests move.
#![cfg(feature = "profile")]

mod calls;
mod clock;
mod cpu;
mod extremes;
mod fast_path;
mod iterations;
mod killed;
mod limits;
mod mixtures;
mod overhead;
mod overlap;
#[path = "../common/polling.rs"]
mod polling;
mod printing;
mod process;
#[path = "../common/program.rs"]
mod program;
mod properties;
mod sampling;
mod settings;
mod shares;
mod sums;
#[path = "../common/table.rs"]
mod table;
mod threads;
