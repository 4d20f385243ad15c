//! The process-wide *switches* that a span looks at before it does anything, and the filter.
//!
//! A site that the filter leaves out is *muted*, so that its later spans need not ask again.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::*};

use crate::error::{Error, ErrorKind};
use crate::filter::Filter;
use crate::site::{Mute, Site};
use crate::sys::{PerProcess, VOUCHING, inherit, inside, lock, process, settings};

/// Until the global profiler has read `DEVSPAN`, it counts as on.
static SWITCHES: AtomicU64 = AtomicU64::new(VOUCHING + ONE_PROFILER);
/// With this, the switches are an even number that a thread's flag can hold.
const ONE_PROFILER: u64 = 2;
const ONE_CHANGE: u64 = 1 << 24;

/// How many profilers are switched on, and above that how often any setting has changed. The fast
/// path then needs one load for all of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Switches(u64);

static FILTERING: PerProcess<Mutex<Filtering>> = PerProcess::new(|parents| {
    let first = || Filtering { filter: settings::filter(), muted: Vec::new(), has_allowed: false };
    Mutex::new(inherit(parents, |it| it.clone()).unwrap_or_else(first))
});

#[derive(Clone)]
struct Filtering {
    filter: Filter,
    muted: Vec<&'static Mute>,
    has_allowed: bool,
}

impl Switches {
    /// No span meets these: no profiler is on.
    pub const NEVER: Self = Self(0);

    /// For the fast path, which only compares them.
    #[inline(always)]
    pub fn glimpse() -> Self {
        Self(SWITCHES.load(Relaxed))
    }

    /// The settings that are read after this are at least as new.
    #[inline]
    pub fn read() -> Self {
        Self(SWITCHES.load(Acquire))
    }

    #[inline(always)]
    pub fn word(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub fn all_are_off(self) -> bool {
        self.0.is_multiple_of(ONE_CHANGE)
    }

    /// Whether a span at `site` is sure to record nothing.
    #[inline(always)]
    pub fn rule_out(self, site: &'static Site, mute: &'static Mute) -> bool {
        self.all_are_off()
            || match mute.0.load(Relaxed) {
                muted if site.shares_its_mute => muted == site.address(),
                muted => muted != 0,
            }
    }
}

/// Makes every lane look at the settings again.
pub fn changed() {
    SWITCHES.fetch_add(ONE_CHANGE, Release);
}

pub fn count_profiler(switched_on: bool) {
    SWITCHES.fetch_add(
        if switched_on { ONE_CHANGE + ONE_PROFILER } else { ONE_CHANGE - ONE_PROFILER },
        Release,
    );
}

/// For a forked child, which has no profiler yet.
pub extern "C" fn start_again() {
    SWITCHES.fetch_and(!(ONE_CHANGE - 1), Release);
    SWITCHES.fetch_add(ONE_CHANGE + ONE_PROFILER * u64::from(!process::is_silent()), Release);
}

static REROUTINGS: AtomicU64 = AtomicU64::new(0);

/// Goes up with each new filter, and each change of the budget's strides.
pub fn routing_version() -> u64 {
    REROUTINGS.load(Acquire)
}

/// Makes every lane forget where its sites lead.
pub fn reroute() {
    REROUTINGS.fetch_add(1, Release);
    changed();
}

/// Asks the filter, and mutes a site that it leaves out.
pub fn allows(site: &'static Site, mute: &'static Mute) -> bool {
    let mut filtering = lock(&FILTERING);
    let allowed = filtering.filter.allows(site.label);
    filtering.has_allowed |= allowed;
    if !allowed && mute.0.compare_exchange(0, site.address(), Relaxed, Relaxed).is_ok() {
        filtering.muted.push(mute);
    }
    allowed
}

/// For a site that is known to be left out. Equal sites may have one address, but each has its own `mute`.
#[inline]
pub fn mute_too(site: &'static Site, mute: &'static Mute) {
    if mute.0.load(Relaxed) == 0 {
        allows(site, mute);
    }
}

/// Whether the filter has been asked, and has never let a site pass.
pub fn filter_allowed_nothing() -> bool {
    let filtering = lock(&FILTERING);
    !filtering.muted.is_empty() && !filtering.has_allowed
}

pub fn set_filter(patterns: &str) -> Result<(), Error> {
    let message = || format!("a filter takes {}", Filter::ACCEPTED);
    let bad = || Error::new(ErrorKind::InvalidInput, message());
    let filter = Filter::parse(patterns).ok_or_else(bad)?;
    inside::run(|| {
        let mut filtering = lock(&FILTERING);
        filtering.filter = filter;
        filtering.muted.drain(..).for_each(|mute| mute.0.store(0, Relaxed));
        reroute();
    });
    Ok(())
}
