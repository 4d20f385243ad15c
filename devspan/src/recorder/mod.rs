//! The engine behind the feature `profile`. `inert/recorder.rs` is its twin.
//!
//! A thread writes spans into its `Lane`, which hands them to readers through a `Mailbox`. A reader
//! empties all mailboxes into the profiler's `Ledger`, and that gives summaries.

mod clock;
mod control;
mod device;
mod exchange;
mod foreign;
mod graph_spans;
mod lane;
mod mailbox;
mod nvtx;
mod output;
mod reading;
mod scope;
mod session;
mod span;
mod spin;
mod tally;
mod task;
mod thread;
mod tree;

pub use control::changed as settings_changed;
pub use foreign::ForeignSites;
pub use graph_spans::GraphSpans;
pub use scope::{Context, Entered};
pub use session::Recorder;
pub use span::Span;
pub use task::{Interval, Task};

use crate::error::Error;
use crate::summary::event::Record;
use crate::sys::lock;

/// Adds a record of `monitoring` to the current profiler.
#[inline]
pub fn record(name: &str, record: Record) {
    if control::Switches::glimpse().all_are_off() {
        return;
    }
    thread::with_locks(|thread| {
        let shared = thread.recorder().shared();
        if shared.is_on() {
            lock(&shared.events).add(name, record);
            nvtx::Title(name, None).mark();
            if output::timeline::is_on() {
                thread.current_lane().trace_record(name, record);
            }
        }
    });
}

pub fn set_filter(patterns: &str) -> Result<(), Error> {
    thread::with_locks(|_| control::set_filter(patterns)).unwrap_or(Ok(()))
}

pub fn set_run_file(path: Option<&str>) -> Result<(), Error> {
    output::Choice::run_file(path).map(reading::choose_file)
}

pub fn set_timeline(path: Option<&str>, slowest: Option<usize>) -> Result<(), Error> {
    output::Choice::timeline(path, slowest).map(reading::choose_file)
}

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
