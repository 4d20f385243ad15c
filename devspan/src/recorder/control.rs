//! The process-wide switches that a span looks at before it does anything.

use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::*};
use std::sync::{LazyLock, Mutex};

use crate::error::{Error, ErrorKind};
use crate::filter::Filter;
use crate::site::{Mute, Site};
use crate::sys::{environment, lock};

/// How many profilers are switched on. Until the global one has read `DEVSPAN`, it counts as on.
static PROFILERS_ON: AtomicUsize = AtomicUsize::new(1);

/// Goes up whenever a setting changes, so that the fast path needs one comparison for all of them.
static VERSION: AtomicU64 = AtomicU64::new(1);

static FILTERING: LazyLock<Mutex<Filtering>> = LazyLock::new(|| {
    let filter = environment::read("DEVSPAN_FILTER", Filter::ACCEPTED, |value| {
        Filter::parse(if environment::switch(value) == Some(false) { "" } else { value })
    });
    Mutex::new(Filtering {
        filter: filter.unwrap_or_default(),
        muted: Vec::new(),
        has_allowed: false,
    })
});

struct Filtering {
    filter: Filter,
    muted: Vec<&'static Mute>,
    has_allowed: bool,
}

/// Whether a span at `site` is sure to record nothing.
#[inline(always)]
pub fn rules_out(site: &'static Site, mute: &'static Mute) -> bool {
    all_are_off() || mute.0.load(Relaxed) == site.address()
}

#[inline(always)]
pub fn all_are_off() -> bool {
    PROFILERS_ON.load(Relaxed) == 0
}

#[inline(always)]
pub fn version() -> u64 {
    VERSION.load(Acquire)
}

/// Makes every lane look at the settings again.
pub fn changed() {
    VERSION.fetch_add(1, Release);
}

pub fn count_profiler(switched_on: bool) {
    if switched_on {
        PROFILERS_ON.fetch_add(1, Relaxed);
    } else {
        PROFILERS_ON.fetch_sub(1, Relaxed);
    }
    changed();
}

pub extern "C" fn switch_all_off() {
    PROFILERS_ON.store(0, Relaxed);
    changed();
}

static FILTERS_SET: AtomicU64 = AtomicU64::new(0);

/// Goes up with each new filter.
pub fn filter_version() -> u64 {
    FILTERS_SET.load(Acquire)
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

/// Whether the filter has been asked, and has never let a site pass.
pub fn filter_allowed_nothing() -> bool {
    let filtering = lock(&FILTERING);
    !filtering.muted.is_empty() && !filtering.has_allowed
}

pub fn set_filter(patterns: &str) -> Result<(), Error> {
    let bad =
        || Error::new(ErrorKind::InvalidInput, format!("a filter takes {}", Filter::ACCEPTED));
    let filter = Filter::parse(patterns).ok_or_else(bad)?;
    let mut filtering = lock(&FILTERING);
    filtering.filter = filter;
    filtering.muted.drain(..).for_each(|mute| mute.0.store(0, Relaxed));
    FILTERS_SET.fetch_add(1, Release);
    changed();
    Ok(())
}
