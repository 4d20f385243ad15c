//! Host spans and their summaries, on a clock that the tests move.
#![cfg(feature = "profile")]

mod clock;
mod fast_path;
mod iterations;
mod limits;
mod printing;
mod process;
mod properties;
mod sampling;
mod settings;
mod sums;
mod threads;
