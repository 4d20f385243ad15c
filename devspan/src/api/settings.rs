//! What the `DEVSPAN*` variables set, from code. A call here overrides the variable.

use core::time::Duration;

use super::profiler::Profiler;
use crate::default_stream::DefaultStream;
use crate::error::Error;
use crate::{backend, engine};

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
    engine::set_filter(patterns)
}

/// Makes a default stream current wherever a primary CUDA context is and no other stream is, like
/// `DEVSPAN_STREAM`.
///
/// devspan then holds a reference to those contexts until the next [`flush`](crate::flush).
#[inline]
pub fn set_default_stream(stream: Option<DefaultStream>) {
    backend::cuda::ambient::set(stream);
    engine::settings_changed();
}

/// Switches kernel activity on or off in all profilers, like `DEVSPAN_KERNELS`. It is off at first.
///
/// While it is on, each kernel, copy and fill counts towards the spans that were open where it was
/// launched, on any stream. See [`Row::activity`](crate::Row::activity) and
/// [`Summary::findings`](crate::Summary::findings). It loads NVIDIA's CUPTI library, for good.
///
/// # Errors
///
/// With `profile`, if there is no driver or no CUPTI that matches it, or another tool such as
/// Nsight is attached. Host and event timing go on as they were.
#[inline]
pub fn set_kernels(on: bool) -> Result<(), Error> {
    engine::set_kernels(on)
}

/// Cuts a *window* from each profiler at this interval, like `DEVSPAN_WINDOW`, or stops that.
///
/// Listeners, files and the export then get windows in place of iterations. If there is none of
/// those, each window is printed as a line. The program's own iterations and reading calls stay as
/// they are. An interval under 10 ms counts as 10 ms.
#[inline]
pub fn set_window(interval: Option<Duration>) {
    engine::set_window(interval);
}

/// Keeps devspan's cost under this share of each thread's time, like `DEVSPAN_BUDGET`. 1% is
/// `0.01`.
///
/// Labels that are too short to afford are then sampled, as with `every`. Counts stay exact, and
/// estimates are marked. A share that is not above 0 and up to 1 gets a message, and changes
/// nothing.
#[inline]
pub fn set_budget(share: Option<f64>) {
    engine::set_budget(share);
}

/// Writes a line for each finished iteration of all profilers to `path`, like `DEVSPAN_OUT`.
///
/// `%r`, `%p` and `%h` stand for rank, process and host, and `%%` for `%`. An earlier run file is
/// completed first, with the open iteration so far, and `None` only does that. If the file cannot
/// be written, one message says so and the program goes on.
///
/// # Errors
///
/// With `profile`, if `path` is empty or has any other `%`, or if the process was forked while
/// devspan was setting up.
#[inline]
pub fn set_run_file(path: Option<&str>) -> Result<(), Error> {
    engine::set_run_file(path)
}

/// Writes each span of all profilers to a Chrome trace at `path`, like `DEVSPAN_TRACE`.
///
/// `path` is taken as by [`set_run_file`]. An earlier trace is completed first, and `None` only
/// does that. Device times that have not arrived by then are left out, so [`flush`](crate::flush)
/// first.
///
/// # Errors
///
/// As for [`set_run_file`].
#[inline]
pub fn set_trace_file(path: Option<&str>) -> Result<(), Error> {
    engine::set_timeline(path, None)
}

/// Like [`set_trace_file`], but keeps only each profiler's `slowest` iterations, like
/// `DEVSPAN_TRACE_SLOWEST`. While there are [windows](set_window), it keeps each label's slowest
/// calls.
///
/// # Errors
///
/// As for [`set_run_file`], and with `profile`, unless `slowest` is from 1 to 1,000.
#[inline]
pub fn set_flight_recorder(path: &str, slowest: usize) -> Result<(), Error> {
    engine::set_timeline(Some(path), Some(slowest))
}
