//! A lane's cache of the call tree. An *edge* leads from a position and a site to the *target* where
//! the call is counted.
//!
//! A *position* is the node of the next span's parent. It is *away* if the lane has open spans that
//! are not on the path to it, as when a waiting job runs another job of the pool.
#![allow(unsafe_code)]

use crate::engine::model::room::{self, Room};
use crate::engine::model::{NameId, NodeId};
use crate::site::{Key, Site};
use crate::sys::SPREAD;

/// Bounds the cache when keys multiply the paths. Past it, the cache starts again.
const MOST_EDGES: usize = 1 << 19;

/// A node, whether sampling passed over the call there, and whether it is away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position(u32);

impl Position {
    const PASSED_OVER: u32 = 1 << 31;
    const AWAY: u32 = 1 << 30;
    /// Only in the key of an edge. The budget leaves a capture whole, since all replays depend on it.
    const CAPTURED: u32 = 1 << 29;
    /// Only in the key of an edge: the call is a future's or has a tag, so the budget leaves its label
    /// whole. The site cannot say so, since the compiler may give equal sites one address.
    const EXEMPT: u32 = 1 << 28;
    const ONLY_IN_KEYS: u32 = Self::CAPTURED | Self::EXEMPT;

    pub const fn at(node: NodeId) -> Self {
        Self(node.0)
    }

    pub fn passed_over(self, is_set: bool) -> Self {
        self.with(Self::PASSED_OVER, is_set)
    }

    pub fn away(self, is_set: bool) -> Self {
        self.with(Self::AWAY, is_set)
    }

    pub fn captured(self, is_set: bool) -> Self {
        self.with(Self::CAPTURED, is_set)
    }

    pub fn exempt(self, is_set: bool) -> Self {
        self.with(Self::EXEMPT, is_set)
    }

    fn with(self, bit: u32, is_set: bool) -> Self {
        Self(self.0 & !bit | if is_set { bit } else { 0 })
    }

    /// Without what only the key of an edge has.
    pub fn plain(self) -> Self {
        Self(self.0 & !Self::ONLY_IN_KEYS)
    }

    pub fn is_exempt(self) -> bool {
        self.0 & Self::EXEMPT != 0
    }

    pub fn is_captured(self) -> bool {
        self.0 & Self::CAPTURED != 0
    }

    pub fn is_passed_over(self) -> bool {
        self.0 & Self::PASSED_OVER != 0
    }

    pub fn is_away(self) -> bool {
        self.0 & Self::AWAY != 0
    }

    pub fn node(self) -> NodeId {
        NodeId(self.0 & !(Self::PASSED_OVER | Self::AWAY | Self::ONLY_IN_KEYS))
    }
}

/// Which of a site's rows a call belongs to. A small integer key, such as the number of a layer, stands
/// for itself and needs no look-up. Any other key is known by its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variant(u32);

impl Variant {
    /// For a site without a key.
    pub const NONE: Self = Self(0);
    /// Integers below this need no name.
    pub const NUMBERS: u32 = 1_024;

    /// Absent if it takes a name.
    #[inline(always)]
    pub fn without_a_name(key: Option<Key<&str>>) -> Option<Self> {
        match key {
            None => Some(Self::NONE),
            Some(Key::Integer { negative: false, magnitude })
                if magnitude < Self::NUMBERS.into() =>
            {
                Some(Self(magnitude as u32 + 1))
            }
            Some(_) => None,
        }
    }

    pub fn named(name: NameId) -> Self {
        Self(!name.0)
    }

    /// The key that `without_a_name` was given.
    pub fn number(self) -> Option<Key<&'static str>> {
        let number = self.0.checked_sub(1).filter(|&number| number < Self::NUMBERS)?;
        Some(Key::Integer { negative: false, magnitude: number.into() })
    }
}

#[derive(Clone, Copy)]
pub struct EdgeKey {
    /// Never 0, which marks a free slot.
    site: usize,
    /// The caller's position, and above it the variant.
    rest: u64,
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct Edge {
    pub key: EdgeKey,
    /// For the rules `Sampled` and `None`, that of a call that is passed over.
    pub target: Target,
    pub rule: Rule,
}

#[derive(Clone, Copy)]
#[repr(C, align(8))] // It is copied as one word.
pub struct Target {
    /// The number of a cell, or for a plain call that is passed over, of a sampler.
    pub index: u32,
    /// The position of the call's children.
    pub children: Position,
}

/// Which calls along an edge are timed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    All,
    /// All, from a position that is away.
    Away,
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
    /// The offset in bytes of its last slot. As a mask, it makes any number the offset of one.
    last: usize,
    len: usize,
    _room: Room,
}

impl Target {
    pub const ROOT: Self = Self { index: 0, children: Position::at(NodeId::ROOT) };

    /// The index is in its low half.
    #[inline(always)]
    pub fn word(self) -> u64 {
        u64::from(self.children.0) << 32 | u64::from(self.index)
    }

    #[inline(always)]
    pub fn of_word(word: u64) -> Self {
        Self { index: word as u32, children: Position((word >> 32) as u32) }
    }
}

impl EdgeKey {
    #[inline(always)]
    pub fn new(site: &'static Site, from: Position, variant: Variant) -> Self {
        Self { site: site.address(), rest: u64::from(variant.0) << 32 | u64::from(from.0) }
    }

    pub fn from(self) -> Position {
        Position(self.rest as u32)
    }

    #[inline(always)]
    fn hash(self) -> usize {
        let mixed =
            self.site as u32 ^ self.from().0.rotate_left(16) ^ ((self.rest >> 32) as u32) << 6;
        (u64::from(mixed).wrapping_mul(SPREAD) >> 32) as usize
    }
}

impl Edge {
    pub fn filtered(key: EdgeKey) -> Self {
        let target = Target { index: 0, children: key.from().plain() };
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
        let (last, mut _room) = ((size - 1) * size_of::<Edge>(), <Room>::default());
        _room.take(last);
        Self { table: vec![free; size].into(), last, len: 0, _room }
    }

    /// The edge of `key`, or else the free slot where it belongs.
    #[inline(always)]
    pub fn find(&mut self, key: EdgeKey) -> Result<&mut Edge, &mut Edge> {
        const { assert!(size_of::<Edge>().is_power_of_two()) };
        let mut at = key.hash();
        loop {
            at &= self.last;
            // SAFETY: the mask leaves the offset of a slot.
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

    pub fn insert(&mut self, edge: Edge) -> Edge {
        let must_grow = 2 * self.len >= self.table.len();
        if self.len >= MOST_EDGES {
            *self = Self::new();
        } else if must_grow && room::is_full() {
            return edge;
        } else if must_grow {
            let old = std::mem::replace(self, Self::with_size(2 * self.table.len()));
            for known in old.table.into_iter().filter(|edge| edge.key.site != 0) {
                self.insert(known);
            }
        }
        self.len += 1;
        let (Ok(slot) | Err(slot)) = self.find(edge.key);
        *slot = edge;
        edge
    }
}
