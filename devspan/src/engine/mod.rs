//! The engine behind the feature `profile`. `inert/engine.rs` is its twin.
//!
//! Recording only appends, and one collector resolves. Through an `entry`, a thread `record`s host
//! times into its own buffer, and appends the events of device spans to a `gpu` log. A `profiler`'s
//! `collect`or drains both into iterations, and gives their summaries to the program and to `output`.
//! CUPTI's records of kernels reach it through `activity`.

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
pub use entry::kernels::set_kernels;
pub use entry::scope::{Context, Entered, current_profiler};
pub use entry::settings::{set_budget, set_exporting, set_run_file, set_timeline, set_window};
pub use entry::span::Span;
pub use entry::task::{Interval, Task};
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
