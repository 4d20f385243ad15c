//! A *feed* reads lines from a process or a file into a [`Watch`].
//!
//! It has a thread of its own. A blocked terminal would otherwise stop the reading, and a process
//! disconnects a command that stops reading.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::recent::Pace;
use super::tail::Tail;
use super::watch::{Snapshot, State, Watch};
use crate::whole_lines::WholeLines;
use crate::{attach, file};

const FILE_LOOKS_EVERY: Duration = Duration::from_millis(100);

pub struct Feed {
    watch: Arc<Mutex<Watch>>,
    reader: Option<JoinHandle<Result<()>>>,
}

impl Feed {
    /// If it `is_once`, it leaves after one interval.
    pub fn of_process(pid: u32, pace: Pace, kernels: bool, is_once: bool) -> Result<Self> {
        let began = OnceLock::new();
        let should_leave =
            move || is_once && began.get_or_init(Instant::now).elapsed() >= pace.interval;
        // The process ends its window when the command leaves, so for one frame no timer need fire.
        let window = if is_once { Duration::from_secs(3_600) } else { pace.interval };
        let mut lines = WholeLines::new(attach::windows(pid, window, kernels, should_leave)?);
        let place = move || format!("process {pid}");
        let first = lines.next().with_context(place)?.context("it sent no run file");
        let header = first.and_then(file::header).with_context(place)?;
        let watch = Arc::new(Mutex::new(Watch::new(pace, header)));
        Ok(Self::start(watch, move |watch| {
            while let Some(line) = lines.next().with_context(place)? {
                lock(watch).add(line, Instant::now()).with_context(place)?;
            }
            let mut watch = lock(watch);
            watch.state = match watch.state {
                State::Complete if lines.input().has_left() => State::Running,
                State::Complete => State::Ended,
                _ => State::Lost,
            };
            watch.has_news = true;
            Ok(())
        }))
    }

    /// If it `is_once`, it reads only what is there.
    pub fn of_file(path: &Path, pace: Pace, is_once: bool) -> Result<Self> {
        let mut tail = Tail::open(path)?;
        let watch = Arc::new(Mutex::new(Watch::new(pace, tail.header.clone())));
        tail.catch_up(&watch)?;
        if is_once {
            return Ok(Self { watch, reader: None });
        }
        Ok(Self::start(watch, move |watch| {
            loop {
                thread::sleep(FILE_LOOKS_EVERY);
                tail.catch_up(watch)?;
            }
        }))
    }

    fn start(
        watch: Arc<Mutex<Watch>>,
        read: impl FnOnce(&Mutex<Watch>) -> Result<()> + Send + 'static,
    ) -> Self {
        let shared = Arc::clone(&watch);
        Self { watch, reader: Some(thread::spawn(move || read(&shared))) }
    }

    /// Fails if reading has.
    pub fn has_news(&mut self) -> Result<bool> {
        if self.reader.as_ref().is_some_and(JoinHandle::is_finished) {
            self.wait()?;
        }
        Ok(lock(&self.watch).has_news)
    }

    /// Returns when nothing more will come.
    pub fn wait(&mut self) -> Result<()> {
        let Some(reader) = self.reader.take() else { return Ok(()) };
        reader.join().map_err(|_| anyhow!("the thread that reads has panicked"))?
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        lock(&self.watch).snapshot()
    }
}

fn lock(watch: &Mutex<Watch>) -> MutexGuard<'_, Watch> {
    watch.lock().expect("a panic ends the command")
}
