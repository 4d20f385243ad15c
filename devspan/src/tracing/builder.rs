//! The options, and the two ways to install them.

use alloc::string::String;
use alloc::sync::Arc;
use core::fmt;

use tracing_core::{Dispatch, Level, Metadata, Subscriber, dispatcher};
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

use super::rules::Rules;
use super::subscriber::SpansOnly;
use crate::error::{Error, ErrorKind};

/// Chooses which `tracing` spans are recorded, and how. Each method replaces its earlier value.
///
/// ```
/// devspan::tracing::Builder::new()
///     .only(|span| span.target().starts_with("candle"))
///     .host_only(|span| span.name() == "linear")
///     .init()?;
/// # Ok::<(), devspan::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use = "nothing is recorded until `init` or `layer`"]
pub struct Builder(Rules);

impl Builder {
    /// Every span of every level, under its own name, with device time.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves out the spans that are more verbose than `level`. candle's are all at `TRACE`.
    pub fn max_level(self, level: Level) -> Self {
        Self(Rules { max_level: level, ..self.0 })
    }

    /// Records only the spans for which `wanted` is true. devspan does not enable the others.
    pub fn only(self, wanted: impl Fn(&Metadata<'_>) -> bool + Send + Sync + 'static) -> Self {
        Self(Rules { only: Arc::new(wanted), ..self.0 })
    }

    /// Records no device events for the spans for which `host` is true.
    pub fn host_only(self, host: impl Fn(&Metadata<'_>) -> bool + Send + Sync + 'static) -> Self {
        Self(Rules { host_only: Arc::new(host), ..self.0 })
    }

    /// Labels each call site with the result of `label`, in place of its name.
    ///
    /// Spans that share a label share a row, so this tells apart two that share a name.
    pub fn label(self, label: impl Fn(&Metadata<'_>) -> String + Send + Sync + 'static) -> Self {
        Self(Rules { label: Arc::new(label), ..self.0 })
    }

    /// Sets a global subscriber that records spans and leaves events disabled.
    ///
    /// Without `profile`, it sets none.
    ///
    /// # Errors
    ///
    /// With `profile`, if the program already has a global subscriber.
    pub fn init(self) -> Result<(), Error> {
        if !crate::ENABLED {
            return Ok(());
        }
        dispatcher::set_global_default(Dispatch::new(SpansOnly::new(self.0))).map_err(|_| {
            let message = "a global tracing subscriber is already set: \
                           add devspan::tracing::layer() to it in place of calling init()";
            Error::new(ErrorKind::InvalidInput, message)
        })
    }

    /// A layer for a subscriber of your own.
    ///
    /// It brings its own filter, so other layers get no more and no less than before. A filter on
    /// the whole subscriber applies to this layer too: to time spans that you do not log, put the
    /// filter on the layer that logs, with `with_filter`.
    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(self) -> impl Layer<S> + Send + Sync {
        super::layer::new(self.0)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("max_level", &self.0.max_level).finish_non_exhaustive()
    }
}
