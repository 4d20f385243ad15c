//! The *rules* decide, for each call site of `tracing`, whether its spans are recorded, under which
//! label, and whether they get device time.

use alloc::string::String;
use alloc::sync::Arc;

use tracing_core::{Level, LevelFilter, Metadata};

use crate::engine::ForeignSites;
use crate::site::Description;

type Rule<T> = Arc<dyn Fn(&Metadata<'_>) -> T + Send + Sync>;

#[derive(Clone)]
pub struct Rules {
    pub max_level: Level,
    pub only: Rule<bool>,
    pub host_only: Rule<bool>,
    pub label: Rule<String>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            max_level: Level::TRACE,
            only: Arc::new(|_| true),
            host_only: Arc::new(|_| false),
            label: Arc::new(|span| span.name().into()),
        }
    }
}

impl Rules {
    pub fn level_filter(&self) -> LevelFilter {
        if crate::ENABLED { self.max_level.into() } else { LevelFilter::OFF }
    }

    pub fn wants(&self, callsite: &Metadata<'_>) -> bool {
        callsite.is_span() && *callsite.level() <= self.level_filter() && (self.only)(callsite)
    }

    /// The number of the call site in `sites`.
    #[inline]
    pub fn find(&self, sites: &ForeignSites, span: &'static Metadata<'static>) -> Option<u16> {
        let describe =
            || Description { label: (self.label)(span), host_only: (self.host_only)(span) };
        sites.find(core::ptr::from_ref(span).addr(), || self.wants(span).then(describe))
    }
}
