//! The engine behind the feature `profile`. `inert/engine.rs` is its twin.
//!
//! A span comes in through `entry`. Its thread adds the host time to a buffer of its own
//! (`record`), and appends the span's two device events to the log of its stream (`gpu`). CUPTI's
//! records of kernels come in through `activity`. Each `profiler` has one collector (`collect`),
//! which drains all three into iterations and gives their summaries to the program and to the files
//! (`output`).

mod activity;
mod collect;
mod entry;
mod gpu;
mod model;
mod output;
mod profiler;
mod record;

pub use entry::environment::new_profiler;
pub use entry::events::record_event;
pub use entry::foreign::ForeignSites;
pub use entry::graph::GraphSpans;
pub use entry::interval::Interval;
pub use entry::kernels::set_kernels;
pub use entry::scope::{Context, Entered, current_profiler};
pub use entry::settings::{set_budget, set_exporting, set_run_file, set_timeline, set_window};
pub use entry::span::Span;
pub use entry::task::Task;
pub use model::switches::{changed as settings_changed, set_filter};
pub use profiler::{ProfilerRef, in_this_process};

/// Begins a span, future or interval. The outer block ends the temporaries of the options, and the
/// inner one hides the static from them.
#[doc(hidden)]
#[macro_export]
macro_rules! __begin {
    ($type:ident::$begin:ident, $site:expr $(, $options:expr)?) => {{
        $crate::__private::$type::$begin(
            $site,
            {
                static MUTE: $crate::__private::Mute = $crate::__private::Mute::new();
                &MUTE
            },
            $($options)?
        )
    }};
}

/// Chooses between the two versions that the attribute writes of a function with a future.
#[doc(hidden)]
#[macro_export]
macro_rules! __by_mode {
    (off $off:tt on { $($on:tt)* }) => { $($on)* };
}

/// Only the inert guard needs help to stay alive.
#[doc(hidden)]
#[macro_export]
macro_rules! __hold {
    ($guard:ident) => {};
}
