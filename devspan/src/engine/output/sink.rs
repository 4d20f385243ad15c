//! A *sink* hands the items of one file to a thread that writes them, so that the program never
//! waits for a disk. The items that wait for that thread are the *backlog*. The thread works in
//! *rounds*: it takes the whole backlog, gives each item to the file's `Writer`, and then pauses.

use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, mem};

use super::destination::Destination;
use super::file::OutFile;
use crate::sys::patience::{GLANCE, PATIENCE, Wait};
use crate::sys::{background, lock, process, stderr};

/// The bytes that may wait for the writer. It may be working on as many again.
const MOST_BACKLOG: usize = 32 << 20;
/// The writer rests this long between rounds, so that a quick loop need not wake it each time.
const REST: Duration = Duration::from_millis(2);
/// The user is told when a slow file has held up the exit for this long.
const NOTICEABLE: Duration = Duration::from_secs(2);

/// Turns items into the text of one kind of file. It runs on the sink's thread.
pub trait Writer<T>: Send + 'static {
    fn begin(&mut self, file: &mut OutFile) -> io::Result<()>;
    fn write(&mut self, item: T, file: &mut OutFile) -> io::Result<()>;
    /// Ends a round. After its items, `dropped` records found no room in the backlog.
    fn pause(&mut self, why: Pause, dropped: u64, file: &mut OutFile) -> io::Result<()>;
    /// When it wants another round, even if no item comes.
    fn next_round(&self, _: &OutFile) -> Option<Instant> {
        None
    }
}

/// An item that can wait in a backlog.
pub trait Payload: Clone + Send + 'static {
    /// What messages call the file that it is for.
    const FILE: &'static str;

    /// About how much memory it holds.
    fn bytes(&self) -> usize;
    /// How many records are lost if it is dropped.
    fn records(&self) -> u64;
    /// Whether it may use a reserve when the backlog is full.
    fn is_vital(&self) -> bool;
}

/// Why a round ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    CaughtUp,
    Flush,
    /// The program has begun a span since a flush.
    Resumed,
    Close,
}

/// What a sink writes to.
pub enum Target {
    File(Destination),
    /// The socket of an attached command, whose troubles are not the program's.
    Guest(File),
}

pub struct Sink<T> {
    /// Such as `the run file /data/run.jsonl`. A guest has none, and causes no message.
    title: Option<String>,
    /// No span has begun since the latest flush.
    is_flushed: AtomicBool,
    backlog: Mutex<Backlog<Vec<T>>>,
    work: Condvar,
    done: Condvar,
    writes: Arc<AtomicU64>,
}

#[derive(Default)]
struct Backlog<Items> {
    items: Items,
    bytes: usize,
    dropped: u64,
    flushes_asked: u64,
    flushes_done: u64,
    is_asleep: bool,
    is_resumed: bool,
    is_closing: bool,
    has_ended: bool,
    /// The count of writes at which a flush gave up. Later flushes do not wait while it is still
    /// that.
    stuck_at: Option<u64>,
}

impl<T: Payload> Sink<T> {
    /// Opens the file on the new thread, because that can block too.
    pub fn start(to: Target, writer: Box<dyn Writer<T>>, old: Option<Arc<Self>>) -> Arc<Self> {
        let title = match &to {
            Target::File(to) => Some(format!("the {} {}", T::FILE, to.path.display())),
            Target::Guest(_) => None,
        };
        let sink = Arc::new(Self {
            title,
            is_flushed: AtomicBool::new(false),
            backlog: Mutex::default(),
            work: Condvar::new(),
            done: Condvar::new(),
            writes: Arc::default(),
        });
        let own = Arc::clone(&sink);
        let serve = move || {
            // The old file may have the same name.
            if let Some(old) = old {
                old.complete(true);
            }
            own.end(own.serve(to, writer));
        };
        if let Err(error) = background::spawn("devspan-writer", serve) {
            sink.end(Err(error));
        }
        sink
    }

    /// Never waits for the file. Without room, `item` is dropped and counted.
    pub fn send(&self, item: T) {
        let bytes = size_of::<T>() + item.bytes();
        let room = if item.is_vital() { 2 * MOST_BACKLOG } else { MOST_BACKLOG };
        let mut backlog = lock(&self.backlog);
        if backlog.has_ended || backlog.bytes >= room {
            backlog.dropped += item.records();
            return;
        }
        backlog.bytes += bytes;
        backlog.items.push(item);
        if mem::take(&mut backlog.is_asleep) {
            drop(backlog);
            self.work.notify_one();
        }
    }

    /// To be called by the first span of each lane after the settings have changed, as at a flush.
    pub fn note_recording(&self) {
        if self.is_flushed.swap(false, Relaxed) {
            lock(&self.backlog).is_resumed = true;
            self.work.notify_one();
        }
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.backlog).has_ended
    }

    /// Completes and closes the file, but waits only until `deadline`.
    pub fn close_by(&self, deadline: Instant) {
        let mut backlog = lock(&self.backlog);
        (backlog.is_closing, backlog.flushes_asked) = (true, backlog.flushes_asked + 1);
        self.work.notify_one();
        let most = deadline.saturating_duration_since(Instant::now());
        drop(self.done.wait_timeout_while(backlog, most, |backlog| !backlog.has_ended));
    }

    /// Waits until all that was sent is in the file, for as long as the file takes data.
    pub fn complete(&self, and_close: bool) {
        let mut backlog = lock(&self.backlog);
        self.is_flushed.store(true, Relaxed);
        (backlog.is_closing, backlog.is_resumed) = (backlog.is_closing | and_close, false);
        backlog.flushes_asked += 1;
        let own = backlog.flushes_asked;
        self.work.notify_one();

        let (mut writes, mut idle) = (self.writes.load(Relaxed), Wait::begin());
        let mut unexplained = process::is_exiting().then(Wait::begin);
        while backlog.flushes_done < own && !backlog.has_ended && backlog.stuck_at != Some(writes) {
            backlog = wait(&self.done, backlog, GLANCE);
            let is_noticeable = unexplained.as_mut().is_some_and(|it| it.length() >= NOTICEABLE);
            if backlog.flushes_done >= own || backlog.has_ended {
                break;
            } else if writes != self.writes.load(Relaxed) {
                (writes, idle) = (self.writes.load(Relaxed), Wait::begin());
                if unexplained.take_if(|_| is_noticeable).is_some() {
                    drop(backlog);
                    self.warn(|title| format!("exit is waiting for {title}, which is slow."));
                    backlog = lock(&self.backlog);
                }
            } else if idle.length() >= PATIENCE {
                backlog.stuck_at = Some(writes);
                drop(backlog);
                let lapse = format!("has taken nothing for {PATIENCE:?}");
                return self
                    .warn(|title| format!("{title} {lapse}, so it may be left incomplete."));
            }
        }
    }

    fn serve(&self, to: Target, mut writer: Box<dyn Writer<T>>) -> io::Result<()> {
        background::yield_to_the_program();
        let writes = Arc::clone(&self.writes);
        let mut file = match to {
            Target::File(to) => OutFile::open(&to, writes)?,
            Target::Guest(socket) => OutFile::of_guest(socket, writes),
        };
        writer.begin(&mut file)?;
        let mut items = Vec::new();
        loop {
            let mut backlog = self.wait_for_work(writer.next_round(&file));
            mem::swap(&mut items, &mut backlog.items);
            backlog.bytes = 0;
            let (dropped, flushes) = (mem::take(&mut backlog.dropped), backlog.flushes_asked);
            let why = match flushes > backlog.flushes_done {
                _ if backlog.is_closing => Pause::Close,
                true => Pause::Flush,
                false if mem::take(&mut backlog.is_resumed) => Pause::Resumed,
                false => Pause::CaughtUp,
            };
            drop(backlog);

            if dropped > 0 {
                let lapse = "cannot keep up, so some records are left out. The file counts them.";
                self.warn(|title| format!("{title} {lapse}"));
            }
            for item in items.drain(..) {
                writer.write(item, &mut file)?;
            }
            writer.pause(why, dropped, &mut file)?;
            match why {
                Pause::CaughtUp | Pause::Resumed => continue,
                Pause::Flush => lock(&self.backlog).flushes_done = flushes,
                Pause::Close => return Ok(()),
            }
            self.done.notify_all();
        }
    }

    fn wait_for_work(&self, until: Option<Instant>) -> MutexGuard<'_, Backlog<Vec<T>>> {
        let mut backlog = lock(&self.backlog);
        if backlog.flushes_asked == backlog.flushes_done {
            backlog = wait(&self.work, backlog, REST);
        }
        while backlog.items.is_empty()
            && !backlog.is_resumed
            && backlog.flushes_asked == backlog.flushes_done
        {
            backlog.is_asleep = true;
            match until.map(|until| until.saturating_duration_since(Instant::now())) {
                Some(Duration::ZERO) => break,
                left => backlog = wait(&self.work, backlog, left.unwrap_or(Duration::MAX)),
            }
        }
        backlog.is_asleep = false;
        backlog
    }

    fn warn(&self, message: impl FnOnce(&str) -> String) {
        if let Some(title) = &self.title {
            stderr::warn_once(message(title));
        }
    }

    fn end(&self, result: io::Result<()>) {
        if let Err(error) = result {
            self.warn(|title| format!("cannot write {title}: {error}. Going on without it."));
        }
        let mut backlog = lock(&self.backlog);
        (backlog.has_ended, backlog.items) = (true, Vec::new());
        self.done.notify_all();
    }
}

fn wait<'a, T>(signal: &Condvar, guard: MutexGuard<'a, T>, most: Duration) -> MutexGuard<'a, T> {
    signal.wait_timeout(guard, most).unwrap_or_else(PoisonError::into_inner).0
}
