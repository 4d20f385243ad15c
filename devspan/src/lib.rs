//! Host and GPU time per label and per iteration, without making the host wait.
//!
//! ```
//! use devspan::{profiled, span};
//!
//! #[profiled("kernel")]
//! fn relax() { /* launches GPU work and returns at once */ }
//!
//! for _ in 0..3 {
//!     relax();
//!     let length = span!("backtrace", { 6 * 7 });
//!     # assert_eq!(length, 42);
//!     // It prints a line like this one, whose times are made up:
//!     devspan::log_summary(); // [PROFILE] kernel=41.2us backtrace=1.20us #0
//! }
//! ```
//!
//! Without the cargo feature `profile`, annotations compile to nothing and summaries are empty.
//! With it, each span is timed on the host and shown to Nsight as an NVTX range. **For GPU time,
//! name the stream**: see [`Stream`].
//!
//! | To | Use |
//! |---|---|
//! | annotate | [`#[profiled]`](profiled), [`span!`], [`future!`], [`interval!`] |
//! | read | [`log_summary`], [`end_iteration`], [`take_summary`], [`totals`], [`flush`] |
//! | see kernels, idle time and waits | [`set_kernels`], or `DEVSPAN_KERNELS=1` |
//! | watch a server | [`set_window`], [`set_budget`], the option `tag`, [`Summary::open`] |
//! | keep loops or tests apart | [`Profiler`] |
//! | follow work onto other threads | [`context()`] |
//! | time the inside of a CUDA graph | [`GraphSpans`] |
#![cfg_attr(not(has_std), no_std)]
#![deny(unsafe_code)]
#![warn(missing_docs)]
// Each feature uses only part of the layers below it. With all, nothing may be unused.
#![cfg_attr(
    not(all(has_engine, has_timers, feature = "cudarc-0_19", feature = "tracing")),
    allow(dead_code, unused_imports)
)]

extern crate alloc;

// Imports run one way: each group uses only those before it. A module with an inert twin is chosen
// here and nowhere else, by the names that build.rs defines.
#[allow(missing_docs)] // Public only for the `devspan` command.
mod attach;
mod default_stream;
mod error;
#[allow(missing_docs)] // Public only for the `devspan` command.
mod filter;
#[cfg(has_std)]
mod forks;
#[allow(missing_docs)] // Public only for the `devspan` command.
mod text;

#[allow(missing_docs)] // Its raw parts are public only for the `devspan` command.
mod summary;

#[allow(missing_docs)] // Public only for the `devspan` command.
mod format;
#[cfg_attr(not(has_std), path = "inert/listeners.rs")]
mod listeners;
mod message;

#[cfg(any(has_engine, has_timers))]
mod sys;

#[cfg_attr(not(any(has_engine, has_timers)), path = "inert/backend.rs")]
mod backend;

#[allow(missing_docs)] // Public only for the macros.
mod site;

#[cfg_attr(not(has_engine), path = "inert/engine.rs")]
#[allow(missing_docs)] // Public only for the macros.
mod engine;

mod api;

#[cfg(has_timers)]
mod timers;
#[cfg(feature = "tracing")]
pub mod tracing;

#[cfg(any(feature = "metrics", feature = "metrics-0_24"))]
pub mod metrics;

pub use api::context::{Context, context};
#[doc(hidden)]
pub use api::expansion as __private;
pub use api::future::Profiled;
pub use api::graph_spans::GraphSpans;
pub use api::interval::Interval;
pub use api::monitoring;
pub use api::profiler::{FlushGuard, Profiler, ProfilerGuard};
#[doc(hidden)]
pub use api::raw as __raw;
pub use api::reading::{
    end_iteration, flush, flush_on_drop, log_summary, log_summary_with, take_summary, totals,
};
pub use api::settings::{
    set_budget, set_default_stream, set_enabled, set_filter, set_flight_recorder, set_kernels,
    set_run_file, set_trace_file, set_warmup, set_window,
};
pub use api::stream::{Stream, StreamGuard};
pub use default_stream::DefaultStream;
#[cfg(feature = "attribute")]
#[doc = include_str!("api/profiled.md")]
pub use devspan_macros::profiled;
pub use error::{Error, ErrorKind};
pub use summary::{Activity, Balance, Call, Finding, FindingKind, Kernel, OpenCall};
pub use summary::{Event, Lag, Node, Row, Scalars, Stats, Summary, Untimed, Verdict, Work};
#[cfg(has_timers)]
pub use timers::{
    bench::bench,
    device,
    device_timer::DeviceTimer,
    testing,
    timer::{StoppedTimer, Timer, TryTimeError},
};

/// Whether spans are recorded: the feature `profile` is on, and the target is Linux, Windows,
/// macOS, Android or iOS. Elsewhere `profile` builds and does nothing.
pub const ENABLED: bool = cfg!(has_engine);
