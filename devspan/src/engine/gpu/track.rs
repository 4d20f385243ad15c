//! The recording side of device spans: an event at each end of a span, and an entry for it in the
//! stream's log. A *track* is what one lane keeps for one stream: spare events, its anchor's age
//! and its view of the launch queue.

use std::num::NonZeroU16;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::anchor::Anchoring;
use super::entry::{Begin, Capture, End, Entry, IN_GRAPH, Kind, Stamp, reason_for};
use super::headroom::{Boundary, Headroom};
use super::log::{Log, Logs};
use crate::backend::{DeviceEvent, Handle, Queue, QueueId};
use crate::engine::model::{ByToken, Clock, Token};
use crate::engine::output::ProfilerInfo;
use crate::error::Error;
use crate::site::Site;
use crate::summary::Reason;
use crate::sys::{QuickMap, process};

/// Events are fetched from the stream's pool, or made, up to this many at a time.
const MOST_REFILLED: u64 = 16;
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
    pub open: ByToken<DeviceSpan>,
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
    /// When it last checked for unread entries because time had passed, as a tick and as an epoch.
    looked_at: u64,
    looked_in_epoch: u64,
}

/// The stamp of a span's end, and the tick after the try to record it.
type Ended = (Result<Stamp, Reason>, Option<u64>);

/// A span that has tried to record its start.
pub struct DeviceSpan {
    /// The cell of its frame, on the lane where it is open.
    pub cell: u32,
    pub stream: Handle,
    pub queue: QueueId,
    pub id: Result<u64, Reason>,
    /// The tick before it tried to record its start.
    pub entered: u64,
    /// A hash of its site.
    pub site: NonZeroU16,
    pub misses_a_child: bool,
}

impl Tracks {
    pub fn new(logs: Arc<Logs>, info: Arc<ProfilerInfo>) -> Self {
        let (all, index, latest, capture) = Default::default();
        Self { logs, info, all, index, latest, open: ByToken(Vec::new()), capture }
    }

    /// The open spans around a new one on `stream`. `is_alike` tells its label from a cell.
    #[inline(always)]
    pub fn around(&self, stream: &Handle, is_alike: Option<impl Fn(u32) -> bool>) -> Begin {
        let open = self.open.0.iter().rev().filter(|(_, span)| span.queue == stream.queue().id());
        let mut around = open.filter_map(|(_, span)| Some((span.id.ok()?, span.cell)));
        let parent = around.clone().next().map(|(id, _)| id);
        let outer = is_alike.and_then(|is_alike| around.find(|&(_, cell)| is_alike(cell)));
        Begin { parent, outer: outer.map(|(id, _)| id) }
    }

    /// Records the start of a span, which is then `open`. Its frame has this token and cell.
    #[inline(always)]
    pub fn begin(&mut self, stream: Handle, begin: Begin, frame: (Token, u32, &'static Site)) {
        let ((token, cell, site), queue) = (frame, stream.queue().id());
        let (entered, misses_a_child) = (self.info.clock.now(), false);
        let id = match self.of(stream.queue(), queue).begin(&stream, begin, entered) {
            Err(Reason::Captured) => self.record_in_graph(stream.queue(), Kind::Begin(begin)),
            Err(reason) => {
                let is_parent = |it: &DeviceSpan| it.queue == queue && it.id.ok() == begin.parent;
                if let Some((_, parent)) = self.open.0.iter_mut().rfind(|(_, it)| is_parent(it)) {
                    parent.misses_a_child = true;
                }
                Err(reason)
            }
            id => id,
        };
        let site = NonZeroU16::MIN | (site.address() >> 2) as u16;
        let span = || DeviceSpan { cell, stream, queue, id, entered, site, misses_a_child };
        self.open.push(token, span);
    }

    /// Records the end of a span, and gives the tick after that. In a graph that is all.
    #[inline(always)]
    pub fn end(&mut self, span: &DeviceSpan, end: impl FnOnce() -> End) -> Ended {
        let queue = span.stream.queue();
        let holds = |capture: &Capture, id| (capture.first..capture.next_id()).contains(&id);
        let failure = match span.id {
            Ok(id @ ..IN_GRAPH) => return self.of(queue, span.queue).end(&span.stream, id),
            Ok(id) if self.capture.as_ref().is_some_and(|it| holds(it, id)) => {
                let is_capturing = queue.refuse_capture().is_err();
                is_capturing.then(|| self.record_in_graph(queue, Kind::End(end())).err()).flatten()
            }
            id => id.err(),
        };
        (Err(failure.unwrap_or(Reason::Captured)), None)
    }

    /// Gives up an open span without recording its end.
    pub fn abandon(&mut self, token: Token) {
        if let Some(DeviceSpan { stream, queue, id: Ok(id @ ..IN_GRAPH), .. }) =
            self.open.take(token)
        {
            self.of(stream.queue(), queue).append_aside(&stream, None, Kind::Abandon(id));
        }
    }

    /// Appends the end that was just recorded, and calls `then`. Now and then it resolves entries
    /// that no collector has read, which frees their events.
    #[inline(always)]
    pub fn append(&mut self, stream: &Handle, stamp: Stamp, end: End, then: impl FnOnce()) {
        let (track, now, epoch) = (&mut self.all[self.latest], end.left, end.period.epoch);
        track.log.append(stream, Entry { stamp, kind: Kind::End(end) });
        then();
        track.ends += 1;
        // Inside another span, the delay would count as that one's device time.
        let is_due = !track.clock.is_within(LOOK_AFTER_NANOS, track.looked_at, now);
        if is_due && self.open.0.is_empty() {
            // No collection has come since the last look if the epoch is still the same.
            let is_neglected = track.looked_in_epoch == epoch;
            (track.looked_at, track.looked_in_epoch) = (now, epoch);
            track.log.resolve_if_unread(is_neglected);
        } else if track.ends.is_multiple_of(LOOK_EVERY) {
            track.log.resolve_if_unread(false);
        }
    }

    #[cold]
    fn record_in_graph(&mut self, queue: &Arc<Queue>, kind: Kind) -> Result<u64, Reason> {
        let capture = self.capture.as_mut().filter(|capture| capture.queue == queue.id());
        let (capture, failed) = (capture.ok_or(Reason::Captured)?, |it| reason_for(queue, &it));
        let (event, follows) = (queue.take().map_err(failed)?, capture.next_id());
        queue.device.record_in_graph(&event).map_err(failed)?;
        capture.entries.push(Entry { stamp: Stamp::uncounted(Some(event), follows), kind });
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
            // A per-thread stream's track is left over from an earlier thread, or from an ended
            // span.
            self.all.retain(|it| it.queue.upgrade().is_some_and(|queue| queue.id() == it.id));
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
            looked_at: self.info.clock.now(),
            looked_in_epoch: 0,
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
        self.headroom.check(&self.log, queue, boundary)?;
        queue.refuse_near_captures()?;
        let follows = self.log.len();
        let event = Some(queue.record(&mut self.spare, MOST_REFILLED.min(self.ends + 1) as usize)?);
        let count = |_| self.log.about.occupancy.recorded.fetch_add(1, Relaxed) + 1;
        Ok(Stamp { event, follows, number: queue.quirks.launch_slots.map_or(0, count) })
    }

    /// Appends the start of a span. If the span before ended too recently for a launch to lie
    /// between them, its last event serves as this start.
    #[inline(always)]
    fn begin(&mut self, stream: &Handle, begin: Begin, now: u64) -> Result<u64, Reason> {
        let queue = stream.queue();
        if queue.quirks.synchronises && !stream.spans_may_wait() {
            return Err(Reason::Skipped);
        }
        if self.anchoring.is_due(&self.clock, now) {
            self.renew_anchor(stream);
        }
        let is_near = |(_, left): &mut _| self.clock.is_within(queue.launch_nanos, *left, now);
        let stamp = match self.last_end.take_if(is_near) {
            None => self.record(queue, Boundary::Start),
            Some((end, _)) => {
                let has_room = self.headroom.check(&self.log, queue, Boundary::Start);
                has_room.and_then(|()| queue.refuse_capture()).map(|()| end)
            }
        };
        let stamp = stamp.map_err(|error| reason_for(queue, &error))?;
        Ok(self.log.append(stream, Entry { stamp, kind: Kind::Begin(begin) }))
    }

    #[inline(always)]
    fn end(&mut self, stream: &Handle, span: u64) -> Ended {
        let queue = stream.queue();
        let stamp = match queue.expect_id(self.id) {
            Ok(()) => self.record(queue, Boundary::End),
            Err(error) => Err(error),
        };
        let left = self.clock.now();
        match &stamp {
            Ok(Stamp { event, follows, .. }) if queue.launch_nanos > 0 => {
                self.last_end = Some((Stamp::uncounted(event.clone(), *follows), left));
            }
            Ok(_) => {}
            Err(_) => self.append_aside(stream, None, Kind::Abandon(span)),
        }
        (stamp.map_err(|error| reason_for(queue, &error)), Some(left))
    }

    #[cold]
    fn renew_anchor(&mut self, stream: &Handle) {
        // A try takes time, so the latest end is no longer near.
        if let Some((_, left)) = &mut self.last_end {
            *left = u64::MAX;
        }
        if process::may_call_drivers()
            && let Some((event, tick)) = self.anchoring.renew(stream.queue(), &self.clock)
        {
            self.append_aside(stream, Some(event), Kind::Anchor(tick));
        }
    }

    /// Appends an entry that has no event on the stream.
    #[cold]
    fn append_aside(&self, stream: &Handle, event: Option<DeviceEvent>, kind: Kind) {
        self.log.append(stream, Entry { stamp: Stamp::uncounted(event, self.log.len()), kind });
    }
}
