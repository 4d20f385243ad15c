//! The layer for programs that have a subscriber.

use alloc::boxed::Box;

use tracing_core::span::Id;
use tracing_core::{Interest, LevelFilter, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Filter, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::rules::Rules;
use crate::recorder::ForeignSites;

pub fn new<S>(rules: Rules) -> Box<dyn Layer<S> + Send + Sync>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let layer = Recording { rules: rules.clone(), sites: ForeignSites::new() };
    // What `tracing_subscriber::fmt()` builds panics when given a layer with a filter, and only its
    // name gives it away. Its own filter decides for all layers, so ours is not missed.
    if core::any::type_name::<S>().contains("tracing_subscriber::fmt::Subscriber") {
        Box::new(layer)
    } else {
        Box::new(layer.with_filter(rules))
    }
}

struct Recording {
    rules: Rules,
    sites: ForeignSites,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recording {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if crate::ENABLED
            && let Some(span) = context.metadata(id)
            && let Some(number) = self.rules.find(&self.sites, span)
        {
            self.sites.enter(number, id.into_u64());
        }
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        self.sites.exit(id.into_u64());
    }
}

impl<S> Filter<S> for Rules {
    fn enabled(&self, callsite: &Metadata<'_>, _: &Context<'_, S>) -> bool {
        self.wants(callsite)
    }

    /// Not `always`: `enabled!` and `log_enabled!` leave each filter's answer behind, and a span
    /// that is built without asking again would inherit it and be lost, to other layers too.
    fn callsite_enabled(&self, callsite: &'static Metadata<'static>) -> Interest {
        if self.wants(callsite) { Interest::sometimes() } else { Interest::never() }
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.level_filter())
    }
}
