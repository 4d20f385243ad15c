//! A *recording* is what all lanes of one profiler share with its collector.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::buffer::{Buffer, Shared};
use super::notices::Notices;
use super::reader::BufferReader;
use super::writer::BufferWriter;
use crate::engine::activity::Inbox;
use crate::engine::gpu::Logs;
use crate::engine::model::{Epoch, journal, switches};
use crate::engine::output::ProfilerInfo;
use crate::summary::Events;
use crate::sys::lock;

pub struct Recording {
    pub info: Arc<ProfilerInfo>,
    pub logs: Arc<Logs>,
    pub inbox: Arc<Inbox>,
    pub notices: Arc<Notices>,
    /// What `monitoring` has recorded in this epoch.
    pub events: Mutex<Events>,
    /// The present epoch, and the readers of the lanes that were made in it.
    present: Mutex<(Epoch, Vec<BufferReader>)>,
    state: AtomicU8,
}

/// The program has switched it on.
const WANTED: u8 = 1;
/// An attached command has switched it on.
const WATCHED: u8 = 2;
/// `WATCHED` has been set at some time.
const WAS_WATCHED: u8 = 4;

impl Recording {
    /// It starts switched off.
    pub fn new(info: ProfilerInfo) -> Self {
        let (logs, notices, events, present, state) = Default::default();
        let info = Arc::new(info);
        Self {
            inbox: Arc::new(Inbox::new(Arc::clone(&info))),
            info,
            logs,
            notices,
            events,
            present,
            state,
        }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.has(WANTED | WATCHED)
    }

    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.has(WANTED)
    }

    pub fn is_watched(&self) -> bool {
        self.has(WATCHED)
    }

    pub fn was_watched(&self) -> bool {
        self.has(WAS_WATCHED)
    }

    pub fn set_wanted(&self, is_on: bool) {
        self.change(|state| if is_on { state | WANTED } else { state & !WANTED });
    }

    pub fn set_watched(&self, is_on: bool) {
        self.change(|state| if is_on { state | WATCHED | WAS_WATCHED } else { state & !WATCHED });
    }

    #[inline]
    fn has(&self, any_of: u8) -> bool {
        self.state.load(Relaxed) & any_of != 0
    }

    fn change(&self, change: impl Fn(u8) -> u8) {
        let (Ok(old) | Err(old)) = self.state.fetch_update(Relaxed, Relaxed, |it| Some(change(it)));
        let [was_on, is_on] = [old, change(old)].map(|state| state & (WANTED | WATCHED) != 0);
        if was_on != is_on {
            switches::count_profiler(is_on);
        }
    }

    pub fn epoch(&self) -> Epoch {
        lock(&self.present).0
    }

    pub fn add_lane(&self) -> BufferWriter {
        let (epoch, new) = &mut *lock(&self.present);
        let mut first = Buffer::default();
        first.begin(*epoch, 0);
        let ((writer, reader), shared) = (journal(first), Arc::<Shared>::default());
        new.push(BufferReader::new(reader, Arc::clone(&shared), self.info.clock));
        BufferWriter::new(writer, shared, self.info.clock)
    }

    /// Returns the readers of the lanes that were added in the epoch before.
    pub fn begin_epoch(&self, epoch: Epoch) -> Vec<BufferReader> {
        self.inbox.begin_epoch(&epoch);
        std::mem::replace(&mut *lock(&self.present), (epoch, Vec::new())).1
    }
}
