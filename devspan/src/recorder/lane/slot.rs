//! A lane's state for one place in the call tree.

use crate::recorder::tree::{Place, StreamId};

/// Its index is the number of its account.
pub struct Slot {
    pub place: Place,
    /// A running sum of the time that calls have added to this node's total. What it grows by
    /// during a call was claimed by recursive calls.
    pub claimed: u64,
    /// How many open frames keep track of `claimed`.
    pub watching: u32,
    /// For calls below a span that was passed over, and for those that its own `every` picks from.
    pub samplers: [Option<u32>; 2],
    /// The slot of this node on the stream that it ran on last.
    pub on_stream: Option<(StreamId, u32)>,
}

impl Slot {
    pub fn new(place: Place) -> Self {
        Self { place, claimed: 0, watching: 0, samplers: [None; 2], on_stream: None }
    }
}
