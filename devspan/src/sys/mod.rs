//! What devspan asks of the operating system and the standard library.

pub mod hash;
pub mod inside;
mod local;
pub mod process;
pub mod settings;
pub mod stderr;
mod sync;
mod vec;

pub use local::local;
pub use sync::lock;
pub use vec::push_in_place;
