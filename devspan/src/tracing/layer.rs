//! The layer for programs that have a subscriber.
//!
//! A layer's *filter* keeps the spans that only this layer wants from the others, and spares the
//! program those that none wants. A filter must be registered with the subscriber, and panics where
//! it cannot be: on what `tracing_subscriber::fmt()` builds, and when `reload` swaps it in. So the
//! layer begins without one, and takes one only on a subscriber that is known to register it.
#![allow(unsafe_code)]

use alloc::boxed::Box;
use core::any::{Any, TypeId};

use tracing_core::callsite::DefaultCallsite;
use tracing_core::span::{Attributes, Id};
use tracing_core::{Event, Interest, Kind, Level, LevelFilter, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Filter, Identity, Layer};
use tracing_subscriber::registry::{LookupSpan, Registry};

use super::rules::Rules;
use crate::engine::ForeignSites;

pub fn new<S: Subscriber + for<'a> LookupSpan<'a>>(rules: Rules) -> impl Layer<S> + Send + Sync {
    let recording = || Recording { rules: rules.clone(), sites: ForeignSites::new() };
    LateFilter { layer: Box::new(crate::ENABLED.then(recording)), rules }
}

/// Passes on what the filter and [`Recording`] need.
struct LateFilter<S> {
    layer: Box<dyn Layer<S> + Send + Sync>,
    rules: Rules,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for LateFilter<S> {
    fn on_layer(&mut self, subscriber: &mut S) {
        // Any other has a layer without a filter, which already takes all that ours would spare.
        if (subscriber as &dyn Any).is::<Registry>() || has_filters(subscriber) {
            let plain = core::mem::replace(&mut self.layer, Box::new(Identity::new()));
            self.layer = Box::new(plain.with_filter(self.rules.clone()));
            self.layer.on_layer(subscriber);
        }
    }

    fn register_callsite(&self, callsite: &'static Metadata<'static>) -> Interest {
        self.layer.register_callsite(callsite)
    }

    fn enabled(&self, callsite: &Metadata<'_>, context: Context<'_, S>) -> bool {
        self.layer.enabled(callsite, context)
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        self.layer.max_level_hint()
    }

    fn on_new_span(&self, span: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        self.layer.on_new_span(span, id, context);
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        self.layer.on_event(event, context);
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        self.layer.on_enter(id, context);
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        self.layer.on_exit(id, context);
    }

    /// This is how the subscriber learns that the layer has a filter.
    unsafe fn downcast_raw(&self, id: TypeId) -> Option<*const ()> {
        // SAFETY: the pointer leads into `self.layer`, which is replaced only under `&mut self`.
        unsafe { self.layer.downcast_raw(id) }
    }
}

/// Whether another layer has registered a filter: only then does a registry heed a filter's answer.
fn has_filters(subscriber: &dyn Subscriber) -> bool {
    static SITE: DefaultCallsite = DefaultCallsite::new(&PROBE);
    static PROBE: Metadata<'_> = tracing_core::metadata! {
        name: "", target: "", level: Level::TRACE, fields: &[], callsite: &SITE, kind: Kind::HINT
    };
    let Some(registry) = subscriber.downcast_ref::<Registry>() else { return false };
    let refusal = Identity::new().with_filter(LevelFilter::OFF);
    Layer::<Registry>::register_callsite(&refusal, &PROBE);
    let is_heeded = registry.register_callsite(&PROBE).is_never();
    // An answer stays on this thread until a registry takes it, and would spoil the next question.
    refusal.with_subscriber(Registry::default()).register_callsite(&PROBE);
    is_heeded
}

struct Recording {
    rules: Rules,
    sites: ForeignSites,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recording {
    /// Counts only without the filter, and avoids `always` for the reason that the filter does.
    fn register_callsite(&self, callsite: &'static Metadata<'static>) -> Interest {
        if callsite.is_span() { Interest::sometimes() } else { Interest::always() }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if let Some(span) = context.metadata(id)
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
