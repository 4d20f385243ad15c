//! CUPTI, NVIDIA's library for profilers, found and loaded at run time.
//!
//! While devspan is its *subscriber*, it reports each driver call on the calling thread. Later it
//! delivers a *record* of each kernel, copy and fill, in *buffers* that devspan has lent it. A call
//! and its records share a *correlation* ID. CUPTI holds its own locks during callbacks, so no lock
//! that a callback takes is ever held while CUPTI is called.
#![allow(unsafe_code)]

mod abi;
pub mod buffers;
mod kernel_names;
mod library;
mod purpose;
mod record;
mod search;
mod subscriber;

pub use self::{kernel_names::*, library::Cupti, purpose::Purpose, record::*, subscriber::*};
