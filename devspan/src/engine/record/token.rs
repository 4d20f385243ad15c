//! A *token* is what a guard knows of its span.

use std::num::NonZeroU64;

use crate::sys::local;

/// Identifies an open span on its thread. Later ones are larger. It is odd and at least 3, which
/// `entry::access` relies on.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Token(NonZeroU64);

impl Token {
    /// That of a stack's root, which no guard has.
    pub const ROOT: Self = Self(NonZeroU64::new(3).unwrap());

    #[inline(always)]
    pub fn next() -> Self {
        let token = NonZeroU64::MIN | local(|it| it.latest_token.get() + 2);
        local(|it| it.latest_token.set(token.get()));
        Self(token)
    }

    #[inline(always)]
    pub fn get(self) -> u64 {
        self.0.get()
    }
}
