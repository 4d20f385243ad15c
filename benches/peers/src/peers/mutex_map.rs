//! What people write when they have no library.

use std::collections::HashMap;
use std::hint::black_box;
use std::mem;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Peer;
use crate::timing::BATCH;

/// The count and the total of each label.
#[derive(Clone, Default)]
pub struct Totals(Arc<Mutex<HashMap<&'static str, (u64, Duration)>>>);

impl Totals {
    pub fn add(&self, label: &'static str, time: Duration) {
        let mut map = self.0.lock().unwrap();
        let (count, total) = map.entry(label).or_default();
        *count += 1;
        *total += time;
    }

    /// Empties the map, and returns how many calls it had.
    pub fn take(&self) -> u64 {
        let map = black_box(mem::take(&mut *self.0.lock().unwrap()));
        map.values().map(|(count, _)| count).sum()
    }
}

#[derive(Default)]
struct MutexMap {
    totals: Totals,
    reported: u64,
}

pub fn start() -> Box<dyn Peer> {
    Box::<MutexMap>::default()
}

impl Peer for MutexMap {
    fn record(&mut self) {
        for _ in 0..BATCH {
            let start = Instant::now();
            self.totals.add("empty", start.elapsed());
        }
    }

    fn read(&mut self) {
        self.reported += self.totals.take();
    }

    fn finish(self: Box<Self>) -> Option<u64> {
        Some(self.reported)
    }
}
