//! A summary's figures before anything is estimated from them, as files hold them.
//!
//! A *path* is a place in the call tree, and a *part* has the figures of one path on one stream.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use super::activity::{Activity, RawActivity};
use super::call::OpenCall;
use super::event::Events;
use super::measures::Measures;
use crate::text::Name;

/// What a [`Summary`](crate::Summary) is made of. Rows and the tree are derived from it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawSummary {
    /// The name of the profiler, unless it is the global one.
    pub profiler: Option<Arc<str>>,
    pub iteration: u64,
    /// A timer cut it. For totals, `totals_of` then counts windows.
    pub is_window: bool,
    /// It was made when its profiler closed, so what is open will never be counted.
    pub is_last: bool,
    /// For totals, how many ended iterations they hold.
    pub totals_of: Option<u64>,
    pub wall: Duration,
    /// The time that spans covered on the busiest stream. It is 0 if unknown.
    pub stream_time: Duration,
    /// The most threads that recorded at once. It is 0 in files whose samples have no weights.
    pub threads: u32,
    /// A parent comes before its children.
    pub paths: Vec<Path>,
    pub parts: Vec<Part>,
    pub events: Events,
    /// Of all work, if activity was on.
    pub activity: Option<Box<Activity>>,
    /// Oldest first.
    pub open: Vec<OpenCall>,
}

impl RawSummary {
    /// The open calls that a line lists.
    pub fn notably_open(&self) -> impl Iterator<Item = &OpenCall> {
        self.open.iter().filter(|call| self.is_last || (self.is_window && call.age() >= self.wall))
    }

    /// Turns the sums of activity, its own and those of its `parts`, into what a summary shows.
    pub(super) fn settle_activity(&mut self, parts: &mut [impl AsMut<Measures>]) {
        if self.totals_of.is_some() || self.is_window {
            let of_parts = parts.iter_mut().filter_map(|part| part.as_mut().details.if_any());
            let all = of_parts.map(|details| &mut details.activity).chain([&mut self.activity]);
            for activity in all.flatten() {
                activity.0.sums.join_iterations();
            }
        }
        if let Some(Activity(RawActivity { sums, devices, .. })) = self.activity.as_deref_mut() {
            let time = sums.watched_time.saturating_mul((*devices).max(1));
            sums.take_in_carried_idle(time.saturating_sub(sums.active));
        }
    }
}

/// A place in the call tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    pub parent: Option<usize>,
    pub name: Name,
    /// An interval has a row, but is outside the call tree.
    pub is_interval: bool,
    /// One call in this many is timed. Calls with different strides are scaled up apart.
    pub stride: u32,
}

/// The calls at one place in the call tree that ran on one stream, or on none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub path: usize,
    pub stream: Option<Arc<str>>,
    pub measures: Measures,
}

impl AsMut<Measures> for Part {
    fn as_mut(&mut self) -> &mut Measures {
        &mut self.measures
    }
}
