//! A *sink* hands items to a thread that writes them, so that no loop ever waits for a disk. The
//! thread takes the whole *backlog* in each *round*.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, mem};

use super::destination::Destination;
use super::file::OutFile;
use super::os;
use crate::sys::{inside, lock, stderr};

/// The bytes that may wait for the writer. As many again may be in its hands.
const MOST_QUEUED: usize = 32 << 20;
/// The writer rests this long between rounds, so that a quick loop need not wake it each time.
const REST: Duration = Duration::from_millis(2);
/// A flush or an exit gives up on a file that has taken nothing for this long.
const PATIENCE: Duration = Duration::from_secs(5);

/// Turns items into the text of one kind of file. It runs on the sink's thread.
pub trait Writer: Send + 'static {
    type Item: Item;
    /// What messages call the file.
    const FILE: &'static str;

    fn begin(&mut self, file: &mut OutFile) -> io::Result<()>;
    fn write(&mut self, item: Self::Item, file: &mut OutFile) -> io::Result<()>;
    /// Ends a round. After its items, `dropped` records found no room in the backlog.
    fn pause(&mut self, why: Pause, dropped: u64, file: &mut OutFile) -> io::Result<()>;
    /// When it wants another round, even if no item comes.
    fn next_round(&self, _: &OutFile) -> Option<Instant> {
        None
    }
}

pub trait Item: Send + 'static {
    /// About how much memory it holds.
    fn bytes(&self) -> usize;
    /// How many records are lost if it is dropped.
    fn records(&self) -> u64;
    /// Whether it may use a reserve when the backlog is full.
    fn is_vital(&self) -> bool;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    CaughtUp,
    Flush,
    Close,
}

pub struct Sink<T> {
    /// Such as `the run file /data/run.jsonl`.
    title: String,
    backlog: Mutex<Backlog<T>>,
    work: Condvar,
    done: Condvar,
    writes: Arc<AtomicU64>,
}

struct Backlog<T> {
    items: Vec<T>,
    bytes: usize,
    dropped: u64,
    flushes_asked: u64,
    flushes_done: u64,
    is_asleep: bool,
    is_closing: bool,
    has_ended: bool,
    /// The count of writes at which a flush gave up.
    stuck_at: Option<u64>,
}

impl<T: Item> Sink<T> {
    /// Opens the file on the new thread, because that can block too.
    pub fn start<W: Writer<Item = T>>(
        destination: Destination,
        writer: W,
        earlier: Option<Arc<Self>>,
    ) -> Arc<Self> {
        let sink = Arc::new(Self {
            title: format!("the {} {}", W::FILE, destination.path().display()),
            backlog: Mutex::new(Backlog {
                items: Vec::new(),
                bytes: 0,
                dropped: 0,
                flushes_asked: 0,
                flushes_done: 0,
                is_asleep: false,
                is_closing: false,
                has_ended: false,
                stuck_at: None,
            }),
            work: Condvar::new(),
            done: Condvar::new(),
            writes: Arc::default(),
        });
        let own = Arc::clone(&sink);
        let serve = move || {
            // The earlier file may have the same name.
            if let Some(earlier) = earlier {
                earlier.complete(true);
            }
            own.end(own.serve(&destination, writer));
        };
        let run = move || _ = inside::run(serve);
        if let Err(error) = os::spawn_without_signals("devspan-writer", run) {
            sink.end(Err(error));
        }
        sink
    }

    /// Never waits for the file. Without room, `item` is dropped and counted.
    pub fn send(&self, item: T) {
        let bytes = size_of::<T>() + item.bytes();
        let room = if item.is_vital() { 2 * MOST_QUEUED } else { MOST_QUEUED };
        let mut backlog = lock(&self.backlog);
        if backlog.has_ended {
            return;
        }
        if backlog.bytes >= room {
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

    /// Waits until all that was sent is in the file, for as long as the file takes data.
    pub fn complete(&self, and_close: bool) {
        let mut backlog = lock(&self.backlog);
        backlog.is_closing |= and_close;
        backlog.flushes_asked += 1;
        let own = backlog.flushes_asked;
        self.work.notify_one();

        let (mut writes, mut since) = (self.writes.load(Relaxed), Instant::now());
        while backlog.flushes_done < own && !backlog.has_ended && backlog.stuck_at != Some(writes) {
            backlog = wait(&self.done, backlog, PATIENCE / 10);
            if writes != self.writes.load(Relaxed) {
                (writes, since) = (self.writes.load(Relaxed), Instant::now());
            } else if since.elapsed() >= PATIENCE && backlog.flushes_done < own {
                backlog.stuck_at = Some(writes);
                drop(backlog);
                let title = &self.title;
                return stderr::warn_once(format!(
                    "{title} has taken nothing for {PATIENCE:?}, so it may be left incomplete."
                ));
            }
        }
    }

    fn serve(
        &self,
        destination: &Destination,
        mut writer: impl Writer<Item = T>,
    ) -> io::Result<()> {
        os::stay_in_background();
        let mut file = OutFile::new(destination.open()?, Arc::clone(&self.writes));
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
                false => Pause::CaughtUp,
            };
            drop(backlog);

            if dropped > 0 {
                let title = &self.title;
                stderr::warn_once(format!(
                    "{title} cannot keep up, so some records are left out. The file counts them."
                ));
            }
            items.drain(..).try_for_each(|item| writer.write(item, &mut file))?;
            writer.pause(why, dropped, &mut file)?;
            match why {
                Pause::Close => return Ok(()),
                Pause::Flush => {
                    lock(&self.backlog).flushes_done = flushes;
                    self.done.notify_all();
                }
                Pause::CaughtUp => {}
            }
        }
    }

    fn wait_for_work(&self, until: Option<Instant>) -> MutexGuard<'_, Backlog<T>> {
        let mut backlog = lock(&self.backlog);
        if backlog.flushes_asked == backlog.flushes_done {
            backlog = wait(&self.work, backlog, REST);
        }
        while backlog.items.is_empty() && backlog.flushes_asked == backlog.flushes_done {
            backlog.is_asleep = true;
            backlog = match until.map(|until| until.saturating_duration_since(Instant::now())) {
                Some(Duration::ZERO) => break,
                Some(left) => wait(&self.work, backlog, left),
                None => self.work.wait(backlog).unwrap_or_else(PoisonError::into_inner),
            };
        }
        backlog.is_asleep = false;
        backlog
    }

    fn end(&self, result: io::Result<()>) {
        if let Err(error) = result {
            let title = &self.title;
            stderr::warn_once(format!("cannot write {title}: {error}. Going on without it."));
        }
        let mut backlog = lock(&self.backlog);
        (backlog.has_ended, backlog.items) = (true, Vec::new());
        self.done.notify_all();
    }
}

fn wait<'a, T>(signal: &Condvar, guard: MutexGuard<'a, T>, most: Duration) -> MutexGuard<'a, T> {
    signal.wait_timeout(guard, most).unwrap_or_else(PoisonError::into_inner).0
}
