//! A *token* is what a guard knows of its span.

use std::num::NonZeroU64;

use crate::sys::{Local, local, push_in_place};

/// Identifies an open span on its thread. Later ones are larger. It is odd and at least 3, which
/// `entry::access` relies on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token(NonZeroU64);

/// What some of a lane's open spans need at their ends, oldest first.
pub struct ByToken<T>(pub Vec<(Token, T)>);

impl Token {
    /// That of a stack's root, which no guard has.
    pub const ROOT: Self = Self(NonZeroU64::new(3).unwrap());

    #[inline(always)]
    pub fn next() -> Self {
        local(Self::next_of)
    }

    #[inline(always)]
    pub fn next_of(thread: &Local) -> Self {
        let token = NonZeroU64::MIN | (thread.latest_token.get() + 2);
        thread.latest_token.set(token.get());
        Self(token)
    }

    #[inline(always)]
    pub fn get(self) -> u64 {
        self.0.get()
    }
}

impl<T> ByToken<T> {
    #[inline(always)]
    pub fn push(&mut self, token: Token, make: impl FnOnce() -> T) {
        push_in_place(&mut self.0, || (token, make()));
    }

    #[inline(always)]
    pub fn may_have(&self, token: Token) -> bool {
        self.0.last().is_some_and(|(latest, _)| *latest >= token)
    }

    #[inline(always)]
    pub fn take(&mut self, token: Token) -> Option<T> {
        if self.0.last()?.0 != token {
            let at = self.0.binary_search_by_key(&token, |it| it.0).ok()?;
            self.0[at..].rotate_left(1);
        }
        Some(self.0.pop()?.1)
    }
}
