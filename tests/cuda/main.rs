//! Device spans on CUDA: on the simulated driver, or with `RIG_GPU=real` on a GPU.
#![cfg(feature = "profile")]

mod bounds;
mod capture;
mod cost;
mod default_stream;
mod drivers;
mod faults;
mod graph_spans;
mod hint;
mod iterations;
mod launch_queue;
mod lifetime;
#[path = "../common/polling.rs"]
mod polling;
mod random;
mod shares;
mod signatures;
mod streams;
mod support;
#[path = "../common/table.rs"]
mod table;
mod tree;
mod verdicts;
