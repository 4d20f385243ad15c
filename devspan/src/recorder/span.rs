//! The guard behind `span!` and `#[profiled]`.

use std::marker::PhantomData;

use super::lane::{Exit, Token};
use super::{control, thread};
use crate::backend::current;
use crate::site::{Mute, Options, Site, ThreadBound};

/// Ends its span when dropped.
pub struct Span {
    /// 0 if nothing is recorded.
    token: Token,
    _this_thread_only: ThreadBound,
}

impl Span {
    #[inline(always)]
    pub fn enter(site: &'static Site, mute: &'static Mute) -> Self {
        Self::of(match site.every {
            _ if control::rules_out(site, mute) => 0,
            1 => enter(site, mute),
            _ => enter_untimed(site, mute),
        })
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

    /// Leaves the span open. [`of`](Self::of) gives the guard back.
    #[inline(always)]
    pub(super) fn into_token(mut self) -> Token {
        std::mem::take(&mut self.token)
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

// Each step below does what it can without a call, and otherwise jumps to the next.

#[inline(never)]
fn enter(site: &'static Site, mute: &'static Mute) -> Token {
    try_enter::<false>(site).unwrap_or_else(|| enter_untimed(site, mute))
}

#[inline(never)]
fn enter_untimed(site: &'static Site, mute: &'static Mute) -> Token {
    try_enter::<true>(site).unwrap_or_else(|| enter_plain_slowly(site, mute))
}

#[inline(always)]
fn try_enter<const UNTIMED: bool>(site: &'static Site) -> Option<Token> {
    if current::is_chosen() && !site.host_only {
        return None;
    }
    thread::with(
        #[inline(always)]
        |thread| {
            let token = thread.new_token();
            thread.lane.as_mut()?.try_enter::<UNTIMED>(site, token).map(|()| token)
        },
    )?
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
    let exit = thread::with(
        #[inline(always)]
        |thread| {
            let Some(lane) = &mut thread.lane else { return Exit::Declined };
            lane.try_exit(token)
        },
    );
    match exit {
        Some(Exit::Uncounted { length }) => count_popped(length),
        Some(Exit::Traced { length, end }) => trace_popped(length, end),
        Some(Exit::Declined) => exit_slowly(token),
        Some(Exit::Done) | None => {}
    }
}

#[cold]
#[inline(never)]
fn count_popped(length: u64) {
    thread::with(|thread| thread.lane.as_mut().map(|lane| lane.count_popped(length)));
}

#[inline(never)]
fn trace_popped(length: u64, end: u64) {
    thread::with(|thread| {
        thread.lane.as_mut().map(|lane| lane.count_and_trace_popped(length, end))
    });
}

#[cold]
#[inline(never)]
fn exit_slowly(token: Token) {
    thread::with_locks(|thread| thread.exit(token));
}
