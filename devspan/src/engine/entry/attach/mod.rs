//! Lets the `devspan` command attach to a running process, through a Unix socket. Each connection
//! is a *guest*. While it stays, spans are recorded even if the program has them off, and it gets
//! windows or a timeline. `crate::attach` has the protocol.

mod guest;
mod socket;

pub use guest::listen;
