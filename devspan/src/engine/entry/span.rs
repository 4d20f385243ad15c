//! The guard behind `span!` and `#[profiled]`.

use std::marker::PhantomData;

use super::{access, environment};
use crate::engine::model::{Switches, Token};
use crate::engine::output::TIMELINE;
use crate::engine::record::Request;
use crate::site::{Mute, Options, Site, ThreadBound};
use crate::sys::{OUTSIDE, flag};

/// Ends its span when dropped.
pub struct Span {
    /// Absent if nothing is recorded.
    token: Option<Token>,
    /// Whether its site has `every`. The compiler knows that, and keeps one way out.
    is_sampled: bool,
    _this_thread_only: ThreadBound,
}

impl Span {
    #[inline(always)]
    pub fn enter(site: &'static Site, mute: &'static Mute) -> Self {
        let switches = Switches::glimpse();
        Self::of(if switches.rule_out(site, mute) { None } else { enter(site, mute, switches) })
    }

    /// For a site with `every`, most of whose calls cost less than a function call would.
    #[inline(always)]
    pub fn enter_sampled(site: &'static Site, mute: &'static Mute) -> Self {
        let switches = Switches::glimpse();
        let token = match access::repeat_passed_over(site, switches) {
            None if !switches.rule_out(site, mute) => enter_passed_over_or_slowly(site, mute),
            token => token,
        };
        Self { token, is_sampled: true, _this_thread_only: PhantomData }
    }

    #[inline(always)]
    pub fn enter_with(site: &'static Site, mute: &'static Mute, options: Options<'_>) -> Self {
        let switches = Switches::glimpse();
        // The children of a muted site still need its stream.
        let is_ruled_out = match options.stream {
            Some(_) => switches.all_are_off(),
            None => switches.rule_out(site, mute),
        };
        Self::of(if is_ruled_out { None } else { enter_slowly(site, mute, &options) })
    }

    #[inline(always)]
    pub(super) fn of(token: Option<Token>) -> Self {
        Self { token, is_sampled: false, _this_thread_only: PhantomData }
    }

    /// Leaves the span open. [`of`](Self::of) gives the guard back.
    #[inline(always)]
    pub(super) fn into_token(mut self) -> Option<Token> {
        self.token.take()
    }
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(token) = self.token
            && !(self.is_sampled && access::close_passed_over(token).is_some())
        {
            exit(token);
        }
    }
}

// Each step below does what it can quickly, and otherwise jumps to the next.

#[inline(never)]
fn enter(site: &'static Site, mute: &'static Mute, switches: Switches) -> Option<Token> {
    if access::needs_a_stream(site) {
        return enter_on_stream(site, mute, switches);
    }
    if flag() != OUTSIDE {
        return enter_after_one_passed_over(site, mute, switches);
    }
    enter_timed(site, switches).or_else(|| enter_passed_over_or_slowly(site, mute))
}

#[inline(always)]
fn enter_timed(site: &'static Site, switches: Switches) -> Option<Token> {
    access::with_lane(|lane| if lane.is_fast(switches) { lane.try_enter(site) } else { None })
}

/// Under a budget any site may be sampled, and one call that is passed over tends to follow another.
#[inline(never)]
fn enter_after_one_passed_over(
    site: &'static Site,
    mute: &'static Mute,
    switches: Switches,
) -> Option<Token> {
    let token =
        access::repeat_passed_over(site, switches).or_else(|| access::open_passed_over(site));
    token.or_else(|| enter_timed_after_all(site, mute, switches))
}

#[inline(never)]
fn enter_timed_after_all(
    site: &'static Site,
    mute: &'static Mute,
    switches: Switches,
) -> Option<Token> {
    enter_timed(site, switches).or_else(|| enter_slowly(site, mute, &Options::NONE))
}

#[inline(never)]
fn enter_on_stream(site: &'static Site, mute: &'static Mute, switches: Switches) -> Option<Token> {
    let token =
        access::with_lane(|lane| lane.is_fast(switches).then(|| lane.try_enter_on_stream(site))?);
    token.or_else(|| enter_slowly(site, mute, &Options::NONE))
}

#[inline(never)]
fn enter_passed_over_or_slowly(site: &'static Site, mute: &'static Mute) -> Option<Token> {
    access::open_passed_over(site).or_else(|| enter_slowly(site, mute, &Options::NONE))
}

#[inline(never)]
fn enter_slowly(site: &'static Site, mute: &'static Mute, options: &Options<'_>) -> Option<Token> {
    environment::obey();
    access::with_locks(|thread| thread.current_lane().enter(Request { site, mute, options }))?
}

#[inline(never)]
fn exit(token: Token) {
    if TIMELINE.is_open() { exit_as::<true>(token) } else { exit_as::<false>(token) }
}

#[inline(never)]
fn exit_as<const TRACED: bool>(token: Token) {
    let closed = access::with_lane(|lane| lane.try_exit::<TRACED>(token));
    closed.unwrap_or_else(|| exit_slowly(token));
}

#[inline(never)]
fn exit_slowly(token: Token) {
    if access::close_passed_over(token).is_none() {
        access::with_locks(|thread| thread.exit(token));
    }
}
