//! A lane's cache of the call tree: from a position and a site to where the call is counted.
#![allow(unsafe_code)]

use std::prelude::rust_2024::*;

use crate::recorder::tree::{NameId, NodeId};
use crate::site::Site;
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

    pub fn untimed(self) -> Self {
        Self(self.0 | Self::UNTIMED)
    }

    pub fn timed(self) -> Self {
        Self::at(self.node())
    }

    pub fn is_untimed(self) -> bool {
        self.0 & Self::UNTIMED != 0
    }

    pub fn node(self) -> NodeId {
        NodeId(self.0 & !Self::UNTIMED)
    }
}

#[derive(Clone, Copy)]
pub struct EdgeKey {
    /// Never 0, which marks a free entry.
    site: usize,
    /// The caller's position, and above it the name, inverted so that `NONE` costs nothing.
    rest: u64,
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct Edge {
    pub key: EdgeKey,
    /// For the rules `Sampled` and `None`, that of an untimed call.
    pub target: Target,
    pub rule: Rule,
}

/// Where a call is counted.
#[derive(Clone, Copy)]
#[repr(C, align(8))] // It is copied as one word.
pub struct Target {
    /// The number of a slot, or for a plain call that is not timed, of a sampler.
    pub index: u32,
    /// The position of the call's children.
    pub children: Position,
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
    /// Its length is a power of two.
    table: Box<[Edge]>,
    /// The offset in bytes of its last entry. As a mask, it makes any number the offset of one.
    last: usize,
    len: usize,
}

impl Target {
    pub const ROOT: Self = Self { index: 0, children: Position::ROOT };
}

impl EdgeKey {
    /// `name` is `NONE` for a site without a key.
    #[inline(always)]
    pub fn new(site: &'static Site, from: Position, name: NameId) -> Self {
        Self { site: site.address(), rest: u64::from(!name.0) << 32 | u64::from(from.0) }
    }

    pub fn from(self) -> Position {
        Position(self.rest as u32)
    }

    pub fn name(self) -> NameId {
        NameId(!(self.rest >> 32) as u32)
    }

    #[inline(always)]
    fn hash(self) -> usize {
        let mixed = self.site as u32 ^ self.from().0.rotate_left(16) ^ (!self.name().0) << 6;
        (u64::from(mixed).wrapping_mul(SPREAD) >> 32) as usize
    }
}

impl Edge {
    pub fn filtered(key: EdgeKey) -> Self {
        let target = Target { index: 0, children: key.from() };
        Self { key, target, rule: Rule::Filtered }
    }
}

impl Edges {
    pub fn new() -> Self {
        Self::with_size(64)
    }

    fn with_size(size: usize) -> Self {
        assert!(size.is_power_of_two());
        let free = Edge::filtered(EdgeKey { site: 0, rest: 0 });
        Self { table: vec![free; size].into(), last: (size - 1) * size_of::<Edge>(), len: 0 }
    }

    /// The edge of `key`, or else the free entry where it belongs.
    #[inline(always)]
    pub fn find(&mut self, key: EdgeKey) -> Result<&mut Edge, &mut Edge> {
        const { assert!(size_of::<Edge>().is_power_of_two()) };
        let mut at = key.hash();
        loop {
            at &= self.last;
            // SAFETY: the mask leaves the offset of an entry.
            let edge = unsafe { &mut *self.table.as_mut_ptr().byte_add(at) };
            if edge.key.site == key.site && edge.key.rest == key.rest {
                return Ok(edge);
            }
            if edge.key.site == 0 {
                return Err(edge);
            }
            at += size_of::<Edge>();
        }
    }

    pub fn insert(&mut self, edge: Edge) -> &mut Edge {
        if self.len >= MOST_EDGES {
            *self = Self::new();
        } else if 2 * self.len >= self.table.len() {
            let old = std::mem::replace(self, Self::with_size(2 * self.table.len()));
            let known = old.table.into_iter().filter(|edge| edge.key.site != 0);
            known.for_each(|edge| _ = self.insert(edge));
        }
        self.len += 1;
        let (Ok(entry) | Err(entry)) = self.find(edge.key);
        *entry = edge;
        entry
    }
}
