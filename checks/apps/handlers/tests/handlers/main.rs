//! Functions that other crates' macros read and call, with `#[profiled]` above and below those macros.

mod python;
mod rows;
mod tokio_test;
mod web;
