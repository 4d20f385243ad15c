//! A lane's state for one place in the call tree.

use std::sync::Arc;

use crate::recorder::mailbox::bank::{Account, Counter};
use crate::sys::hash::SPREAD;

#[repr(align(64))] // Indexing is then one shift.
pub struct Slot {
    pub account: Account,
    /// A running sum of the time that calls have added to this node's total. What it grows by
    /// during a call was claimed by recursive calls.
    pub claimed: u64,
    /// How many open frames keep track of `claimed`.
    pub watching: u32,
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
    pub fn new(account: Account) -> Self {
        // The first call is often slow, and must not stand for many. The second is timed at once,
        // so that a short run has an estimate too.
        let sampler = Sampler { every: 1, to_pass_over: 1, random: account.number.into() };
        Self { account, claimed: 0, watching: 0, counter: None, sampler }
    }
}

impl Sampler {
    pub fn set_every(&mut self, every: u32) {
        self.every = every;
    }

    /// Passes this call over, unless it is the one to time.
    #[inline(always)]
    pub fn pass_over(&mut self) -> Option<()> {
        self.to_pass_over = self.to_pass_over.checked_sub(1)?;
        Some(())
    }

    pub fn picks(&mut self) -> bool {
        self.pass_over().ok_or_else(|| self.draw()).is_err()
    }

    /// The stride is anything from 1 to 2 × `every` − 1, so that no period of the work fits it.
    fn draw(&mut self) {
        self.random = self.random.wrapping_add(SPREAD);
        let mixed = (self.random ^ self.random >> 31).wrapping_mul(SPREAD);
        let strides = (2 * u64::from(self.every) - 1).min(u32::MAX.into());
        self.to_pass_over = (((mixed >> 32) * strides) >> 32) as u32;
    }
}
