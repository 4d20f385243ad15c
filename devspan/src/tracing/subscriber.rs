//! The subscriber for programs that have none.
//!
//! It is not a `Registry` with the layer on it: that stores each span, and panics when one is built
//! in a thread-local's destructor. Here a span's ID says all that there is to know about it.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, LevelFilter, Metadata, Subscriber};

use super::rules::Rules;
use crate::engine::ForeignSites;

/// The low bits of an ID are the number of its call site, and the high bits a serial number.
const NUMBER_BITS: u32 = u16::BITS;
/// The ID of the spans that have no number, such as those that are built from inside the engine.
const UNRECORDED: u64 = u64::MAX;
/// Keeps an ID from being 0 when the serial number wraps.
const NOT_ZERO: u64 = 1 << 63;

pub struct SpansOnly {
    rules: Rules,
    sites: ForeignSites,
    built: AtomicUsize,
}

impl SpansOnly {
    pub fn new(rules: Rules) -> Self {
        Self { rules, sites: ForeignSites::new(), built: AtomicUsize::new(0) }
    }
}

impl Subscriber for SpansOnly {
    fn enabled(&self, callsite: &Metadata<'_>) -> bool {
        self.rules.wants(callsite)
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.rules.level_filter())
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let serial = self.built.fetch_add(1, Relaxed) as u64;
        let id = |number| NOT_ZERO | serial << NUMBER_BITS | u64::from(number);
        Id::from_u64(self.rules.find(&self.sites, span.metadata()).map_or(UNRECORDED, id))
    }

    fn enter(&self, id: &Id) {
        if let Some(number) = number_in(id) {
            self.sites.enter(number, id.into_u64());
        }
    }

    fn exit(&self, id: &Id) {
        self.sites.exit(id.into_u64(), || number_in(id));
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}
}

fn number_in(id: &Id) -> Option<u16> {
    (id.into_u64() != UNRECORDED).then_some(id.into_u64() as u16)
}
