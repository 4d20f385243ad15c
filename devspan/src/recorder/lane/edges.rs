//! A lane's cache of the call tree: from a position and a site to where the call is counted.

use std::prelude::rust_2024::*;

use crate::recorder::tree::{NameId, NodeId};
use crate::sys::hash::SPREAD;

/// Bounds the cache when keys multiply the paths. Past it, the cache starts again.
const MOST_EDGES: usize = 1 << 19;

/// Where the next span's parent is, and whether sampling has left that parent untimed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position(u32);

impl Position {
    pub const ROOT: Self = Self::at(NodeId::ROOT);
    const UNTIMED: u32 = 1 << 31;

    pub const fn at(node: NodeId) -> Self {
        Self(node.0)
    }

    #[inline(always)]
    pub fn untimed(self) -> Self {
        Self(self.0 | Self::UNTIMED)
    }

    pub fn is_untimed(self) -> bool {
        self.0 & Self::UNTIMED != 0
    }

    pub fn node(self) -> NodeId {
        NodeId(self.0 & !Self::UNTIMED)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct EdgeKey {
    /// Never 0, which marks a free entry.
    pub site: usize,
    pub from: Position,
    /// `NameId::NONE` for a site without a key.
    pub name: NameId,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Edge {
    pub key: EdgeKey,
    pub slot: u32,
    /// The position of the call's children.
    pub to: Position,
    pub rule: Rule,
}

/// Which calls along an edge are timed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    All,
    /// All, since the call of the same label around them is timed.
    Recursive,
    Sampled,
    /// A span above was not sampled.
    None,
    /// The filter leaves the site out: its calls are not even counted.
    Filtered,
}

/// An open-addressing table that is at most half full, so that a look-up is one probe as a rule.
pub struct Edges {
    table: Vec<Edge>,
    len: usize,
}

impl Edge {
    pub fn filtered(key: EdgeKey) -> Self {
        Self { key, to: key.from, slot: 0, rule: Rule::Filtered }
    }
}

impl Edges {
    pub fn new() -> Self {
        Self::with_size(64)
    }

    fn with_size(size: usize) -> Self {
        let free = Edge::filtered(EdgeKey { site: 0, from: Position::ROOT, name: NameId::NONE });
        Self { table: vec![free; size], len: 0 }
    }

    #[inline(always)]
    pub fn find(&self, key: EdgeKey) -> Option<&Edge> {
        let mut at = hash(key);
        loop {
            let edge = self.table.get(at & self.table.len().wrapping_sub(1))?;
            if edge.key == key {
                return Some(edge);
            }
            if edge.key.site == 0 {
                return None;
            }
            at += 1;
        }
    }

    pub fn insert(&mut self, edge: Edge) {
        if self.len >= MOST_EDGES {
            *self = Self::new();
        } else if 2 * self.len >= self.table.len() {
            let old = std::mem::replace(self, Self::with_size(2 * self.table.len()));
            old.table
                .into_iter()
                .filter(|edge| edge.key.site != 0)
                .for_each(|edge| self.insert(edge));
        }
        let mask = self.table.len() - 1;
        let mut at = hash(edge.key) & mask;
        while self.table[at].key.site != 0 {
            at = (at + 1) & mask;
        }
        self.table[at] = edge;
        self.len += 1;
    }
}

#[inline(always)]
fn hash(key: EdgeKey) -> usize {
    // `NONE` adds nothing, so a site without a key does not pay for keys.
    let mixed = key.site as u32 ^ key.from.0.rotate_left(16) ^ (!key.name.0).rotate_left(6);
    (mixed.wrapping_mul((SPREAD >> 32) as u32) >> 12) as usize
}
