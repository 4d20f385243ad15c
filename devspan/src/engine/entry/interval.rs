//! The guard behind `interval!`.

use super::access;
use super::task::detach;
use crate::engine::model::{NodeId, Started, Title};
use crate::engine::output::Shape;
use crate::engine::profiler::Held;
use crate::engine::record::{Call, Detached, Lane, Position};
use crate::site::{Mute, Options, Site};
use crate::summary::Sample;

/// A span outside the call tree. It ends when dropped, on any thread.
pub struct Interval(Option<(Held, Detached, Option<Started>)>);

impl Interval {
    pub fn start(site: &'static Site, mute: &'static Mute, options: Options<'_>) -> Self {
        let begun = detach(site, mute, Some(Position::at(NodeId::INTERVALS)), &options);
        Self(begun.map(|(profiler, mut call)| {
            let range = Title(site.label, options.key).start();
            call.start_at(profiler.recording.info.clock.now());
            (profiler, call, range)
        }))
    }
}

impl Drop for Interval {
    fn drop(&mut self) {
        let Some((profiler, call, range)) = &mut self.0 else { return };
        let end = profiler.recording.info.clock.now();
        *range = None;
        access::with_lane_of(profiler, |lane| finish(call, lane, end));
    }
}

#[inline(never)]
fn finish(call: &mut Detached, lane: &mut Lane, end: u64) {
    let host = Sample::whole(lane.clock.between(call.start(), end));
    call.finish(lane, Call::plain([call.start(), end], host, Shape::Interval), None);
}
