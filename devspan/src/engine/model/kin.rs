//! IDs for single calls, and how one call is related to others. Summaries add calls up, but the
//! timeline and the lists of open calls need to tell them apart.

use super::tree::NodeId;
use crate::summary::Tag;
use crate::sys::SPREAD;

/// It is computed from a call's node and start, so a span need not store or count one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct CallId(pub u64);

/// Where a future, or a job that a context carries, belongs among other calls.
#[derive(Clone, Copy, Default)]
pub struct Kin {
    pub own: CallId,
    pub parent: CallId,
    /// The future whose line of the timeline it is drawn on: its own, or that of one that it nests
    /// in.
    pub line: CallId,
}

/// A call that has not ended.
#[derive(Clone)]
pub struct Open {
    pub node: NodeId,
    pub start: u64,
    pub tag: Option<Tag>,
    /// How many younger calls of its label are left out.
    pub unlisted: u64,
}

impl CallId {
    pub const NONE: Self = Self(0);

    pub fn of(node: NodeId, start: u64) -> Self {
        Self((start ^ u64::from(node.0).wrapping_mul(SPREAD)).max(1))
    }
}
