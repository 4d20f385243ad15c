use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrace::collector::{Config, Reporter};
use fastrace::prelude::{LocalSpan, Span, SpanContext, SpanRecord};

use super::Peer;
use crate::timing::BATCH;

static REPORTED: AtomicU64 = AtomicU64::new(0);

struct Fastrace;

pub fn start() -> Box<dyn Peer> {
    fastrace::set_reporter(Fastrace, Config::default());
    Box::new(Fastrace)
}

impl Reporter for Fastrace {
    fn report(&mut self, spans: Vec<SpanRecord>) {
        REPORTED
            .fetch_add(spans.iter().filter(|span| span.name == "empty").count() as u64, Relaxed);
    }
}

impl Peer for Fastrace {
    /// Local spans are its cheapest kind. A batch is just under its limit for one parent.
    fn record(&mut self) {
        let root = Span::root("batch", SpanContext::random());
        let _parent = root.set_local_parent();
        for _ in 0..BATCH {
            let _span = LocalSpan::enter_with_local_parent("empty");
        }
    }

    fn read(&mut self) {
        fastrace::flush();
    }

    fn finish(self: Box<Self>) -> Option<u64> {
        Some(REPORTED.load(Relaxed))
    }
}
