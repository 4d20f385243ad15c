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

use super::recent::RecentSpans;
use super::rules::Rules;
use crate::engine::ForeignSites;

pub fn new<S: Subscriber + for<'a> LookupSpan<'a>>(rules: Rules) -> impl Layer<S> + Send + Sync {
    let recording = || Recording { sites: ForeignSites::new(), recent: RecentSpans::new() };
    let interest = Box::new(crate::ENABLED.then_some(WantsSpans));
    LateFilter { layer: interest, rules, recording: crate::ENABLED.then(recording) }
}

/// Records spans, and passes on what the filter needs.
struct LateFilter<S> {
    /// [`WantsSpans`], with or without the filter.
    layer: Box<dyn Layer<S> + Send + Sync>,
    rules: Rules,
    /// It is not under the filter, which would look each span up again to learn what the rules know.
    recording: Option<Recording>,
}

struct Recording {
    sites: ForeignSites,
    recent: RecentSpans,
}

impl Recording {
    /// The number of the call site of the span `id`.
    #[inline]
    fn number<S>(&self, id: &Id, rules: &Rules, context: Context<'_, S>) -> Option<u16>
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        self.recent.get(id).or_else(|| {
            let number = rules.find(&self.sites, context.metadata(id)?);
            self.recent.set(id, number);
            number
        })
    }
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
        if let Some(Recording { sites, recent }) = &self.recording {
            recent.set(id, self.rules.find(sites, span.metadata()));
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        self.layer.on_event(event, context);
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let Some(recording) = &self.recording else { return };
        if let Some(number) = recording.number(id, &self.rules, context) {
            recording.sites.enter(number, id.into_u64());
        }
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        if let Some(recording) = &self.recording {
            recording.sites.exit(id.into_u64(), || recording.number(id, &self.rules, context));
        }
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

struct WantsSpans;

impl<S: Subscriber> Layer<S> for WantsSpans {
    /// Counts only without the filter, and avoids `always` for the reason that the filter does.
    fn register_callsite(&self, callsite: &'static Metadata<'static>) -> Interest {
        if callsite.is_span() { Interest::sometimes() } else { Interest::always() }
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
