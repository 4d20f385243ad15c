//! A span of `tracing` that is built once and entered at each call, as candle's are.

use std::sync::Once;

use tracing::{Span, Subscriber, trace_span};
use tracing_subscriber::layer::{Layer, SubscriberExt};
use tracing_subscriber::registry;

use crate::harness::Round;
use crate::timing::BATCH;
use crate::work::batches;

pub fn with_init() -> Round {
    static INIT: Once = Once::new();
    INIT.call_once(|| devspan::tracing::init().unwrap());
    entries(BATCH, trace_span!("linear"))
}

pub fn with_the_layer() -> Round {
    entries(BATCH, span_of(registry().with(devspan::tracing::layer())))
}

/// What the registry costs before devspan does anything.
pub fn with_an_empty_layer() -> Round {
    struct Empty;
    impl<S: Subscriber> Layer<S> for Empty {}
    entries(0, span_of(registry().with(Empty)))
}

/// A span stays with the subscriber under which it was built.
fn span_of(subscriber: impl Subscriber + Send + Sync) -> Span {
    tracing::subscriber::with_default(subscriber, || trace_span!("linear"))
}

fn entries(recorded: u64, span: Span) -> Round {
    assert!(!span.is_disabled());
    batches(recorded, move |_| drop(span.enter()))
}
