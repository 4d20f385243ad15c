use std::hint::black_box;

use super::Peer;
use crate::timing::BATCH;

struct CoarseProf;

pub fn start() -> Box<dyn Peer> {
    Box::new(CoarseProf)
}

impl Peer for CoarseProf {
    fn record(&mut self) {
        for _ in 0..BATCH {
            coarse_prof::profile!("empty");
        }
    }

    fn read(&mut self) {
        let mut text = Vec::new();
        coarse_prof::write(&mut text).unwrap();
        coarse_prof::reset();
        assert!(black_box(text).starts_with(b"empty: "));
    }

    /// Its report has rates, but no counts.
    fn finish(self: Box<Self>) -> Option<u64> {
        None
    }
}
