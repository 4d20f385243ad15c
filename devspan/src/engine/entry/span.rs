//! The guard behind `span!` and `#[profiled]`.

use std::marker::PhantomData;

use super::access::{self, Here, Vouched};
use super::environment;
use crate::engine::model::{Switches, Token};
use crate::engine::record::{Request, Variant, fast};
use crate::site::{Key, Mute, Options, Site, ThreadBound};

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
        Self::of(if switches.rule_out(site, mute) {
            None
        } else {
            enter(site, mute, switches, Here::find())
        })
    }

    /// For a site with `every`, most of whose calls cost less than a function call would.
    #[inline(always)]
    pub fn enter_sampled(site: &'static Site, mute: &'static Mute) -> Self {
        let switches = Switches::glimpse();
        let token = match access::repeat_passed_over(site, switches) {
            None if !switches.rule_out(site, mute) => enter_by_shortcut(site, mute, switches),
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
        Self::of(match (Variant::without_a_name(options.key), options.key) {
            _ if is_ruled_out => None,
            _ if options.has_more_than_a_key() => enter_slowly(site, mute, &options),
            (Some(variant), _) => enter_numbered(site, mute, switches, Here::find(), variant),
            (None, key) => enter_keyed(site, mute, switches, key),
        })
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
            exit(token, Here::find());
        }
    }
}

// Each step below does what it can quickly, and otherwise jumps to the next.

#[inline(never)]
fn enter(
    site: &'static Site,
    mute: &'static Mute,
    switches: Switches,
    here: Here,
) -> Option<Token> {
    let Some(mut vouched) = here.vouched_under(switches) else {
        return enter_unvouched(site, mute, switches);
    };
    let token = vouched.with(|lane, thread| fast::enter_again(lane, thread, site));
    token.or_else(|| enter_by_edge(site, mute, vouched))
}

#[inline(never)]
fn enter_by_edge(site: &'static Site, mute: &'static Mute, mut vouched: Vouched) -> Option<Token> {
    let token = vouched.with(|lane, thread| fast::enter(lane, thread, site, Variant::NONE));
    drop(vouched);
    token.or_else(|| enter_without_options(site, mute))
}

#[inline(never)]
fn enter_numbered(
    site: &'static Site,
    mute: &'static Mute,
    switches: Switches,
    here: Here,
    variant: Variant,
) -> Option<Token> {
    let token = here.vouched_under(switches).and_then(|mut it| {
        it.with(|lane, thread| fast::enter_numbered(lane, thread, site, variant))
    });
    token.or_else(|| enter_number_unvouched(site, mute, variant))
}

#[inline(never)]
fn enter_number_unvouched(
    site: &'static Site,
    mute: &'static Mute,
    variant: Variant,
) -> Option<Token> {
    enter_keyed(site, mute, Switches::glimpse(), variant.number())
}

#[inline(never)]
fn enter_keyed(
    site: &'static Site,
    mute: &'static Mute,
    switches: Switches,
    key: Option<Key<&str>>,
) -> Option<Token> {
    let on_the_host = || {
        access::with_fast_lane(switches, |lane, thread| {
            let variant = lane.router.variant(site, key);
            fast::enter(lane, thread, site, variant)
        })
    };
    let token = if access::needs_a_stream(site) { None } else { on_the_host() };
    token.or_else(|| enter_slowly(site, mute, &Options { key, ..Options::NONE }))
}

#[inline(never)]
fn enter_unvouched(site: &'static Site, mute: &'static Mute, switches: Switches) -> Option<Token> {
    if access::needs_a_stream(site) {
        return enter_on_stream(site, mute, switches);
    }
    access::end_the_shortcut()?;
    let enter = |lane: &mut _, thread: &_| fast::enter(lane, thread, site, Variant::NONE);
    access::with_fast_lane(switches, enter).or_else(|| enter_without_options(site, mute))
}

#[inline(never)]
fn enter_on_stream(site: &'static Site, mute: &'static Mute, switches: Switches) -> Option<Token> {
    let token = access::with_lane(|lane| {
        lane.is_fast(switches).then(|| fast::enter_on_stream(lane, &Here::find(), site))?
    });
    token.or_else(|| enter_without_options(site, mute))
}

#[inline(never)]
fn enter_by_shortcut(
    site: &'static Site,
    mute: &'static Mute,
    switches: Switches,
) -> Option<Token> {
    if access::needs_a_stream(site) {
        return enter_on_stream(site, mute, switches);
    }
    access::open_passed_over(site).or_else(|| enter_without_options(site, mute))
}

#[inline(never)]
fn enter_without_options(site: &'static Site, mute: &'static Mute) -> Option<Token> {
    enter_slowly(site, mute, &Options::NONE)
}

#[inline(never)]
fn enter_slowly(site: &'static Site, mute: &'static Mute, options: &Options<'_>) -> Option<Token> {
    environment::obey();
    access::with_locks(|thread| thread.current_lane().enter(Request { site, mute, options }))?
}

#[inline(never)]
fn exit(token: Token, here: Here) {
    let Some(mut vouched) = here.vouched() else { return exit_unvouched(token) };
    match vouched.with(|lane, _| fast::exit(lane, token)) {
        Some(false) => {}
        Some(true) => fold(vouched),
        None => exit_untimed(token, vouched),
    }
}

#[inline(never)]
fn exit_untimed(token: Token, mut vouched: Vouched) {
    let closed = vouched.with(|lane, _| fast::exit_passed_over(lane, token));
    drop(vouched);
    if closed.is_none() {
        exit_slowly(token);
    }
}

/// The caller jumps here with the flag still set, and so saves no register for a call.
#[inline(never)]
fn fold(mut vouched: Vouched) {
    vouched.with(|lane, _| lane.router.buffer.fold());
}

#[inline(never)]
fn exit_unvouched(token: Token) {
    let closed = access::with_lane(|lane| {
        match fast::exit(lane, token) {
            Some(false) => {}
            Some(true) => lane.router.buffer.fold(),
            None => fast::exit_passed_over(lane, token)?,
        }
        Some(())
    });
    if closed.is_none() {
        exit_slowly(token);
    }
}

#[inline(never)]
fn exit_slowly(token: Token) {
    access::with_locks(|thread| thread.exit(token));
}
