//! What the `DEVSPAN*` variables set, from code. A call here overrides the variable.

use super::profiler::Profiler;
use crate::default_stream::DefaultStream;
use crate::error::Error;
use crate::{backend, recorder};

/// Switches the current profiler on or off. `DEVSPAN=0` makes every profiler start off.
///
/// Spans that are already open are still counted.
#[inline]
pub fn set_enabled(enabled: bool) {
    Profiler::current().set_enabled(enabled);
}

/// Leaves the current profiler's first `iterations` out of its totals, like `DEVSPAN_WARMUP`.
///
/// They are still delivered. Iterations that have already ended are not affected.
#[inline]
pub fn set_warmup(iterations: u64) {
    Profiler::current().set_warmup(iterations);
}

/// Records only some labels, in all profilers, like `DEVSPAN_FILTER`.
///
/// `attn*,-attn_mask` keeps the labels that start with `attn`, except `attn_mask`. With only
/// exclusions, or no pattern at all, every other label is kept. The children of a span that is left
/// out move up to its parent.
///
/// # Errors
///
/// With `profile`, if a `-` has no pattern after it.
#[inline]
pub fn set_filter(patterns: &str) -> Result<(), Error> {
    recorder::set_filter(patterns)
}

/// Makes a default stream current wherever a primary CUDA context is and no other stream is, like
/// `DEVSPAN_STREAM`.
///
/// devspan then holds a reference to those contexts until the next [`flush`](crate::flush).
#[inline]
pub fn set_default_stream(stream: Option<DefaultStream>) {
    backend::cuda::ambient::set(stream);
    recorder::settings_changed();
}
