//! The *own* active time of each node in the call tree: its active time less that of its children.
//! It is to active time what self time is to host time.

use std::collections::HashMap;
use std::sync::LazyLock;

use devspan::__raw::{self as raw, Name};
use devspan::Node;

/// It has the shape of the call tree before the filter, so that a label does not get the time of
/// children that are not shown.
#[derive(Default)]
pub struct OwnActive {
    pub nanos: u128,
    /// That of the children, or of their children where they have none.
    below: u128,
    children: HashMap<Name, OwnActive>,
}

impl OwnActive {
    /// The parent of `nodes`.
    pub fn above(nodes: &[Node]) -> Self {
        let mut parent = Self::default();
        for node in nodes {
            let mut child = Self::above(node.children());
            let active = node.activity().map_or(child.below, |it| it.active().as_nanos());
            child.nanos = active.saturating_sub(child.below);
            parent.below += active;
            parent.children.insert(raw::parts_of_row(node.row()).0.clone(), child);
        }
        parent
    }

    pub fn child(&self, name: &Name) -> &Self {
        static NONE: LazyLock<OwnActive> = LazyLock::new(OwnActive::default);
        self.children.get(name).unwrap_or(&NONE)
    }

    /// The sum over all places of each name.
    pub fn by_name(&self) -> HashMap<&Name, u128> {
        let (mut sums, mut parents) = (HashMap::new(), vec![self]);
        while let Some(parent) = parents.pop() {
            for (name, child) in &parent.children {
                *sums.entry(name).or_default() += child.nanos;
                parents.push(child);
            }
        }
        sums
    }
}
