//! What devspan asks of the operating system and the standard library.

pub mod background;
#[cfg(any(not(unix), test))]
mod courier;
#[cfg(unix)]
mod descriptor;
mod hash;
pub mod inside;
pub mod library;
pub mod lines;
mod local;
mod on_drop;
pub mod patience;
mod per_process;
mod prefetch;
#[cfg(unix)]
mod printer;
pub mod process;
pub mod settings;
pub mod stderr;
mod sync;
mod vec;

pub use self::{
    hash::*,
    inside::*,
    local::{INSIDE, Local, OUTSIDE, VOUCHING, local, without_vouching},
    on_drop::*,
    per_process::*,
    prefetch::*,
    settings::*,
    sync::lock,
    vec::*,
};
