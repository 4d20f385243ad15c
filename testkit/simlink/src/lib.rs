//! The simulated driver, the simulated CUPTI and a test are three binaries that meet at run time.
//! These are the types that pass between them, or that both libraries need.

pub mod control;
pub mod driver;
mod out;
mod record;

pub use out::Out;
pub use record::{Activity, Interval, Memory, Name, Record};
