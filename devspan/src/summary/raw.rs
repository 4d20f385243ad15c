//! A summary's figures by place in the call tree, as files hold them.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use super::event::Events;
use super::measures::Measures;
use super::row::Name;

/// What a [`Summary`](super::Summary) is made of. Rows and the tree are derived from it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawSummary {
    /// The name of the profiler, unless it is the global one.
    pub profiler: Option<Arc<str>>,
    pub iteration: u64,
    /// For totals, how many ended iterations they hold.
    pub totals_of: Option<u64>,
    pub wall: Duration,
    /// A parent comes before its children.
    pub paths: Vec<Path>,
    pub parts: Vec<Part>,
    pub events: Events,
}

/// A place in the call tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    pub parent: Option<usize>,
    pub name: Name,
    /// An interval has a row, but is outside the call tree.
    pub is_interval: bool,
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
