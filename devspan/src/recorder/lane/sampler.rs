//! Picks about one call in `every`, and counts the others.

use std::sync::Arc;

use crate::recorder::mailbox::counter::Counter;
use crate::sys::hash::SPREAD;

/// The first call is often slow, and must not stand for many. The second is timed at once, so that
/// a short run has an estimate too.
const PASSED_OVER_AT_FIRST: u32 = 1;

pub struct Sampler {
    pub untimed: Arc<Counter>,
    /// Where the picked calls are counted.
    pub slot: u32,
    /// How many of the next calls go untimed. All sites of the slot share it, since their calls are
    /// scaled up by one factor.
    pub to_pass_over: u32,
    every: u32,
    random: u64,
}

impl Sampler {
    pub fn new(untimed: Arc<Counter>, slot: u32, every: u32) -> Self {
        Self { untimed, slot, to_pass_over: PASSED_OVER_AT_FIRST, every, random: slot.into() }
    }

    /// How many calls to pass over next. The stride is anything from 1 to 2 × `every` − 1, so that
    /// no period of the work fits it.
    #[inline]
    pub fn draw(&mut self) -> u32 {
        self.random = self.random.wrapping_add(SPREAD);
        let mixed = (self.random ^ self.random >> 31).wrapping_mul(SPREAD);
        let strides = (2 * u64::from(self.every) - 1).min(u32::MAX.into());
        (((mixed >> 32) * strides) >> 32) as u32
    }
}
