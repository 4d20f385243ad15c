use std::time::Instant;

use tracing::{Subscriber, span::Id};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use super::Peer;
use super::mutex_map::Totals;
use crate::timing::BATCH;

/// Keeps a span's start in its extensions, as tracing-subscriber's own timing does.
struct Timing(Totals);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Timing {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        context.span(id).unwrap().extensions_mut().replace(Instant::now());
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        let span = context.span(id).unwrap();
        self.0.add(span.name(), span.extensions().get::<Instant>().unwrap().elapsed());
    }
}

struct Tracing {
    totals: Totals,
    reported: u64,
}

pub fn start() -> Box<dyn Peer> {
    let totals = Totals::default();
    let subscriber = tracing_subscriber::registry().with(Timing(totals.clone()));
    tracing::subscriber::set_global_default(subscriber).unwrap();
    Box::new(Tracing { totals, reported: 0 })
}

impl Peer for Tracing {
    fn record(&mut self) {
        for _ in 0..BATCH {
            let _span = tracing::info_span!("empty").entered();
        }
    }

    fn read(&mut self) {
        self.reported += self.totals.take();
    }

    fn finish(self: Box<Self>) -> Option<u64> {
        Some(self.reported)
    }
}
