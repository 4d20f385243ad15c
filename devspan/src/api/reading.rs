//! Reading the current profiler: the one that this thread has entered, or the global one.

use alloc::vec::Vec;

use super::profiler::{FlushGuard, Profiler};
use crate::summary::Summary;

/// Ends the iteration, and returns those that have finished on the device, oldest first.
///
/// It never waits for a device, so while the host runs ahead it returns earlier iterations, or
/// none. Only this call delivers them, once. For the last ones, call [`flush`] and then this again.
#[inline]
pub fn end_iteration() -> Vec<Summary> {
    Profiler::current().end_iteration()
}

/// Ends the iteration, and prints on stderr a line for each that has finished on the device.
/// The times in this one are made up:
///
/// ```text
/// [PROFILE] kernel=41.2us(gpu=1.23s) commit=45.6ms #7
/// ```
///
/// It never waits for a device. It prints only the iterations that it ended and that have spans.
#[inline]
pub fn log_summary() {
    Profiler::current().log_summary();
}

/// [`log_summary`] with `prefix` in place of `[PROFILE]`. The prefix stays with the iteration that
/// this call ends, however late its line is printed.
#[inline]
pub fn log_summary_with(prefix: &str) {
    Profiler::current().log_summary_with(prefix);
}

/// Ends the iteration, **waits** for the device to reach the end of its spans, and returns it.
///
/// Earlier iterations that have not been delivered are kept.
#[inline]
pub fn take_summary() -> Summary {
    Profiler::current().take_summary()
}

/// The whole run so far, the open iteration and pending calls included. It never waits.
#[inline]
pub fn totals() -> Summary {
    Profiler::current().totals()
}

/// **Waits** for the device times of all spans that have ended, and prints the lines not yet
/// printed.
///
/// It does not end the iteration. Iterations ended by [`end_iteration`] are kept for its next call.
#[inline]
pub fn flush() {
    Profiler::current().flush();
}

/// A guard that calls [`flush`] when dropped, so that the last iterations get their GPU times.
///
/// Without a flush, their lines are printed at exit with `gpu=pending`.
#[inline]
pub fn flush_on_drop() -> FlushGuard {
    Profiler::current().flush_on_drop()
}
