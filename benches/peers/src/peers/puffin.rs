use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use puffin::{FrameData, GlobalProfiler, ScopeCollection, merge_scopes_for_thread};

use super::Peer;
use crate::timing::BATCH;

static REPORTED: AtomicU64 = AtomicU64::new(0);

struct Puffin;

pub fn start() -> Box<dyn Peer> {
    puffin::set_scopes_on(true);
    GlobalProfiler::lock().add_sink(Box::new(|frame| merge(&frame)));
    Box::new(Puffin)
}

/// Sums a frame up as its viewer does. Unlike the viewer, it keeps no frames.
fn merge(frame: &FrameData) {
    let Ok(frame) = frame.unpacked();
    let frames = [frame];
    for thread in frames[0].thread_streams.keys() {
        let roots = merge_scopes_for_thread(&ScopeCollection::default(), &frames, thread).unwrap();
        let spans = roots.iter().flat_map(|root| &root.children).map(|scope| scope.num_pieces);
        REPORTED.fetch_add(spans.sum::<usize>() as u64, Relaxed);
    }
}

impl Peer for Puffin {
    fn record(&mut self) {
        // Without a scope around them, each span would take its global lock.
        puffin::profile_scope!("batch");
        for _ in 0..BATCH {
            puffin::profile_scope!("empty");
        }
    }

    fn read(&mut self) {
        GlobalProfiler::lock().new_frame();
    }

    fn finish(self: Box<Self>) -> Option<u64> {
        Some(REPORTED.load(Relaxed))
    }
}
