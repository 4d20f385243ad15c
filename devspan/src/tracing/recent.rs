//! Remembers the call sites of recent spans by their IDs. Asking a registry for one takes two atomic
//! read-modify-writes, which cost as much as the rest of the span.

use alloc::boxed::Box;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tracing_core::span::Id;

/// Enough for the number of any call site, plus 1.
const BITS: u32 = 14;
const NUMBER_MASK: u64 = (1 << BITS) - 1;
/// It is odd, so no two IDs have the same product with it.
const SCRAMBLE: u64 = 0x9e37_79b9_7f4a_7c15;

/// The top bits of a scrambled ID choose a word. That holds the other bits, and below them the number of
/// the call site plus 1, or 0 if it is unknown.
pub struct RecentSpans(Box<[AtomicU64]>);

impl RecentSpans {
    pub fn new() -> Self {
        Self((0..1 << BITS).map(|_| AtomicU64::new(0)).collect())
    }

    /// A registry uses IDs again, so this must be called for each new span.
    #[inline]
    pub fn set(&self, id: &Id, number: Option<u16>) {
        let (word, rest) = self.place_of(id);
        let number = number.map(|it| u64::from(it) + 1).filter(|&it| it <= NUMBER_MASK);
        word.store(rest | number.unwrap_or(0), Relaxed);
    }

    #[inline]
    pub fn get(&self, id: &Id) -> Option<u16> {
        let (word, rest) = self.place_of(id);
        let number = (word.load(Relaxed) ^ rest).checked_sub(1)?;
        (number < NUMBER_MASK).then_some(number as u16)
    }

    #[inline]
    fn place_of(&self, id: &Id) -> (&AtomicU64, u64) {
        let scrambled = id.into_u64().wrapping_mul(SCRAMBLE);
        (&self.0[(scrambled >> (u64::BITS - BITS)) as usize], scrambled << BITS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_gives_its_latest_number_or_none() {
        let (recent, ids) = (RecentSpans::new(), || (1..100_000).map(Id::from_u64));
        let number = |id: &Id| (id.into_u64() % 8_193) as u16;
        assert!(ids().all(|id| recent.get(&id).is_none()));
        for id in ids() {
            recent.set(&id, Some(0));
            recent.set(&id, None);
            assert_eq!(recent.get(&id), None);
            recent.set(&id, Some(number(&id)));
            assert_eq!(recent.get(&id), Some(number(&id)));
        }
        assert!(ids().all(|id| recent.get(&id).is_none_or(|it| it == number(&id))));
    }
}
