use std::hint::black_box;

use super::Peer;
use crate::timing::BATCH;

#[derive(Default)]
struct Devspan {
    reported: u64,
}

pub fn start() -> Box<dyn Peer> {
    Box::<Devspan>::default()
}

impl Peer for Devspan {
    fn record(&mut self) {
        for _ in 0..BATCH {
            devspan::span!("empty");
        }
    }

    fn read(&mut self) {
        for summary in devspan::end_iteration() {
            let times = summary.get("empty").and_then(devspan::Row::host).unwrap();
            black_box((times.self_time(), times.quantile(0.99)));
            self.reported += times.count();
        }
    }

    fn finish(self: Box<Self>) -> Option<u64> {
        Some(self.reported)
    }
}
