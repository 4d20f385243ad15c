//! A lane's state for one place in the call tree.

use std::sync::Arc;

use crate::recorder::mailbox::bank::{Account, Counter};
use crate::recorder::tree::Place;
use crate::sys::hash::SPREAD;

pub struct Slot {
    pub account: Account,
    /// A running sum of the time that calls have added to this node's total. What it grows by
    /// during a call was claimed by recursive calls.
    pub claimed: u64,
    pub counter: Option<Arc<Counter>>,
    pub sampler: Sampler,
}

/// Picks about one call in `every`.
pub struct Sampler {
    every: u32,
    to_pass_over: u32,
    random: u64,
}

impl Slot {
    pub fn new(place: Place, is_busy_time: bool) -> Self {
        // The first call is often slow, and must not stand for many. The second is timed at once,
        // so that a short run has an estimate too.
        let sampler = Sampler { every: 1, to_pass_over: 1, random: u64::from(place.node.0) };
        Self { account: Account::new(place, is_busy_time), claimed: 0, counter: None, sampler }
    }
}

impl Sampler {
    pub fn set_every(&mut self, every: u32) {
        self.every = every;
    }

    #[inline(always)]
    pub fn picks(&mut self) -> bool {
        match self.to_pass_over.checked_sub(1) {
            Some(left) => self.to_pass_over = left,
            None => {
                self.draw();
                return true;
            }
        }
        false
    }

    /// The stride is anything from 1 to 2 × `every` − 1, so that no period of the work fits it.
    fn draw(&mut self) {
        self.random = self.random.wrapping_add(SPREAD);
        let mixed = (self.random ^ self.random >> 31).wrapping_mul(SPREAD);
        let strides = (2 * u64::from(self.every) - 1).min(u32::MAX.into());
        self.to_pass_over = (((mixed >> 32) * strides) >> 32) as u32;
    }
}
