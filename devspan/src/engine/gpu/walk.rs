//! Turns the finished entries of one log into times, with one call of the device for each event.
//!
//! A span's length is the time between its own two events. Its *offset* is where it begins on the
//! device's clock, in nanoseconds from an arbitrary origin. Offsets are less exact than lengths,
//! and serve only to find the time that overlapping spans share. Where spans nest, their errors
//! cancel out. A moment of the stream is *covered* if any span is open.

use std::collections::VecDeque;
use std::num::Wrapping;

use super::entry::{Begin, End, Entry, Kind, Stamp, reason_for};
use crate::backend::{DeviceEvent, Queue};
use crate::engine::model::Clock;
use crate::summary::{Reason, Sample};

/// An anchor that could not be renewed for this long gives no lag.
const ANCHOR_EXPIRES_NANOS: u64 = 500_000_000;

type Offset = Wrapping<u64>;

#[derive(Default)]
pub struct Walk {
    anchor: Option<Anchor>,
    /// In order of ID, each with its start.
    open: VecDeque<(OpenSpan, Stamp)>,
    /// The offset up to which the stream's time has been given out as `covered`, but for the
    /// `gaps`.
    covered_until: Offset,
    /// The time before the starts of inner spans, which the spans around them give out at their
    /// ends.
    gaps: u64,
    /// The events that it kept for later entries, and is done with.
    pub used: Vec<DeviceEvent>,
}

struct Anchor {
    id: u64,
    event: DeviceEvent,
    tick: u64,
    offset: Option<Offset>,
}

#[derive(Default)]
struct OpenSpan {
    id: u64,
    begin: Begin,
    offset: Offset,
    gaps_before: u64,
    after_anchor: Option<AfterAnchor>,
    /// The open span of the same label that has taken over from it. `begin.outer` points back.
    inner: Option<u64>,
    open_children: u32,
    /// The nanoseconds in which a child, or an `inner` span, was open. While one is, its starting
    /// offset has been subtracted and its last not yet added.
    children: Offset,
    repeats: Offset,
    misses_a_child: bool,
}

/// The device reached a span's start this many `nanos` after the host's `tick`.
#[derive(Clone, Copy)]
pub struct AfterAnchor {
    pub tick: u64,
    pub nanos: u64,
}

/// What became of a span.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub time: Result<Sample, Reason>,
    pub after_anchor: Option<AfterAnchor>,
    /// The stream's time inside it that no earlier outcome has.
    pub covered: u64,
    pub misses_a_child: bool,
}

impl Outcome {
    /// The nanoseconds from the host to the device at both ends. An anchor's error can make them
    /// negative.
    #[inline(always)]
    pub fn lags(&self, end: &End, clock: &Clock) -> Option<[i64; 2]> {
        let (AfterAnchor { tick, nanos }, length) = (self.after_anchor?, self.time.ok()?.length);
        let [started, left] = [end.started, end.left].map(|it| clock.between(tick, it));
        let lags = [nanos.wrapping_sub(started), nanos.wrapping_add(length).wrapping_sub(left)];
        (started < ANCHOR_EXPIRES_NANOS).then_some(lags.map(|lag| lag as i64))
    }
}

impl Walk {
    /// Walks over `entries`, whose IDs count from `first`, and reports each span that ends. It
    /// stops at a replay, and returns the entries from there on.
    #[inline(always)]
    pub fn over<'a>(
        &mut self,
        mut entries: &'a [Entry],
        first: u64,
        queue: &Queue,
        mut report: impl FnMut(&End, Outcome),
    ) -> &'a [Entry] {
        let after_all = first + entries.len() as u64;
        while let [Entry { stamp, kind }, rest @ ..] = entries {
            let id = after_all - entries.len() as u64;
            let here = std::mem::replace(&mut entries, rest);
            let (span, end, length) = match (kind, rest) {
                // Most spans end before another begins, and need not be kept.
                (Kind::Begin(begin), [Entry { stamp: last, kind: Kind::End(end) }, rest @ ..])
                    if end.span == id =>
                {
                    entries = rest;
                    let length = length(stamp, last, queue);
                    (self.begin(id, stamp, *begin, queue), end, length)
                }
                (Kind::End(end), _) => {
                    let Some((span, start)) = self.remove(end.span) else { continue };
                    let length = length(&start, stamp, queue);
                    self.used.extend(start.event);
                    (span, end, length)
                }
                (Kind::Replay(_), _) => return here,
                _ => {
                    self.keep(id, stamp, kind, queue);
                    continue;
                }
            };
            let uncovered =
                |length| at_least_0(span.offset + Wrapping(length) - self.covered_until);
            let covered = length.map_or(0, uncovered);
            self.covered_until += covered;
            let covered = covered.saturating_add(self.gaps.saturating_sub(span.gaps_before));
            self.gaps = self.gaps.min(span.gaps_before);
            let OpenSpan { after_anchor, misses_a_child, .. } = span;
            let time = self.close(span, length);
            report(end, Outcome { time, after_anchor, covered, misses_a_child });
        }
        entries
    }

    pub fn is_inside_a_span(&self) -> bool {
        !self.open.is_empty()
    }

    /// Takes note of an entry that gives no time.
    #[inline(never)]
    fn keep(&mut self, id: u64, stamp: &Stamp, kind: &Kind, queue: &Queue) {
        match *kind {
            Kind::Begin(begin) => {
                let span = self.begin(id, stamp, begin, queue);
                self.open.push_back((span, stamp.clone()));
            }
            Kind::Abandon(span) => {
                if let Some((span, start)) = self.remove(span) {
                    self.used.extend(start.event);
                    let _ = self.close(span, Err(Reason::Failed));
                }
            }
            Kind::Anchor(tick) => {
                let new = stamp.event.clone().map(|event| Anchor { id, event, tick, offset: None });
                self.used.extend(std::mem::replace(&mut self.anchor, new).map(|old| old.event));
            }
            Kind::End(_) | Kind::Replay(_) => {}
        }
    }

    #[inline(always)]
    fn begin(&mut self, id: u64, stamp: &Stamp, mut begin: Begin, queue: &Queue) -> OpenSpan {
        let (offset, after_anchor) = self.locate(stamp, queue);
        let gap = at_least_0(offset - self.covered_until);
        (self.covered_until, self.gaps) = match self.open.is_empty() {
            true => (offset, 0),
            false => (self.covered_until + Wrapping(gap), self.gaps.saturating_add(gap)),
        };
        if let Some(parent) = self.find(begin.parent) {
            parent.children -= if parent.open_children == 0 { offset.0 } else { 0 };
            parent.open_children += 1;
        }
        // Joined futures can have the same outer span. The later one then takes over from the
        // other.
        while let Some(outer) = self.find(begin.outer) {
            if outer.inner.is_none() {
                (outer.inner, outer.repeats) = (Some(id), outer.repeats - offset);
                break;
            }
            begin.outer = outer.inner;
        }
        OpenSpan { id, begin, offset, gaps_before: self.gaps, after_anchor, ..Default::default() }
    }

    /// The offset of an event, measured from the anchor or else from the newest open span.
    #[inline(always)]
    fn locate(&mut self, stamp: &Stamp, queue: &Queue) -> (Offset, Option<AfterAnchor>) {
        let Some(event) = &stamp.event else { return (self.covered_until, None) };
        let from_an_open_span = || {
            let (span, start) = self.open.iter().rfind(|(span, _)| span.id < stamp.follows)?;
            Some(span.offset + Wrapping(queue.device.elapsed(start.event.as_ref()?, event).ok()?))
        };
        let without_anchor = || from_an_open_span().unwrap_or(self.covered_until);
        let Some(anchor) = &mut self.anchor else { return (without_anchor(), None) };
        if anchor.id < stamp.follows
            && let Ok(nanos) = queue.device.elapsed(&anchor.event, event)
        {
            let origin = anchor.offset.get_or_insert_with(|| without_anchor() - Wrapping(nanos));
            return (*origin + Wrapping(nanos), Some(AfterAnchor { tick: anchor.tick, nanos }));
        }
        // This offset may be a guess, and later ones must agree with it.
        anchor.offset = None;
        (without_anchor(), None)
    }

    /// Splits a span's `length` with its children and recursive calls, and with the spans around
    /// it.
    #[inline(always)]
    fn close(&mut self, mut span: OpenSpan, length: Result<u64, Reason>) -> Result<Sample, Reason> {
        let Begin { parent, outer, .. } = span.begin;
        // Of a span that failed, the children that were measured still count.
        let measured = if span.open_children == 0 { span.children.0 } else { 0 };
        let ended = span.offset + Wrapping(length.unwrap_or(measured));
        if span.open_children > 0 {
            span.children += ended;
            for (child, _) in &mut self.open {
                if child.begin.parent == Some(span.id) {
                    child.begin.parent = parent;
                }
            }
        }
        if let Some(inner) = self.find(span.inner) {
            (inner.begin.outer, span.repeats) = (outer, span.repeats + ended);
        }
        if let Some(outer) = self.find(outer) {
            outer.inner = span.inner;
            outer.repeats += if span.inner.is_none() { ended.0 } else { 0 };
        }
        if let Some(parent) = self.find(parent) {
            parent.open_children = parent.open_children + span.open_children - 1;
            parent.children += if parent.open_children == 0 { ended.0 } else { 0 };
            parent.misses_a_child |= length.is_err();
        }
        let length = length?;
        let [repeats, children] =
            [span.repeats, span.children].map(|it| at_least_0(it).min(length));
        Ok(Sample { length, total: length - repeats, self_time: length - children.max(repeats) })
    }

    #[inline(always)]
    fn find(&mut self, id: Option<u64>) -> Option<&mut OpenSpan> {
        let at = self.index_of(id?)?;
        Some(&mut self.open[at].0)
    }

    fn remove(&mut self, id: u64) -> Option<(OpenSpan, Stamp)> {
        self.open.remove(self.index_of(id)?)
    }

    fn index_of(&self, id: u64) -> Option<usize> {
        let newest = (self.open.back()?.0.id == id).then(|| self.open.len() - 1);
        newest.or_else(|| self.open.binary_search_by_key(&id, |(span, _)| span.id).ok())
    }
}

#[inline(always)]
fn length(start: &Stamp, end: &Stamp, queue: &Queue) -> Result<u64, Reason> {
    let (start, end) = start.event.as_ref().zip(end.event.as_ref()).ok_or(Reason::Failed)?;
    queue.device.elapsed(start, end).map_err(|error| reason_for(queue, &error))
}

/// For a difference of offsets.
#[inline(always)]
fn at_least_0(nanos: Offset) -> u64 {
    (nanos.0 as i64).max(0) as u64
}
