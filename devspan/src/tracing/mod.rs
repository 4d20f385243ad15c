//! Records the spans of the `tracing` crate, such as those inside candle's models.
//!
//! Each time that a span is entered counts as one call, with host time, an NVTX range and device
//! time on the current stream. A program without a subscriber needs one line:
//!
//! ```
//! devspan::tracing::init()?;
//! # Ok::<(), devspan::Error>(())
//! ```
//!
//! One that has a subscriber adds [`layer`] to it. Either must be in place before the spans are
//! built, which for candle is when the model is loaded. [`Builder`] narrows what is recorded.
//!
//! Without the feature `profile`, all of this does nothing and enables no span.

mod builder;
mod layer;
mod recent;
mod rules;
mod subscriber;

pub use builder::Builder;
pub use tracing_core::{Level, Metadata};

use tracing_core::Subscriber;
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

use crate::error::Error;

/// Records every span, in a program that has no subscriber.
///
/// # Errors
///
/// As for [`Builder::init`].
pub fn init() -> Result<(), Error> {
    Builder::new().init()
}

/// A layer that records every span. See [`Builder::layer`].
pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> + Send + Sync {
    Builder::new().layer()
}
