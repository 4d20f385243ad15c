//! The *flight recorder* writes a timeline of only the slowest iterations. It holds the items of an
//! iteration as *undecided* until the iteration has finished, and then either *keeps* them or
//! forgets them. To *save* is to write the whole file again, from what it holds.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::calls::CallRecorder;
use super::canvas::Canvas;
use super::item::{Content, Item};
use crate::engine::output::file::OutFile;
use crate::engine::output::info::{ProfilerInfo, Stage};
use crate::engine::output::sink::{Pause, Payload, Writer};

/// Past this, the unfinished iteration that holds most loses its oldest items.
const MOST_UNDECIDED_BYTES: usize = 32 << 20;
/// Past this, the fastest of the kept iterations goes.
const MOST_KEPT_BYTES: usize = 64 << 20;
/// The file is also saved as the run goes on, for a process that gets killed.
const SAVE_EVERY: Duration = Duration::from_millis(500);
/// After a save, the writer waits at least this many times as long as that took.
const SAVING_SHARE: u32 = 20;

static KEEPS_CALLS: AtomicBool = AtomicBool::new(false);

/// A profiler's ID and an iteration's number.
type Key = (u64, u64);
/// A profiler's name. The iterations of all profilers of one name compete for the same places,
/// since a server may make one profiler for each request.
type Contest = Option<Arc<str>>;

#[derive(Default)]
struct FlightRecorder {
    slowest: usize,
    undecided: BTreeMap<Key, Held>,
    undecided_bytes: usize,
    /// Slowest first.
    kept: BTreeMap<Contest, Vec<Held>>,
    /// By ID, the profilers whose names and trees the kept iterations hold on to.
    profilers: BTreeMap<u64, Retained>,
    kept_bytes: usize,
    calls: CallRecorder,
    /// By profiler, its latest list of open calls.
    open_calls: BTreeMap<u64, Item>,
    /// The records that never arrived, of whichever iterations.
    dropped: u64,
    is_saved: bool,
    next_save: Option<Instant>,
}

/// The items of one iteration.
#[derive(Default)]
struct Held {
    items: VecDeque<Item>,
    bytes: usize,
    dropped: u64,
    /// The iteration's own item, once that has arrived. A warm-up has none, so it is never shown.
    frame: Option<Item>,
    /// The iteration's length, in nanoseconds.
    wall: u64,
}

#[derive(Default)]
struct Retained {
    iterations: usize,
    bytes: usize,
}

/// While there are windows, flight recorders keep the slowest calls in place of iterations.
pub fn set_keeps_calls(is_on: bool) {
    KEEPS_CALLS.store(is_on, Relaxed);
}

/// The writer of a timeline that keeps the `slowest` iterations, or all.
pub fn writer(slowest: Option<usize>) -> Box<dyn Writer<Item>> {
    let Some(slowest) = slowest else { return Box::<Canvas>::default() };
    Box::new(FlightRecorder {
        slowest,
        calls: CallRecorder::new(slowest),
        ..FlightRecorder::default()
    })
}

impl FlightRecorder {
    fn hold(&mut self, key: Key, item: Item) {
        let held = self.undecided.entry(key).or_default();
        let bytes = bytes_of(&item);
        held.items.push_back(item);
        held.bytes += bytes;
        self.undecided_bytes += bytes;
        while self.undecided_bytes > MOST_UNDECIDED_BYTES {
            let largest = self.undecided.iter_mut().max_by_key(|(_, held)| held.bytes);
            let Some((&key, held)) = largest else { break };
            // An eighth at a time, so that the search is rare.
            for oldest in held.items.drain(..held.items.len().div_ceil(8)) {
                held.dropped += oldest.records();
                held.bytes -= bytes_of(&oldest);
                self.undecided_bytes -= bytes_of(&oldest);
            }
            // Its end may never arrive.
            if held.items.is_empty() && held.frame.is_none() {
                self.dropped += held.dropped;
                self.undecided.remove(&key);
            }
        }
    }

    /// Nothing can decide the iterations of a profiler that has closed.
    fn forget_undecided(&mut self, profiler: u64) {
        while let Some((&key, _)) =
            self.undecided.range((profiler, 0)..=(profiler, u64::MAX)).next()
        {
            self.undecided_bytes -= self.undecided.remove(&key).map_or(0, |held| held.bytes);
        }
    }

    /// Whether an iteration is among the slowest of its contest so far.
    fn is_slow(&self, held: &Held) -> bool {
        let Some(frame) = &held.frame else { return false };
        let last = self.kept.get(&frame.profiler.name).and_then(|kept| kept.get(self.slowest - 1));
        last.is_none_or(|last| held.wall > last.wall)
    }

    fn keep(&mut self, profiler: &ProfilerInfo, mut held: Held) {
        // A contest's vector allocates room for at least four.
        held.bytes += 4 * size_of::<Held>();
        held.items.shrink_to_fit();
        let bytes = profiler.bytes();
        let retained = self.profilers.entry(profiler.id).or_default();
        self.kept_bytes = self.kept_bytes + held.bytes + bytes - retained.bytes;
        *retained = Retained { iterations: retained.iterations + 1, bytes };

        let kept = self.kept.entry(profiler.name.clone()).or_default();
        kept.insert(kept.partition_point(|other| other.wall >= held.wall), held);
        if kept.len() > self.slowest {
            self.let_go(&profiler.name);
        }
        if self.kept_bytes > MOST_KEPT_BYTES {
            self.make_room();
        }
        self.is_saved = false;
    }

    /// Drops the fastest of all. An eighth at a time, so that the search is rare.
    fn make_room(&mut self) {
        let mut all = Vec::new();
        for (contest, kept) in &self.kept {
            all.extend(kept.iter().map(|held| (held.wall, contest.clone())));
        }
        all.sort_unstable();
        for (_, contest) in all {
            if self.kept_bytes <= MOST_KEPT_BYTES / 8 * 7 {
                break;
            }
            self.dropped += self.let_go(&contest);
        }
    }

    /// Forgets the fastest iteration that `contest` has kept, and returns its number of records.
    fn let_go(&mut self, contest: &Contest) -> u64 {
        let Some(kept) = self.kept.get_mut(contest) else { return 0 };
        let held = kept.pop().unwrap_or_default();
        if kept.is_empty() {
            self.kept.remove(contest);
        }
        self.kept_bytes -= held.bytes;
        if let Some(frame) = &held.frame
            && let Entry::Occupied(mut retained) = self.profilers.entry(frame.profiler.id)
        {
            retained.get_mut().iterations -= 1;
            if retained.get().iterations == 0 {
                self.kept_bytes -= retained.remove().bytes;
            }
        }
        held.items.iter().map(Item::records).sum()
    }

    fn save(&mut self, file: &mut OutFile, is_last: bool) -> io::Result<()> {
        let began = Instant::now();
        let calls = self.calls.kept();
        let open = self.undecided.values().filter(|held| self.is_slow(held));
        let mut shown: Vec<&Held> = self.kept.values().flatten().chain(open).collect();
        shown.sort_by_key(|held| held.frame.as_ref().map(|frame| frame.iteration));

        file.rewrite(|file| {
            let mut canvas = Canvas::default();
            canvas.dropped = self.dropped
                + self.calls.dropped
                + shown.iter().map(|held| held.dropped).sum::<u64>();
            canvas.open(file);
            let items = shown.iter().flat_map(|held| held.frame.iter().chain(&held.items));
            for item in items.chain(&calls).chain(self.open_calls.values()) {
                canvas.draw(item, file)?;
            }
            canvas.save(file, is_last)
        })?;
        self.is_saved = true;
        self.next_save = Some(Instant::now() + SAVE_EVERY.max(began.elapsed() * SAVING_SHARE));
        Ok(())
    }
}

impl Writer<Item> for FlightRecorder {
    fn begin(&mut self, file: &mut OutFile) -> io::Result<()> {
        if file.can_rewrite() { self.save(file, false) } else { Ok(()) }
    }

    fn write(&mut self, item: Item, _: &mut OutFile) -> io::Result<()> {
        let key = (item.profiler.id, item.iteration);
        let iteration = match &item.content {
            Content::Iteration(iteration) if !iteration.is_window => *iteration,
            content => {
                match content {
                    Content::Open(calls, _) => {
                        if calls.is_empty() {
                            self.open_calls.remove(&item.profiler.id);
                        } else {
                            self.open_calls.insert(item.profiler.id, item);
                        }
                        self.is_saved = false;
                    }
                    Content::Iteration(_) => self.is_saved &= !self.calls.has_news(),
                    _ if KEEPS_CALLS.load(Relaxed) => self.calls.add(item),
                    _ => self.hold(key, item),
                }
                return Ok(());
            }
        };
        let [start, end] = iteration.ticks.map(|tick| item.mapping.time_of(tick));
        let mut held = self.undecided.remove(&key).unwrap_or_default();
        held.wall = end.saturating_sub(start);
        let profiler = Arc::clone(&item.profiler);
        held.frame = (!iteration.is_warmup).then_some(item);
        if iteration.stage == Stage::Open {
            self.undecided.insert(key, held);
            self.is_saved = false;
            return Ok(());
        }
        self.undecided_bytes -= held.bytes;
        if iteration.stage == Stage::Last {
            self.forget_undecided(profiler.id);
        }
        if self.is_slow(&held) {
            self.keep(&profiler, held);
        }
        Ok(())
    }

    fn pause(&mut self, why: Pause, dropped: u64, file: &mut OutFile) -> io::Result<()> {
        self.dropped += dropped;
        self.is_saved &= dropped == 0;
        let is_due = match why {
            Pause::Close => return self.save(file, true),
            Pause::Flush => {
                self.is_saved &= !self.calls.has_news();
                file.can_rewrite()
            }
            Pause::CaughtUp | Pause::Resumed => {
                self.next_round(file).is_some_and(|due| Instant::now() >= due)
            }
        };
        if is_due && !self.is_saved { self.save(file, false) } else { Ok(()) }
    }

    /// A save must not depend on further items: a program that hangs sends none, and may well be
    /// killed.
    fn next_round(&self, file: &OutFile) -> Option<Instant> {
        self.next_save.filter(|_| file.can_rewrite() && !self.is_saved)
    }
}

/// Twice the item itself, because a deque's room doubles as it grows.
fn bytes_of(item: &Item) -> usize {
    2 * size_of::<Item>() + item.bytes()
}
