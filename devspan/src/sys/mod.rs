//! What devspan asks of the operating system and the standard library.

pub mod hash;
pub mod inside;
pub mod process;
pub mod settings;
pub mod stderr;
mod sync;

pub use sync::lock;
