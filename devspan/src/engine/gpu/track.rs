//! The recording side of device spans. A *track* is one lane's state for one stream.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::anchor::Anchoring;
use super::entry::{Begin, Capture, End, Entry, Kind, Stamp, reason_for};
use super::headroom::{Boundary, Headroom};
use super::log::{Log, Logs};
use crate::backend::Handle;
use crate::backend::queue::{DeviceEvent, Queue, QueueId};
use crate::engine::model::clock::Clock;
use crate::engine::output::info::ProfilerInfo;
use crate::error::Error;
use crate::summary::untimed::Reason;
use crate::sys::hash::QuickMap;

/// Events are fetched from the stream's pool, or made, up to this many at a time.
const SUPPLY: u64 = 16;
/// A lane looks whether its log has grown too long after this many spans.
const LOOK_EVERY: u64 = 32;
/// It also looks after this long, or a program with few spans that never reads would get no times.
const LOOK_AFTER_NANOS: u64 = 20_000_000;

static ANY_TRACK: AtomicBool = AtomicBool::new(false);

pub fn any_span_had_a_stream() -> bool {
    ANY_TRACK.load(Relaxed)
}

pub struct Tracks {
    logs: Arc<Logs>,
    info: Arc<ProfilerInfo>,
    all: Vec<Track>,
    index: QuickMap<QueueId, usize>,
    /// The index of the track that was used last.
    latest: usize,
    /// Present while a `GraphSpans` collects this thread's spans.
    pub capture: Option<Capture>,
}

pub struct Track {
    id: QueueId,
    pub log: Arc<Log>,
    queue: Weak<Queue>,
    spare: Vec<DeviceEvent>,
    anchoring: Anchoring,
    headroom: Headroom,
    /// The latest end and the tick at which its record returned, on a device that can share it.
    last_end: Option<(Stamp, u64)>,
    ends: u64,
    /// The tick and the epoch at which it last saw to the log because time had passed.
    looked_at: (u64, u64),
}

/// A span whose start is in a log.
pub struct DeviceSpan {
    pub stream: Handle,
    pub id: SpanId,
    /// The tick before its start was recorded.
    pub entered: u64,
    pub misses_a_child: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SpanId {
    pub queue: QueueId,
    /// The ID of the capture whose log it is in, or 0 for the stream's.
    pub capture: u64,
    pub entry: u64,
}

impl Tracks {
    pub fn new(logs: Arc<Logs>, info: Arc<ProfilerInfo>) -> Self {
        Self { logs, info, all: Vec::new(), index: QuickMap::default(), latest: 0, capture: None }
    }

    /// Records the start of a span. `links` gives its parent and outer span in the capture of that ID.
    #[inline(always)]
    pub fn begin(
        &mut self,
        stream: Handle,
        queue_id: QueueId,
        clock: &Clock,
        links: impl Fn(u64) -> [Option<u64>; 2],
    ) -> Result<DeviceSpan, Reason> {
        let (queue, entered) = (stream.queue(), clock.now());
        let track = self.of(queue, queue_id);
        if queue.quirks.synchronises && !stream.spans_may_wait() {
            return Err(Reason::Skipped);
        }
        if track.anchoring.is_due(clock, entered) {
            track.renew_anchor(&stream, clock);
        }
        let begin = |[parent, outer]: [_; 2]| Kind::Begin(Begin { parent, outer });
        let (capture, entry) = match track.start(queue, clock, entered) {
            Ok(stamp) => (0, track.log.append(Entry { stamp, kind: begin(links(0)) }, &stream)),
            Err(error) => match (reason_for(queue, &error), &self.capture) {
                (Reason::Captured, Some(capture)) if capture.queue == queue_id => {
                    (capture.id, self.record_in_graph(queue, begin(links(capture.id)))?)
                }
                (reason, _) => return Err(reason),
            },
        };
        let id = SpanId { queue: queue_id, capture, entry };
        Ok(DeviceSpan { stream, id, entered, misses_a_child: false })
    }

    /// Records the end of a span on a stream. The caller appends it to the track's log.
    #[inline(always)]
    pub fn end(
        &mut self,
        span: &DeviceSpan,
        clock: &Clock,
    ) -> Result<(&mut Track, Stamp, u64), Reason> {
        let queue = span.stream.queue();
        let track = self.of(queue, span.id.queue);
        let stamp =
            queue.expect_id(span.id.queue).and_then(|()| track.record(queue, Boundary::End, clock));
        let stamp = stamp.map_err(|error| track.abandon(span, &error))?;
        let left = clock.now();
        if queue.quirks.shortest_launch.is_some() {
            track.last_end = Some((stamp.clone(), left));
        }
        Ok((track, stamp, left))
    }

    /// Adds the end of a span to the graph in which it began, if that is still being captured.
    #[cold]
    pub fn end_in_graph(&mut self, span: &DeviceSpan, end: End) -> Reason {
        let queue = span.stream.queue();
        let is_open = self.capture.as_ref().is_some_and(|capture| capture.id == span.id.capture)
            && queue.refuse_capture().is_err();
        let recorded = is_open.then(|| self.record_in_graph(queue, Kind::End(end)));
        recorded.and_then(Result::err).unwrap_or(Reason::Captured)
    }

    #[cold]
    fn record_in_graph(&mut self, queue: &Arc<Queue>, kind: Kind) -> Result<u64, Reason> {
        let event = queue.take(&mut self.of(queue, queue.id()).spare, 1);
        let event = event.and_then(|event| queue.record_in_graph(&event).map(|()| event));
        let event = Ok(event.map_err(|error| reason_for(queue, &error))?);
        let entries = &mut self.capture.as_mut().ok_or(Reason::Captured)?.entries;
        let follows = entries.len() as u64 + 1;
        entries.push(Entry { stamp: Stamp { event, follows, number: 0 }, kind });
        Ok(follows)
    }

    #[inline(always)]
    pub fn of(&mut self, queue: &Arc<Queue>, id: QueueId) -> &mut Track {
        if self.all.get(self.latest).is_none_or(|track| track.id != id) {
            self.latest = self.index.get(&id).copied().unwrap_or_else(|| self.add(queue, id));
        }
        &mut self.all[self.latest]
    }

    #[cold]
    fn add(&mut self, queue: &Arc<Queue>, id: QueueId) -> usize {
        ANY_TRACK.store(true, Relaxed);
        if self.all.len() == self.all.capacity() {
            // A per-thread stream's track is left over from an earlier thread, or from an ended span.
            let is_in_use =
                |it: &Track| it.queue.upgrade().is_some_and(|queue| queue.id() == it.id);
            self.all.retain(is_in_use);
            self.all.reserve(self.all.len());
            self.index = self.all.iter().map(|track| track.id).zip(0..).collect();
        }
        self.index.insert(id, self.all.len());
        self.all.push(Track {
            id,
            log: self.logs.of(queue, id, &self.info),
            queue: Arc::downgrade(queue),
            spare: Vec::new(),
            anchoring: Anchoring::default(),
            headroom: Headroom::default(),
            last_end: None,
            ends: 0,
            looked_at: (self.info.clock.now(), 0),
        });
        self.all.len() - 1
    }
}

impl Track {
    #[inline(always)]
    pub fn record(
        &mut self,
        queue: &Queue,
        boundary: Boundary,
        clock: &Clock,
    ) -> Result<Stamp, Error> {
        self.forget_last_end();
        self.headroom.check(&self.log, queue, boundary, clock)?;
        let follows = self.log.len();
        let event = Ok(queue.record(&mut self.spare, SUPPLY.min(self.ends + 1) as usize)?);
        let count = |_| self.log.occupancy.recorded.fetch_add(1, Relaxed) + 1;
        Ok(Stamp { event, follows, number: queue.quirks.launch_slots.map_or(0, count) })
    }

    /// To be called after a span has ended at tick `now`. Inside another span, the delay would count
    /// as that one's device time, so only an outermost one looks because time has passed.
    #[inline(always)]
    pub fn resolve_if_unread(&mut self, is_outermost: bool, epoch: u64, now: u64, clock: &Clock) {
        self.ends += 1;
        if is_outermost && !clock.is_within(LOOK_AFTER_NANOS, self.looked_at.0, now) {
            let (_, earlier_epoch) = std::mem::replace(&mut self.looked_at, (now, epoch));
            self.log.resolve_if_unread(earlier_epoch == epoch);
        } else if self.ends.is_multiple_of(LOOK_EVERY) {
            self.log.resolve_if_unread(false);
        }
    }

    /// The event at which a span starts: the end of the one before if no launch fits between them.
    #[inline(always)]
    fn start(&mut self, queue: &Queue, clock: &Clock, now: u64) -> Result<Stamp, Error> {
        let gap = queue.quirks.shortest_launch.map_or(0, |gap| gap.as_nanos() as u64 + 1);
        let Some((end, _)) = self.last_end.take_if(|(_, left)| clock.is_within(gap, *left, now))
        else {
            return self.record(queue, Boundary::Start, clock);
        };
        self.headroom.check(&self.log, queue, Boundary::Start, clock)?;
        queue.refuse_capture()?;
        Ok(Stamp { number: 0, ..end })
    }

    #[cold]
    fn renew_anchor(&mut self, stream: &Handle, clock: &Clock) {
        // A try takes time, so the latest end is no longer near.
        self.forget_last_end();
        if let Some((event, tick)) = self.anchoring.renew(stream.queue(), &mut self.spare, clock) {
            let stamp = Stamp { event: Ok(event), follows: self.log.len(), number: 0 };
            self.log.append(Entry { stamp, kind: Kind::Anchor { tick } }, stream);
        }
    }

    #[cold]
    fn abandon(&self, span: &DeviceSpan, error: &Error) -> Reason {
        let reason = reason_for(span.stream.queue(), error);
        let stamp = Stamp { event: Err(reason), follows: self.log.len(), number: 0 };
        self.log.append(Entry { stamp, kind: Kind::Abandon { span: span.id.entry } }, &span.stream);
        reason
    }

    #[inline(always)]
    fn forget_last_end(&mut self) {
        if let Some((Stamp { event: Ok(event), .. }, _)) = self.last_end.take() {
            self.spare.extend(Some(event).filter(DeviceEvent::is_unique));
        }
    }
}
