//! Profilers besides the global one.

use alloc::vec::Vec;
use core::marker::PhantomData;

use super::ThisThreadOnly;
use crate::engine::{self, Entered, ProfilerRef};
use crate::summary::Summary;
use crate::summary::line::DEFAULT_PREFIX;

/// A set of spans with iterations of its own, for one loop of several or for one test.
///
/// ```
/// let decode = devspan::Profiler::new("decode");
/// {
///     let _entered = decode.enter();
///     devspan::span!("sample");
/// }
/// assert_eq!(decode.take_summary().get("sample").is_some(), devspan::ENABLED);
/// ```
///
/// Clones share one profiler. When the last is dropped, it prints what the global one prints at
/// exit: the lines not yet printed, or the totals if it was never read.
#[derive(Clone)]
pub struct Profiler(Option<ProfilerRef>);

impl Profiler {
    /// A profiler whose tables carry `name`. Its first iteration starts now.
    #[must_use]
    pub fn new(name: &str) -> Self {
        Self(engine::new_profiler(name, None))
    }

    /// A profiler that reads host time, in nanoseconds, from `now`. It makes tests exact.
    ///
    /// For spans on a stream, `now` must keep the device's pace: it decides lags, and whether two
    /// spans are close enough to share an event.
    #[must_use]
    pub fn with_clock(name: &str, now: fn() -> u64) -> Self {
        Self(engine::new_profiler(name, Some(now)))
    }

    /// The one that this thread has entered, or the global one.
    #[inline]
    pub(super) fn current() -> Self {
        Self(engine::current_profiler())
    }

    /// Sends this thread's spans and the free functions here, until the guard is dropped.
    #[inline]
    pub fn enter(&self) -> ProfilerGuard {
        ProfilerGuard { _entered: self.0.as_ref().map(Entered::new), _thread: PhantomData }
    }

    /// [`end_iteration`](crate::end_iteration) on this profiler.
    #[inline]
    pub fn end_iteration(&self) -> Vec<Summary> {
        self.ask(|profiler| profiler.end_iteration())
    }

    /// [`log_summary`](crate::log_summary) on this profiler.
    #[inline]
    pub fn log_summary(&self) {
        self.log_summary_with(DEFAULT_PREFIX);
    }

    /// [`log_summary_with`](crate::log_summary_with) on this profiler.
    #[inline]
    pub fn log_summary_with(&self, prefix: &str) {
        self.ask(|profiler| profiler.log_summary(prefix));
    }

    /// [`take_summary`](crate::take_summary) on this profiler.
    #[inline]
    pub fn take_summary(&self) -> Summary {
        self.ask(|profiler| profiler.take_summary())
    }

    /// [`totals`](crate::totals) of this profiler.
    #[inline]
    pub fn totals(&self) -> Summary {
        self.ask(|profiler| profiler.totals())
    }

    /// [`flush`](crate::flush) on this profiler.
    #[inline]
    pub fn flush(&self) {
        self.ask(|profiler| profiler.flush());
    }

    /// [`flush_on_drop`](crate::flush_on_drop) for this profiler.
    #[inline]
    pub fn flush_on_drop(&self) -> FlushGuard {
        FlushGuard(self.clone())
    }

    /// [`set_enabled`](crate::set_enabled) for this profiler.
    #[inline]
    pub fn set_enabled(&self, enabled: bool) {
        self.ask(|profiler| profiler.set_enabled(enabled));
    }

    /// [`set_warmup`](crate::set_warmup) for this profiler.
    #[inline]
    pub fn set_warmup(&self, iterations: u64) {
        self.ask(|profiler| profiler.set_warmup(iterations));
    }

    #[inline]
    fn ask<T: Default>(&self, question: impl FnOnce(&ProfilerRef) -> T) -> T {
        self.0.as_ref().map(|it| question(&engine::in_this_process(it))).unwrap_or_default()
    }
}

/// Keeps a [`Profiler`] entered on this thread.
#[must_use = "spans go to the profiler only while the guard lives: write `let _entered = ...`"]
pub struct ProfilerGuard {
    _entered: Option<Entered>,
    _thread: ThisThreadOnly,
}

/// Calls [`flush`](crate::flush) when dropped.
#[derive(Debug)]
#[must_use = "this flushes at once: write `let _flush = ...`"]
pub struct FlushGuard(Profiler);

impl Drop for FlushGuard {
    #[inline]
    fn drop(&mut self) {
        self.0.flush();
    }
}

same_in_both_modes!(Profiler, ProfilerGuard);
