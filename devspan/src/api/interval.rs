//! The handle behind `interval!`.

use crate::engine;

/// Work that [`interval!`](crate::interval) began. It ends when dropped, on any thread.
#[must_use = "the interval ends at once: write `let interval = ...`"]
pub struct Interval {
    pub(super) _open: engine::Interval,
}

impl Interval {
    /// Ends the interval now.
    #[inline]
    pub fn end(self) {}
}

same_in_both_modes!(Interval);
