use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use metrics::{Histogram, Key};
use metrics_util::registry::Registry;
use metrics_util::storage::{AtomicBucket, Summary};

use super::Peer;
use crate::timing::BATCH;

/// What a program has when it keeps the handle from `histogram!`, with the storage of the official
/// exporters behind it and none of their servers.
struct Metrics {
    handle: Histogram,
    samples: Arc<AtomicBucket<f64>>,
    reported: u64,
}

pub fn start() -> Box<dyn Peer> {
    let samples = Registry::atomic().get_or_create_histogram(&Key::from_name("empty"), Arc::clone);
    Box::new(Metrics { handle: Histogram::from_arc(samples.clone()), samples, reported: 0 })
}

impl Peer for Metrics {
    fn record(&mut self) {
        for _ in 0..BATCH {
            let start = Instant::now();
            self.handle.record(start.elapsed());
        }
    }

    fn read(&mut self) {
        let mut summary = Summary::with_defaults();
        self.samples.clear_with(|block| block.iter().for_each(|&seconds| summary.add(seconds)));
        black_box(summary.quantile(0.99));
        self.reported += summary.count() as u64;
    }

    fn finish(self: Box<Self>) -> Option<u64> {
        Some(self.reported)
    }
}
