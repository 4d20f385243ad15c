//! A *token* is what a guard knows of its span.

use std::num::NonZeroU64;

/// Identifies an open span on its thread. Later ones are larger. It is odd and at least 3, which `entry::access` relies on.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Token(NonZeroU64);

/// Hands out a thread's tokens.
pub struct Tokens(Token);

impl Token {
    /// That of a stack's root, which no guard has.
    pub const ROOT: Self = Self(NonZeroU64::new(3).unwrap());

    #[inline(always)]
    pub fn get(self) -> u64 {
        self.0.get()
    }
}

impl Tokens {
    pub const NEW: Self = Self(Token::ROOT);

    #[inline(always)]
    pub fn next(&mut self) -> Token {
        self.0 = Token(NonZeroU64::MIN | (self.0.get() + 2));
        self.0
    }
}
