//! A profiler's names and call paths. Lanes cache what they need, so this is the cold path.
//!
//! A *node* is a name under one chain of parents, and a *place* is a node on one stream or on none.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;
use std::sync::Arc;

use super::room::{self, Room};
use crate::sys::QuickMap;
use crate::text::{NO_SPAN, Name, OVERFLOW};

/// Labels, counting each key of a label as one.
const MOST_NAMES: usize = 100_000;
const MOST_NODES: usize = 250_000;
/// Different labels inside one another. Recursion does not count.
const MOST_DEPTH: u32 = 1_000;
const MOST_KEYS_PER_LABEL: usize = 1_024;
const MOST_STREAM_NAMES: usize = 256;
/// The memory that a node and a name take, with what the collector keeps for each.
const NODE_BYTES: usize = 700;
const NAME_BYTES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NameId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(NonZeroU32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub node: NodeId,
    pub stream: Option<StreamId>,
}

impl NodeId {
    pub const ROOT: Self = Self(0);
    /// The parent of all intervals.
    pub const INTERVALS: Self = Self(1);
    pub const OVERFLOW: Self = Self(2);
}

impl NameId {
    const OVERFLOW: Self = Self(0);
}

impl Place {
    pub fn host(node: NodeId) -> Self {
        Self { node, stream: None }
    }
}

impl Hash for Place {
    /// As one word, which takes a third of the time.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let stream = self.stream.map_or(0, |stream| stream.0.get());
        hasher.write_u64(u64::from(stream) << 32 | u64::from(self.node.0));
    }
}

#[derive(Clone, Copy)]
pub struct Node {
    pub parent: NodeId,
    pub name: NameId,
    /// One call in this many is timed. Each stride has its own node, so samples of one weight add
    /// up.
    pub stride: u32,
    depth: u32,
}

/// Where a call is counted.
#[derive(Clone, Copy)]
pub struct Step {
    pub node: NodeId,
    /// The node is above the caller. The call's children then stay under the caller, so a path
    /// lists just the labels that are open, each once.
    pub is_recursive: bool,
}

pub struct Tree {
    nodes: Vec<Node>,
    children: QuickMap<(NodeId, NameId, u32), NodeId>,
    names: Vec<Name>,
    name_ids: QuickMap<Name, NameId>,
    keys: QuickMap<&'static str, Vec<NameId>>,
    streams: Vec<Arc<str>>,
    /// Whether any site lacks the `host` option.
    pub could_use_a_stream: bool,
    /// The strides that the budget has given to labels, and the labels that it must leave alone.
    pub strides: QuickMap<&'static str, u32>,
    pub always_timed: QuickMap<&'static str, ()>,
    room: Room<true>,
}

impl Tree {
    pub fn new() -> Self {
        let fixed = Node { parent: NodeId::ROOT, name: NameId::OVERFLOW, stride: 1, depth: 0 };
        Self {
            nodes: vec![fixed; 3],
            children: QuickMap::default(),
            names: vec![Name { label: OVERFLOW.into(), key: None }],
            name_ids: QuickMap::default(),
            keys: QuickMap::default(),
            streams: vec![OVERFLOW.into()],
            could_use_a_stream: false,
            strides: QuickMap::default(),
            always_timed: QuickMap::default(),
            room: Room::default(),
        }
    }

    /// Its share of the bound on memory.
    pub fn bytes(&self) -> usize {
        self.room.bytes()
    }

    /// Whether half of all nodes are taken. Each stride that the budget chooses takes nodes of its
    /// own, and those must not crowd out new labels.
    pub fn is_crowded(&self) -> bool {
        self.children.len() > MOST_NODES / 2
    }

    pub fn has_sites(&self) -> bool {
        !self.children.is_empty()
    }

    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id.0 as usize]
    }

    pub fn name(&self, id: NameId) -> &Name {
        &self.names[id.0 as usize]
    }

    pub fn name_at(&self, node: NodeId) -> &Name {
        self.name(self.node(node).name)
    }

    pub fn label(&self, node: NodeId) -> &'static str {
        static_label(self.name_at(node))
    }

    pub fn stream(&self, id: StreamId) -> &Arc<str> {
        &self.streams[id.0.get() as usize - 1]
    }

    pub fn name_id(&mut self, label: &'static str, key: Option<&str>) -> NameId {
        let name = Name { label: Cow::Borrowed(label), key: key.map(Arc::from) };
        if let Some(&id) = self.name_ids.get(&name) {
            return id;
        }
        if self.names.len() > MOST_NAMES || room::is_full() {
            return NameId::OVERFLOW;
        }
        let id = NameId(self.names.len() as u32);
        if key.is_some_and(|key| key != OVERFLOW) {
            if self.all_keys(label).is_some() {
                return self.name_id(label, Some(OVERFLOW));
            }
            self.keys.entry(label).or_default().push(id);
        }
        self.room.take(NAME_BYTES + key.map_or(0, str::len));
        self.names.push(name.clone());
        self.name_ids.insert(name, id);
        id
    }

    /// The keys of `label`, once it can take no more.
    pub fn all_keys(&self, label: &str) -> Option<&[NameId]> {
        let keys = self.keys.get(label).map_or(&[][..], Vec::as_slice);
        (keys.len() >= MOST_KEYS_PER_LABEL || self.names.len() > MOST_NAMES).then_some(keys)
    }

    pub fn stream_id(&mut self, name: &Arc<str>) -> StreamId {
        let at = self.streams.iter().position(|known| known == name).unwrap_or_else(|| {
            if self.streams.len() > MOST_STREAM_NAMES {
                return 0;
            }
            self.streams.push(Arc::clone(name));
            self.streams.len() - 1
        });
        StreamId(NonZeroU32::MIN.saturating_add(at as u32))
    }

    /// `node`, each node above it, and last the root.
    pub fn lineage(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&id| (id != NodeId::ROOT).then(|| self.node(id).parent))
    }

    /// The innermost node that has both below it. A parent's ID is lower than its children's.
    pub fn common(&self, mut one: NodeId, mut other: NodeId) -> NodeId {
        while one != other {
            (one, other) = (one.min(other), self.node(one.max(other)).parent);
        }
        one
    }

    /// The node of the work that is launched outside every span.
    pub fn outside(&mut self) -> NodeId {
        self.child(NodeId::ROOT, &Name { label: NO_SPAN.into(), key: None }, 1)
    }

    /// Where a span of `name` leads from `parent`.
    pub fn child(&mut self, parent: NodeId, name: &Name, stride: u32) -> NodeId {
        let name = self.name_id(static_label(name), name.key.as_deref());
        let step = self.step(parent, name, stride);
        if step.is_recursive { parent } else { step.node }
    }

    /// Finds or adds the node for a call of `name` from `caller`.
    pub fn step(&mut self, caller: NodeId, name: NameId, stride: u32) -> Step {
        let to = |node| Step { node, is_recursive: false };
        if caller == NodeId::OVERFLOW {
            return Step { node: NodeId::OVERFLOW, is_recursive: true };
        }
        if let Some(&child) = self.children.get(&(caller, name, stride)) {
            return to(child);
        }
        let mut open = self.lineage(caller).take_while(|&id| id > NodeId::OVERFLOW);
        if let Some(node) = open.find(|&id| self.node(id).name == name) {
            return Step { node, is_recursive: true };
        }
        drop(open);
        let depth = self.node(caller).depth + 1;
        let is_full = self.children.len() >= MOST_NODES || room::is_full();
        if name == NameId::OVERFLOW || depth > MOST_DEPTH || is_full {
            return to(NodeId::OVERFLOW);
        }
        self.room.take(NODE_BYTES);
        let child = NodeId(self.nodes.len() as u32);
        self.nodes.push(Node { parent: caller, name, stride, depth });
        self.children.insert((caller, name, stride), child);
        to(child)
    }
}

/// Only a name that was read from a file owns its label, and no tree has such a name.
fn static_label(name: &Name) -> &'static str {
    if let Cow::Borrowed(label) = name.label { label } else { OVERFLOW }
}
