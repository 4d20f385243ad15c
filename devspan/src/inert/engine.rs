//! The twin of `engine` for builds without `profile`. It records nothing.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::task::Poll;
use core::time::Duration;

use crate::backend::Handle;
use crate::error::Error;
use crate::site::{Description, Options, Site, ThreadBound};
use crate::summary::{Record, Summary};

/// There is never a profiler.
#[derive(Clone)]
pub enum ProfilerRef {}

pub fn current_profiler() -> Option<ProfilerRef> {
    None
}

pub fn new_profiler(_: &str, _: Option<fn() -> u64>) -> Option<ProfilerRef> {
    None
}

pub fn in_this_process(profiler: &ProfilerRef) -> Cow<'_, ProfilerRef> {
    Cow::Borrowed(profiler)
}

impl ProfilerRef {
    pub fn end_iteration(&self) -> Vec<Summary> {
        match *self {}
    }

    pub fn log_summary(&self, _: &str) {}

    pub fn take_summary(&self) -> Summary {
        match *self {}
    }

    pub fn totals(&self) -> Summary {
        match *self {}
    }

    pub fn flush(&self) {}

    pub fn set_enabled(&self, _: bool) {}

    pub fn set_warmup(&self, _: u64) {}
}

pub fn set_filter(_: &str) -> Result<(), Error> {
    Ok(())
}

pub fn set_kernels(_: bool) -> Result<(), Error> {
    Ok(())
}

pub fn set_run_file(_: Option<&str>) -> Result<(), Error> {
    Ok(())
}

pub fn set_timeline(_: Option<&str>, _: Option<usize>) -> Result<(), Error> {
    Ok(())
}

pub fn set_window(_: Option<Duration>) {}

pub fn set_budget(_: Option<f64>) {}

pub fn set_exporting(_: bool) {}

pub fn settings_changed() {}

#[inline(always)]
pub fn record_event(_: &str, _: Record) {}

/// It has no `Drop`, so it leaves no code. Like the real one, it is neither `Send` nor `Sync`.
pub struct Span(ThreadBound);

impl Span {
    pub const INERT: Self = Self(PhantomData);

    pub fn enter(_: &'static Site) -> Self {
        Self::INERT
    }

    pub fn enter_sampled(_: &'static Site) -> Self {
        Self::INERT
    }

    pub fn enter_with(_: &'static Site, _: Options<'_>) -> Self {
        Self::INERT
    }

    pub fn touch(&self) {}
}

pub struct Task;

impl Task {
    pub const INERT: Self = Self;

    pub fn new(_: &'static Site, _: Options<'_>) -> Self {
        Self
    }

    #[inline(always)]
    pub fn poll<T>(&mut self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        poll()
    }
}

pub struct Interval;

impl Interval {
    pub const INERT: Self = Self;

    pub fn start(_: &'static Site, _: Options<'_>) -> Self {
        Self
    }
}

pub struct ForeignSites;

impl ForeignSites {
    pub fn new() -> Self {
        Self
    }

    pub fn find(&self, _: usize, _: impl Fn() -> Option<Description>) -> Option<u16> {
        None
    }

    pub fn enter(&self, _: u16, _: u64) {}

    pub fn exit(&self, _: u64, _: impl FnOnce() -> Option<u16>) {}
}

pub struct Entered;

impl Entered {
    pub fn new(_: &ProfilerRef) -> Self {
        Self
    }
}

#[derive(Clone)]
pub struct Context;

impl Context {
    pub fn current() -> Self {
        Self
    }

    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

pub struct GraphSpans;

impl GraphSpans {
    pub fn new(_: &Handle) -> Self {
        Self
    }

    pub fn capture<R>(&mut self, capture: impl FnOnce() -> R) -> R {
        capture()
    }

    pub fn wait(&self) {}

    pub fn replay<R>(&mut self, launch: impl FnOnce() -> R) -> R {
        launch()
    }

    pub fn release(&mut self) {}
}

/// Type-checks the call without making it, and gives the inert `$type` in its place.
///
/// rustc checks an arm that cannot be reached, and removes it before it works out drops. Code under
/// `if false` stays until after that, and leaves drop flags in unoptimised builds.
#[doc(hidden)]
#[macro_export]
macro_rules! __begin {
    ($type:ident::$begin:ident, $($argument:expr),*) => {
        match () {
            _ => $crate::__private::$type::INERT,
            _ => $crate::__private::$type::$begin($($argument),*),
        }
    };
}

/// Chooses between the two versions that the attribute writes of a function with a future.
#[doc(hidden)]
#[macro_export]
macro_rules! __by_mode {
    (off { $($off:tt)* } on $on:tt) => { $($off)* };
}

/// Borrowing the guard keeps it in a future's state, so `Send` is refused as with `profile`.
#[doc(hidden)]
#[macro_export]
macro_rules! __hold {
    ($guard:ident) => {
        match () {
            _ => {}
            _ => $guard.touch(),
        }
    };
}
