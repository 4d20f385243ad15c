//! devspan beside a program's own layers and filters.

use std::fmt::Write;
use std::sync::{Arc, Mutex};

use devspan::tracing::Builder;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Subscriber, info_span, trace_span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, registry, reload};

use crate::{child, labels};

/// A user's layer, which writes down all that it is told.
#[derive(Clone, Default)]
struct Witness(Arc<Mutex<String>>);

impl Witness {
    fn note(&self, what: &str, name: &str) {
        write!(self.0.lock().unwrap(), "{what} {name}; ").unwrap();
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Witness {
    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        self.note("new", span.metadata().name());
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        self.note("enter", context.metadata(id).unwrap().name());
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        self.note("event in", context.event_span(event).map_or("nothing", |span| span.name()));
    }
}

/// Installs a subscriber, and checks what its `Witness` and devspan get of one program.
fn assert_seen(witnessed: &str, recorded: &[&str], install: impl FnOnce(Witness)) {
    child().run(|| {
        let witness = Witness::default();
        install(witness.clone());
        // This leaves the filters' answers behind for the next span.
        tracing::enabled!(kind: tracing::metadata::Kind::SPAN, Level::TRACE);
        info_span!("request").in_scope(|| {
            let _entered = trace_span!("detail").entered();
            tracing::info!("told");
            tracing::trace!("whispered");
        });
        assert_eq!(witness.0.lock().unwrap().trim_end(), witnessed);
        assert_eq!(labels(), if devspan::ENABLED { recorded } else { &[] });
    });
}

const UP_TO_INFO: &str = "new request; enter request; event in request;";
const BOTH: &[&str] = &["detail", "request"];

#[test]
fn a_layer_with_a_filter_of_its_own_sees_no_more() {
    assert_seen(UP_TO_INFO, BOTH, |witness| {
        let witness = witness.with_filter(LevelFilter::INFO);
        registry().with(witness).with(devspan::tracing::layer()).init();
    });
    assert_seen(UP_TO_INFO, BOTH, |witness| {
        let witness = witness.with_filter(LevelFilter::INFO);
        registry().with(devspan::tracing::layer()).with(witness).init();
    });
}

#[test]
fn a_layer_without_a_filter_sees_no_less() {
    let all =
        "new request; enter request; new detail; enter detail; event in detail; event in detail;";
    assert_seen(all, &["request"], |witness| {
        registry().with(witness).with(Builder::new().max_level(Level::INFO).layer()).init();
    });
    assert_seen(all, &[], |witness| {
        registry().with(Builder::new().only(|_| false).layer()).with(witness).init();
    });
}

#[test]
fn a_filter_on_the_whole_subscriber_holds_for_all() {
    assert_seen(UP_TO_INFO, &["request"], |witness| {
        registry().with(LevelFilter::INFO).with(witness).with(devspan::tracing::layer()).init();
    });
}

#[test]
fn the_fmt_subscriber_takes_the_layer_although_it_takes_no_filters() {
    assert_seen(UP_TO_INFO, &["request"], |witness| {
        tracing_subscriber::fmt().finish().with(witness).with(devspan::tracing::layer()).init();
    });
    assert_seen(UP_TO_INFO, &[], |witness| {
        let layer = Builder::new().only(|span| span.name() != "request").layer();
        tracing_subscriber::fmt().finish().with(layer).with(witness).init();
    });
}

#[test]
fn reload_can_switch_the_layer_on() {
    assert_seen(UP_TO_INFO, BOTH, |witness| {
        let (slot, handle) = reload::Layer::new(None::<Box<dyn Layer<_> + Send + Sync>>);
        registry().with(slot).with(witness.with_filter(LevelFilter::INFO)).init();
        handle.reload(Some(devspan::tracing::layer().boxed())).unwrap();
    });
}

#[test]
#[cfg(feature = "profile")]
fn a_filter_after_layers_that_have_none_keeps_its_answers() {
    assert_seen(UP_TO_INFO, BOTH, |witness| {
        let unfiltered = registry().with(Witness::default()).with(devspan::tracing::layer());
        unfiltered.with(witness.with_filter(LevelFilter::INFO)).init();
    });
}

#[test]
fn spans_are_enabled_only_with_profile_and_events_never() {
    let set_ups: [fn(); 3] = [
        || devspan::tracing::init().unwrap(),
        || registry().with(devspan::tracing::layer()).init(),
        || {
            let elsewhere = Targets::new().with_target("elsewhere", Level::TRACE);
            let witness = Witness::default().with_filter(elsewhere);
            registry().with(witness).with(devspan::tracing::layer()).init();
        },
    ];
    for install in set_ups {
        child().run(|| {
            install();
            assert_eq!(trace_span!("span").id().is_some(), devspan::ENABLED);
            let mut is_evaluated = false;
            tracing::error!(field = std::mem::replace(&mut is_evaluated, true));
            assert!(!is_evaluated);
        });
    }
}

#[test]
fn init_names_the_remedy_when_there_is_a_subscriber() {
    child().run(|| {
        registry().init();
        let error = devspan::tracing::init().err().map(|error| error.to_string());
        let names_it = error.map(|error| error.contains("devspan::tracing::layer()"));
        assert_eq!(names_it, devspan::ENABLED.then_some(true));
    });
}
