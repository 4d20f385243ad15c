//! The guard behind `span!` and `#[profiled]`.

use std::marker::PhantomData;

use super::lane::Token;
use super::{control, thread};
use crate::backend::current;
use crate::site::{Mute, Options, Site};

/// Ends its span when dropped.
pub struct Span {
    /// 0 if nothing is recorded.
    token: Token,
    _this_thread_only: PhantomData<*const ()>,
}

impl Span {
    #[inline(always)]
    pub fn enter(site: &'static Site, mute: &'static Mute) -> Self {
        Self::of(if control::rules_out(site, mute) { 0 } else { enter(site, mute) })
    }

    #[inline(always)]
    pub fn enter_with(site: &'static Site, mute: &'static Mute, options: Options<'_>) -> Self {
        if options.stream.is_some() {
            return Self::of(enter_on_stream(site, mute, &options));
        }
        Self::of(if control::rules_out(site, mute) {
            0
        } else {
            enter_slowly(site, mute, &options)
        })
    }

    #[inline(always)]
    pub(super) fn of(token: Token) -> Self {
        Self { token, _this_thread_only: PhantomData }
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        if self.token != 0 {
            exit(self.token);
        }
    }
}

#[inline(never)]
fn enter(site: &'static Site, mute: &'static Mute) -> Token {
    let quickly = |thread: &mut thread::Thread| {
        let token = thread.new_token();
        let lane = thread.lane.as_mut().filter(|_| site.host_only || !current::is_chosen())?;
        lane.try_enter(site, token).then_some(token)
    };
    thread::with(quickly).flatten().unwrap_or_else(|| enter_plain_slowly(site, mute))
}

#[cold]
#[inline(never)]
fn enter_plain_slowly(site: &'static Site, mute: &'static Mute) -> Token {
    enter_slowly(site, mute, &Options::default())
}

#[inline(never)]
fn enter_slowly(site: &'static Site, mute: &'static Mute, options: &Options<'_>) -> Token {
    let enter = |thread: &mut thread::Thread| {
        let token = thread.new_token();
        thread.current_lane().enter(site, mute, options, token).then_some(token)
    };
    thread::with_locks(enter).flatten().unwrap_or(0)
}

/// A muted site does not return early here: its children still need its stream.
fn enter_on_stream(site: &'static Site, mute: &'static Mute, options: &Options<'_>) -> Token {
    if control::all_are_off() { 0 } else { enter_slowly(site, mute, options) }
}

#[inline(never)]
fn exit(token: Token) {
    let quickly =
        |thread: &mut thread::Thread| thread.lane.as_mut().is_some_and(|lane| lane.try_exit(token));
    if thread::with(quickly) == Some(false) {
        exit_slowly(token);
    }
}

#[cold]
#[inline(never)]
fn exit_slowly(token: Token) {
    thread::with_locks(|thread| thread.exit(token));
}
