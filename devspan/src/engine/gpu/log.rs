//! A *log* has the entries of one profiler on one stream. Any thread appends to its *tail*, and its
//! resolver takes them from there.
//!
//! Recording an event can block on a full launch queue. So the event is recorded before the log is
//! locked, and a reader never waits for the device through that lock.

use std::mem;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, MutexGuard};

use super::batches::TakeBatch;
use super::entry::{Entry, Kind};
use super::resolver::{LogInfo, Resolver};
use crate::backend::{Handle, Queue, QueueId, events_are_short};
use crate::engine::model::Exchange;
use crate::engine::output::ProfilerInfo;
use crate::sys::{QuickMap, lock, process, push_in_place};

/// A lane leaves this many entries to the collector before it resolves any itself,
const UNREAD_ENTRIES: u64 = 1_024;
/// and then resolves at most this many in one go, which bounds the delay to its thread.
const ENTRIES_PER_RESOLVE: usize = 128;

/// The logs of one profiler.
#[derive(Default)]
pub struct Logs(Mutex<QuickMap<QueueId, Arc<Log>>>);

pub struct Log {
    pub about: LogInfo,
    tail: Exchange<Tail>,
    /// How many entries have been appended, and how many of them resolved.
    len: AtomicU64,
    resolved: AtomicU64,
    resolver: Mutex<Resolver>,
}

/// The entries that the resolver has not taken in yet.
#[derive(Default)]
struct Tail {
    entries: Vec<Entry>,
    /// Keeps their stream alive.
    stream: Option<Handle>,
    /// The profiler has gone, so nobody would resolve them.
    is_closed: bool,
}

impl Logs {
    pub fn of(&self, queue: &Queue, id: QueueId, info: &Arc<ProfilerInfo>) -> Arc<Log> {
        let occupancy =
            if queue.quirks.per_thread { Arc::default() } else { queue.occupancy.clone() };
        let new = || Log {
            about: LogInfo { thread: id.thread, occupancy, info: Arc::clone(info) },
            tail: Exchange::new(Box::default()),
            len: AtomicU64::new(0),
            resolved: AtomicU64::new(0),
            resolver: Mutex::default(),
        };
        Arc::clone(lock(&self.0).entry(id).or_insert_with(|| Arc::new(new())))
    }

    /// All that are in use. It forgets the others.
    pub fn all(&self) -> Vec<Arc<Log>> {
        let mut logs = lock(&self.0);
        logs.retain(|_, log| Arc::strong_count(log) > 1 || !log.resolver().is_idle());
        logs.values().cloned().collect()
    }

    /// Lets go of all streams and events for good, since lanes can outlive their profiler. At exit
    /// they are left as they are.
    pub fn close(&self) {
        if !process::may_call_drivers() {
            return;
        }
        for log in self.all() {
            log.tail.lock().is_closed = true;
            *log.resolver() = Resolver::default();
        }
    }
}

impl Log {
    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.len.load(Acquire)
    }

    /// Returns the entry's ID.
    #[inline(always)]
    pub fn append(&self, stream: &Handle, entry: Entry) -> u64 {
        let mut tail = self.tail.lock();
        let id = self.len.load(Relaxed);
        if !tail.is_closed {
            if tail.stream.as_ref().is_none_or(|kept| !kept.is_owner() && stream.is_owner()) {
                tail.stream = Some(stream.clone());
            }
            push_in_place(&mut tail.entries, || entry);
        }
        self.len.store(id + 1, Release);
        id
    }

    /// The resolver, with all entries so far.
    pub fn resolver(&self) -> MutexGuard<'_, Resolver> {
        self.fill(lock(&self.resolver))
    }

    /// Like `resolver`, but it waits for another holder only if `is_urgent`.
    pub fn try_resolver(&self, is_urgent: bool) -> Option<MutexGuard<'_, Resolver>> {
        Some(if is_urgent { self.resolver() } else { self.fill(self.resolver.try_lock().ok()?) })
    }

    fn fill<'a>(&self, mut resolver: MutexGuard<'a, Resolver>) -> MutexGuard<'a, Resolver> {
        let mut tail = self.tail.lock();
        let backlog = &mut resolver.backlog;
        if backlog.is_empty() {
            tail.entries = mem::replace(backlog, mem::take(&mut tail.entries).into()).into();
        }
        backlog.extend(tail.entries.drain(..));
        let stream = tail.stream.take();
        drop(tail);
        if resolver.stream.as_ref().is_none_or(|kept| !kept.is_owner()) {
            resolver.stream = stream.or(resolver.stream.take());
        }
        resolver
    }

    pub fn resolve(&self, resolver: &mut Resolver, most: usize) {
        if process::may_call_drivers() {
            resolver.resolve(most, &self.about);
            self.resolved.store(resolver.first, Relaxed);
        }
    }

    /// Resolves what has finished, and shows the collector each batch from before `epoch`. A stream
    /// that the program may destroy is asked only if the program `expects` this read.
    pub fn collect(&self, epoch: u64, expects: bool, take: &mut TakeBatch<'_>) {
        let mut resolver = self.resolver();
        if expects
            || resolver.stream.as_ref().is_some_and(|it| !it.queue().may_go_away.load(Relaxed))
        {
            self.resolve(&mut resolver, usize::MAX);
        }
        resolver.hand_over(epoch, take);
    }

    /// Lets a lane free some events, so that a program that never reads is timed too.
    pub fn resolve_if_unread(&self, is_neglected: bool) {
        let unread = self.len().saturating_sub(self.resolved.load(Relaxed));
        // When few events are left, it waits for the resolver's lock, or they could run out
        // meanwhile.
        let is_urgent = events_are_short();
        if (is_neglected || is_urgent || unread > UNREAD_ENTRIES)
            && let Some(mut resolver) = self.try_resolver(is_urgent)
        {
            let most = if is_neglected { UNREAD_ENTRIES as usize } else { ENTRIES_PER_RESOLVE };
            self.resolve(&mut resolver, most);
        }
    }

    /// **Waits** until the entries of `iteration`, or all, have finished.
    pub fn wait(&self, iteration: Option<u64>) {
        let resolver = self.resolver();
        let (events, stream) = (resolver.awaited(iteration), resolver.stream.clone());
        drop(resolver);
        let Some(stream) = stream else { return };
        for event in &events {
            // A failure shows when the entry is resolved.
            let _ = stream.queue().device.wait(event);
        }
    }

    /// Reads the latest replay now or never, since the next one overwrites its events.
    pub fn close_replay(&self, id: u64) {
        let mut resolver = self.resolver();
        self.resolve(&mut resolver, usize::MAX);
        let entry = id.checked_sub(resolver.first).and_then(|at| resolver.backlog.get(at as usize));
        if let Some(Entry { kind: Kind::Replay(replay), .. }) = entry {
            replay.is_overtaken.store(true, Relaxed);
        }
    }
}
