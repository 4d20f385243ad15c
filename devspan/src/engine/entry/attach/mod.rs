//! The way in for the `devspan` command. Each connection is a *guest*, which has a thread of its own and
//! switches things on for as long as it stays. `crate::attach` has the protocol.

mod guest;
mod socket;

pub use guest::listen;
