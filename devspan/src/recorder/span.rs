//! The guard behind `span!` and `#[profiled]`.

use std::marker::PhantomData;

use super::control::Switches;
use super::lane::{Lane, Token, Tokens};
use super::output::timeline;
use super::thread;
use crate::backend::current;
use crate::site::{Mute, Options, Site, ThreadBound};

/// Ends its span when dropped.
pub struct Span {
    /// 0 if nothing is recorded.
    token: Token,
    /// Whether its site has `every`. The compiler knows that, and keeps one way out.
    is_sampled: bool,
    _this_thread_only: ThreadBound,
}

impl Span {
    #[inline(always)]
    pub fn enter(site: &'static Site, mute: &'static Mute) -> Self {
        let switches = Switches::glimpse();
        Self::of(if switches.rule_out(site, mute) { 0 } else { enter(site, mute, switches) })
    }

    /// For a site with `every`. It is inlined, since two calls would double what most spans cost.
    #[inline(always)]
    pub fn enter_sampled(site: &'static Site, mute: &'static Mute) -> Self {
        let switches = Switches::glimpse();
        let token = if switches.rule_out(site, mute) {
            0
        } else if needs_a_stream(site) {
            enter_plain_slowly(site, mute)
        } else {
            try_enter(site, switches, Lane::try_enter_untimed)
                .unwrap_or_else(|| enter_plain_slowly(site, mute))
        };
        Self { token, is_sampled: true, _this_thread_only: PhantomData }
    }

    #[inline(always)]
    pub fn enter_with(site: &'static Site, mute: &'static Mute, options: Options<'_>) -> Self {
        if options.stream.is_some() {
            return Self::of(enter_on_stream(site, mute, &options));
        }
        Self::of(if Switches::glimpse().rule_out(site, mute) {
            0
        } else {
            enter_slowly(site, mute, &options)
        })
    }

    #[inline(always)]
    pub(super) fn of(token: Token) -> Self {
        Self { token, is_sampled: false, _this_thread_only: PhantomData }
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
        if self.token != 0
            && !(self.is_sampled && try_exit(self.token, Lane::try_exit_untimed).is_some())
        {
            exit(self.token);
        }
    }
}

// Each step below does what it can without a call, and otherwise jumps to the next.

#[inline(never)]
fn enter(site: &'static Site, mute: &'static Mute, switches: Switches) -> Token {
    if needs_a_stream(site) {
        return enter_plain_slowly(site, mute);
    }
    try_enter(site, switches, Lane::try_enter).unwrap_or_else(|| enter_untimed(site, mute))
}

#[inline(never)]
fn enter_untimed(site: &'static Site, mute: &'static Mute) -> Token {
    try_enter(site, Switches::glimpse(), Lane::try_enter_untimed)
        .unwrap_or_else(|| enter_plain_slowly(site, mute))
}

#[inline(always)]
fn needs_a_stream(site: &Site) -> bool {
    current::is_chosen() && !site.host_only
}

#[inline(always)]
fn try_enter(
    site: &'static Site,
    switches: Switches,
    open: impl FnOnce(&mut Lane, &'static Site, &mut Tokens) -> Option<Token>,
) -> Option<Token> {
    thread::with(
        #[inline(always)]
        |thread| {
            let lane = thread.lane.as_mut().filter(|lane| lane.is_quick(switches))?;
            open(lane, site, &mut thread.tokens)
        },
    )?
}

/// It is compiled apart, so that a span without options does not look for any.
#[inline(never)]
fn enter_plain_slowly(site: &'static Site, mute: &'static Mute) -> Token {
    enter_any(site, mute, &Options::NONE)
}

#[inline(never)]
fn enter_slowly(site: &'static Site, mute: &'static Mute, options: &Options<'_>) -> Token {
    enter_any(site, mute, options)
}

#[inline(always)]
fn enter_any(site: &'static Site, mute: &'static Mute, options: &Options<'_>) -> Token {
    let token = thread::with_locks(
        #[inline(always)]
        |thread| {
            let token = thread.tokens.next();
            if thread.current_lane().enter(site, mute, options, token) { token } else { 0 }
        },
    );
    token.unwrap_or(0)
}

/// A muted site does not return early here: its children still need its stream.
fn enter_on_stream(site: &'static Site, mute: &'static Mute, options: &Options<'_>) -> Token {
    if Switches::glimpse().all_are_off() { 0 } else { enter_slowly(site, mute, options) }
}

#[inline(never)]
fn exit(token: Token) {
    try_exit(token, Lane::try_exit::<false>).unwrap_or_else(|| exit_otherwise(token));
}

#[inline(never)]
fn exit_otherwise(token: Token) {
    if try_exit(token, Lane::try_exit_untimed).is_none() {
        if timeline::is_on() { exit_traced(token) } else { exit_slowly(token) }
    }
}

#[inline(never)]
fn exit_traced(token: Token) {
    try_exit(token, Lane::try_exit::<true>).unwrap_or_else(|| exit_slowly(token));
}

#[inline(always)]
fn try_exit(token: Token, close: impl FnOnce(&mut Lane, Token) -> Option<()>) -> Option<()> {
    thread::with(
        #[inline(always)]
        |thread| close(thread.lane.as_mut()?, token),
    )?
}

#[inline(never)]
fn exit_slowly(token: Token) {
    thread::with_locks(|thread| thread.exit(token));
}
