//! The recording side of device spans. A *track* is one lane's state for one stream.

use std::num::NonZeroU16;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::anchor::Anchoring;
use super::entry::{Begin, Capture, End, Entry, IN_GRAPH, Kind, Stamp, reason_for};
use super::headroom::{Boundary, Headroom};
use super::log::{Log, Logs};
use crate::backend::{DeviceEvent, Handle, Queue, QueueId};
use crate::engine::model::Clock;
use crate::engine::output::ProfilerInfo;
use crate::error::Error;
use crate::site::Site;
use crate::summary::Reason;
use crate::sys::{QuickMap, push_in_place};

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
    /// Those of the lane's frames, in the same order.
    pub open: Vec<DeviceSpan>,
    /// Present while a `GraphSpans` collects this thread's spans.
    pub capture: Option<Capture>,
}

pub struct Track {
    id: QueueId,
    pub log: Arc<Log>,
    queue: Weak<Queue>,
    clock: Clock,
    spare: Vec<DeviceEvent>,
    anchoring: Anchoring,
    headroom: Headroom,
    /// The latest end and the tick at which its record returned, on a device that can share it.
    last_end: Option<(Stamp, u64)>,
    ends: u64,
    /// The tick and the epoch at which it last saw to the log because time had passed.
    looked_at: (u64, u64),
}

/// A span that has tried to record its start.
pub struct DeviceSpan {
    /// The token and the cell of its frame, on the lane where it is open.
    pub token: u64,
    pub cell: u32,
    pub stream: Handle,
    pub queue: QueueId,
    pub id: Result<u64, Reason>,
    /// The tick before that try.
    pub entered: u64,
    /// A hash of its site.
    pub site: NonZeroU16,
    pub misses_a_child: bool,
}

impl Tracks {
    pub fn new(logs: Arc<Logs>, info: Arc<ProfilerInfo>) -> Self {
        Self {
            logs,
            info,
            all: Vec::new(),
            index: QuickMap::default(),
            latest: 0,
            open: Vec::new(),
            capture: None,
        }
    }

    /// The open spans around a new one on `stream`. `is_alike` tells its label from a cell.
    #[inline(always)]
    pub fn around(&self, stream: &Handle, is_alike: Option<impl Fn(u32) -> bool>) -> Begin {
        let queue = stream.queue().id();
        let mut around =
            self.open.iter().rev().filter(|span| span.queue == queue && span.id.is_ok());
        let parent = around.clone().next().and_then(|span| span.id.ok());
        Begin {
            parent,
            outer: is_alike.and_then(|is_alike| around.find(|span| is_alike(span.cell))?.id.ok()),
        }
    }

    /// Records the start of a span, which is then `open`.
    #[inline(always)]
    pub fn begin(
        &mut self,
        stream: Handle,
        begin: Begin,
        (token, cell): (u64, u32),
        site: &'static Site,
    ) {
        let (queue, entered) = (stream.queue().id(), self.info.clock.now());
        let id = self.of(stream.queue(), queue).begin(&stream, begin, entered);
        let id = id.or_else(|reason| self.begin_failed(stream.queue(), begin, reason));
        let site = NonZeroU16::MIN | (site.address() >> 2) as u16;
        let span =
            || DeviceSpan { token, cell, stream, queue, id, entered, site, misses_a_child: false };
        push_in_place(&mut self.open, span);
    }

    #[cold]
    fn begin_failed(
        &mut self,
        queue: &Arc<Queue>,
        begin: Begin,
        reason: Reason,
    ) -> Result<u64, Reason> {
        if reason == Reason::Captured {
            return self.record_in_graph(queue, Kind::Begin(begin));
        }
        let is_parent =
            |span: &&mut DeviceSpan| span.queue == queue.id() && span.id.ok() == begin.parent;
        self.open.iter_mut().rfind(is_parent).into_iter().for_each(|it| it.misses_a_child = true);
        Err(reason)
    }

    /// Takes the span of `token` out of those that are `open`.
    #[inline(always)]
    pub fn take(&mut self, token: u64) -> Option<DeviceSpan> {
        let at = self
            .open
            .iter()
            .rposition(|span| span.token <= token)
            .filter(|&at| self.open[at].token == token)?;
        if at + 1 == self.open.len() { self.open.pop() } else { Some(self.open.remove(at)) }
    }

    /// Records the end of a span, and notes when that was done. In a graph that is all.
    #[inline(always)]
    pub fn end(
        &mut self,
        span: &DeviceSpan,
        left: &mut u64,
        end: impl FnOnce() -> End,
    ) -> Result<Stamp, Reason> {
        let (queue, id) = (span.stream.queue(), span.id?);
        if id < IN_GRAPH {
            return self.of(queue, span.queue).end(&span.stream, id, left);
        }
        let holds_it = |capture: &Capture| (capture.first..capture.next_id()).contains(&id);
        if self.capture.as_ref().is_some_and(holds_it) && queue.refuse_capture().is_err() {
            self.record_in_graph(queue, Kind::End(end()))?;
        }
        Err(Reason::Captured)
    }

    /// Appends the end that was just recorded, calls `then`, and sees to a log that nobody reads.
    #[inline(always)]
    pub fn append(&mut self, span: &DeviceSpan, stamp: Stamp, end: End, then: impl FnOnce()) {
        let track = &mut self.all[self.latest];
        track.log.append(&span.stream, stamp, || Kind::End(end));
        then();
        track.ends += 1;
        // Inside another span, the delay would count as that one's device time.
        if self.open.is_empty()
            && !track.clock.is_within(LOOK_AFTER_NANOS, track.looked_at.0, end.left)
        {
            let (_, epoch) = std::mem::replace(&mut track.looked_at, (end.left, end.period.epoch));
            track.log.resolve_if_unread(epoch == end.period.epoch);
        } else if track.ends.is_multiple_of(LOOK_EVERY) {
            track.log.resolve_if_unread(false);
        }
    }

    #[cold]
    fn record_in_graph(&mut self, queue: &Arc<Queue>, kind: Kind) -> Result<u64, Reason> {
        let capture =
            self.capture.as_mut().filter(|it| it.queue == queue.id()).ok_or(Reason::Captured)?;
        let event =
            queue.take(&mut Vec::new(), 1).and_then(|it| queue.record_in_graph(&it).map(|()| it));
        let (event, follows) =
            (event.map_err(|error| reason_for(queue, &error))?, capture.next_id());
        capture
            .entries
            .push(Entry { stamp: Stamp { event: Some(event), follows, number: 0 }, kind });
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
            clock: self.info.clock,
            ends: 0,
            looked_at: (self.info.clock.now(), 0),
        });
        self.all.len() - 1
    }
}

impl Track {
    #[inline(always)]
    pub fn record(&mut self, queue: &Queue, boundary: Boundary) -> Result<Stamp, Error> {
        if let Some((Stamp { event, .. }, _)) = self.last_end.take() {
            self.spare.extend(event.filter(DeviceEvent::is_unique));
        }
        self.headroom.check(&self.log, queue, boundary, &self.clock)?;
        let follows = self.log.len();
        let event = Some(queue.record(&mut self.spare, SUPPLY.min(self.ends + 1) as usize)?);
        let count = |_| self.log.occupancy.recorded.fetch_add(1, Relaxed) + 1;
        Ok(Stamp { event, follows, number: queue.quirks.launch_slots.map_or(0, count) })
    }

    /// Appends the start of a span: the end of the one before, if no launch fits between them.
    #[inline(always)]
    fn begin(&mut self, stream: &Handle, begin: Begin, now: u64) -> Result<u64, Reason> {
        let queue = stream.queue();
        if queue.quirks.synchronises && !stream.spans_may_wait() {
            return Err(Reason::Skipped);
        }
        if self.anchoring.is_due(&self.clock, now) {
            self.renew_anchor(stream);
        }
        let stamp = match self
            .last_end
            .take_if(|(_, left)| self.clock.is_within(queue.launch_nanos, *left, now))
        {
            None => self.record(queue, Boundary::Start),
            Some((end, _)) => {
                let has_room = self.headroom.check(&self.log, queue, Boundary::Start, &self.clock);
                has_room.and_then(|()| queue.refuse_capture()).map(|()| end)
            }
        };
        let stamp = stamp.map_err(|error| reason_for(queue, &error))?;
        Ok(self.log.append(stream, stamp, || Kind::Begin(begin)))
    }

    #[inline(always)]
    fn end(&mut self, stream: &Handle, span: u64, left: &mut u64) -> Result<Stamp, Reason> {
        let queue = stream.queue();
        let stamp = match queue.expect_id(self.id) {
            Ok(()) => self.record(queue, Boundary::End),
            Err(error) => Err(error),
        };
        *left = self.clock.now();
        let stamp = stamp.map_err(|error| self.abandon(stream, span, &error))?;
        if queue.launch_nanos > 0 {
            self.last_end = Some((Stamp { number: 0, ..stamp.clone() }, *left));
        }
        Ok(stamp)
    }

    #[cold]
    fn renew_anchor(&mut self, stream: &Handle) {
        // A try takes time, so the latest end is no longer near.
        self.last_end.iter_mut().for_each(|(_, left)| *left = u64::MAX);
        if let Some((event, tick)) =
            self.anchoring.renew(stream.queue(), &mut self.spare, &self.clock)
        {
            let stamp = Stamp { event: Some(event), follows: self.log.len(), number: 0 };
            self.log.append(stream, stamp, || Kind::Anchor { tick });
        }
    }

    #[cold]
    fn abandon(&self, stream: &Handle, span: u64, error: &Error) -> Reason {
        let stamp = Stamp { event: None, follows: self.log.len(), number: 0 };
        self.log.append(stream, stamp, || Kind::Abandon { span });
        reason_for(stream.queue(), error)
    }
}
