//! Keeps the events of spans from filling the driver's launch queue, which would make the host
//! wait.
//!
//! That queue has a fixed number of *slots*, and each launch or event takes one until the device
//! reaches it. The driver does not tell how many are free, so devspan estimates it. It counts its
//! own events that the device has not reached, and one launch for each childless span that lasted
//! long enough to have made one. When the queue gets crowded, spans are *thinned*: most get no
//! events.

use std::sync::atomic::Ordering::Relaxed;

use super::entry::Entry;
use super::log::Log;
use super::resolver::Resolver;
use crate::backend::{Occupancy, Queue};
use crate::engine::model::Clock;
use crate::error::{Error, ErrorKind};
use crate::sys::stderr;

/// While it thins spans out, one in this many is still timed.
const THINNED_STRIDE: u64 = 32;
/// A host that fills half of a queue within this time is about to fill the rest.
const BURST_NANOS: u64 = 100_000_000;

/// What a record is for, and the sixteenths of the slots that devspan's events may take with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Boundary {
    Start = 14,
    /// The spans that have started get more room, so that they can end.
    End = 15,
}

/// One lane's view of one launch queue.
#[derive(Default)]
pub struct Headroom {
    /// The count of records at which to look at the device again.
    look_at: u64,
    /// While the device stands still: the spans that have asked since thinning began.
    thinned: Option<u64>,
}

impl Headroom {
    /// Fails if this record is to be left out.
    #[inline(always)]
    pub fn check(&mut self, log: &Log, queue: &Queue, boundary: Boundary) -> Result<(), Error> {
        let Some(slots) = queue.quirks.launch_slots.map(u64::from) else { return Ok(()) };
        let most = slots * boundary as u64 / 16;
        let is_thinning = self.thinned.is_some() && boundary == Boundary::Start;
        let is_due = is_thinning || log.about.occupancy.recorded.load(Relaxed) >= self.look_at;
        if queued(log) < if is_due { slots / 8 } else { most } {
            return Ok(());
        }
        self.look(log, queue, boundary)
    }

    #[cold]
    fn look(&mut self, log: &Log, queue: &Queue, boundary: Boundary) -> Result<(), Error> {
        let slots = queue.quirks.launch_slots.map_or(0, u64::from);
        let is_full = || queued(log) >= slots * boundary as u64 / 16;
        let Some(mut resolver) = log.try_resolver(is_full()) else { return Ok(()) };
        queue.batch(|| resolver.catch_up(queue, &log.about.occupancy));

        let recorded = log.about.occupancy.recorded.load(Relaxed);
        self.look_at = recorded + slots / THINNED_STRIDE;
        let stands_still = recorded - resolver.moved_at >= slots / 8;
        self.thinned = match self.thinned {
            _ if !stands_still => None,
            Some(asked) => Some(asked + u64::from(boundary == Boundary::Start)),
            None => is_crowded(&resolver, queued(log), slots, &log.about.info.clock).then_some(1),
        };
        // The count includes other profilers' events. If this log has no unreached event of its
        // own, it cannot learn whether the device has passed those, so the record is allowed.
        let can_tell = resolver.reached < resolver.backlog.len();
        let is_thinned = self.thinned.is_some_and(|asked| asked % THINNED_STRIDE != 0);
        drop(resolver);
        if !(can_tell && (is_full() || (is_thinned && boundary == Boundary::Start))) {
            return Ok(());
        }
        queue.refuse_capture()?;
        stderr::warn_once(format!(
            "{} is far behind the host. To leave its launch queue to the program, some spans get \
             no gpu time, and count as dropped.",
            queue.name
        ));
        Err(Error::new(ErrorKind::TooManyEvents, "the launch queue is nearly full"))
    }
}

#[inline]
fn queued(log: &Log) -> u64 {
    let Occupancy { recorded, reached } = &*log.about.occupancy;
    recorded.load(Relaxed).saturating_sub(reached.load(Relaxed))
}

/// Whether `events` are about to take slots that the program's launches need, behind other work.
fn is_crowded(resolver: &Resolver, events: u64, slots: u64, clock: &Clock) -> bool {
    let unreached = resolver.backlog.range(resolver.reached..);
    let launchers = unreached.clone().filter_map(|entry| entry.end()?.launcher);
    let launches = launchers.clone().count() as u64;
    let oldest = unreached.clone().find_map(Entry::end);
    let is_burst = oldest.is_some_and(|end| clock.since(end.left) < BURST_NANOS);
    // If the device is inside a span that comes round again, the loop is bound by the device, and
    // the host would soon wait with or without these events.
    let running = unreached.clone().next().and_then(|entry| entry.end()?.launcher);
    let is_device_bound = launchers.skip(1).any(|launcher| Some(launcher) == running);
    let crowd = slots * if is_burst { 2 } else { 3 } / 4;
    launches >= slots / 16 && events + launches >= crowd && !is_device_bound
}
