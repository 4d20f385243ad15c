//! A *notice* shows the collector an open call that a board cannot: a future, an interval, or a span
//! with a tag. The call owns it and takes it from thread to thread. Neither side ever waits.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, fence};
use std::sync::{Arc, Mutex, OnceLock};

use crate::engine::model::NodeId;
use crate::site::Key;
use crate::summary::Tag;
use crate::sys::{lock, prefetch};

/// In bytes. A longer tag is cut.
const LONGEST_TAG: usize = 256;
/// A lane keeps up to twice this many blank notices, and trades this many at a time.
const BATCH: usize = 16;
/// The collector looks at blank ones too, so a burst must not leave many behind.
const MOST_SHARED: usize = 256;

/// The values of a notice's `form`. From `TEXT` on, it also gives the length.
const NO_TAG: u32 = 0;
const INTEGER: u32 = 1;
const NEGATIVE: u32 = 2;
const TEXT: u32 = 3;

/// Those of one profiler.
#[derive(Default)]
pub struct Notices {
    /// The collector does not know of these yet.
    new: Mutex<Vec<Arc<Content>>>,
    blank: Mutex<Vec<Notice>>,
}

/// The blank notices of one lane.
pub struct Pad {
    shared: Arc<Notices>,
    blank: Vec<Notice>,
}

/// The right to write one notice.
pub struct Notice(Arc<Content>);

/// The collector's side of all of them.
#[derive(Default)]
pub struct NoticeReader(Vec<Arc<Content>>);

/// An open call as the collector saw it, without its tag.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub node: NodeId,
    pub start: u64,
    /// The index of its notice, and that notice's version.
    pub notice: Option<(usize, u64)>,
}

#[derive(Default)]
#[repr(align(64))] // Each is written by another thread.
struct Content {
    /// Odd while its call is open. A reader that finds it changed discards what it has read.
    version: AtomicU64,
    start: AtomicU64,
    node: AtomicU32,
    form: AtomicU32,
    magnitude: [AtomicU64; 2],
    text: OnceLock<Box<[AtomicU64; LONGEST_TAG / 8]>>,
}

impl Pad {
    pub fn new(shared: Arc<Notices>) -> Self {
        Self { shared, blank: Vec::new() }
    }

    /// A notice with this tag, which is yet to be posted.
    #[inline]
    pub fn take(&mut self, tag: Option<Key<&str>>) -> Notice {
        let notice = self.blank.pop().unwrap_or_else(|| self.refill());
        notice.0.write(tag);
        notice
    }

    /// Takes a notice that has been taken down.
    #[inline]
    pub fn give_back(&mut self, notice: Notice) {
        if self.blank.len() >= 2 * BATCH {
            let mut shared = lock(&self.shared.blank);
            let room = MOST_SHARED - shared.len();
            shared.extend(self.blank.drain(BATCH..).take(room));
        }
        self.blank.push(notice);
    }

    #[cold]
    fn refill(&mut self) -> Notice {
        self.blank.reserve(2 * BATCH);
        let mut shared = lock(&self.shared.blank);
        let from = shared.len().saturating_sub(BATCH);
        self.blank.extend(shared.drain(from..));
        drop(shared);
        self.blank.pop().unwrap_or_else(|| {
            let (content, mut new) = (Arc::<Content>::default(), lock(&self.shared.new));
            // A program that never reads must not pile up those that it has let go.
            if new.len() == new.capacity() {
                new.retain(|content| Arc::strong_count(content) > 1);
                let in_use = new.len();
                new.reserve(in_use);
            }
            new.push(Arc::clone(&content));
            Notice(content)
        })
    }
}

impl Notice {
    #[inline]
    pub fn post(&self, node: NodeId, start: u64) {
        self.0.node.store(node.0, Relaxed);
        self.0.start.store(start, Relaxed);
        self.0.version.store(self.0.version.load(Relaxed) | 1, Release);
    }

    #[inline]
    pub fn take_down(&self) {
        self.0.version.store((self.0.version.load(Relaxed) | 1) + 1, Relaxed);
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch(&*self.0);
    }

    #[inline]
    pub fn has_a_tag(&self) -> bool {
        self.0.form.load(Relaxed) != NO_TAG
    }

    pub fn tag(&self) -> Option<Tag> {
        self.0.tag()
    }
}

impl NoticeReader {
    pub fn read(&mut self, notices: &Notices, mut take: impl FnMut(Sighting)) {
        self.0.append(&mut lock(&notices.new));
        self.0.retain(|content| Arc::strong_count(content) > 1);
        self.0.shrink_to(4 * self.0.len());
        for (at, content) in self.0.iter().enumerate() {
            let version = content.version.load(Acquire);
            let (node, start) = (NodeId(content.node.load(Relaxed)), content.start.load(Relaxed));
            if version % 2 == 1 && content.is_still(version) {
                take(Sighting { node, start, notice: Some((at, version)) });
            }
        }
    }

    /// The tag of a call of the latest `read`, if any. Absent if the call has ended since.
    pub fn tag_of(&self, call: &Sighting) -> Option<Option<Tag>> {
        let Some((at, version)) = call.notice else { return Some(None) };
        let tag = self.0[at].tag();
        self.0[at].is_still(version).then_some(tag)
    }
}

impl Content {
    fn is_still(&self, version: u64) -> bool {
        fence(Acquire);
        self.version.load(Relaxed) == version
    }

    #[inline]
    fn write(&self, tag: Option<Key<&str>>) {
        // A reader that sees any of what follows also sees that the last call was taken down.
        fence(Release);
        let form = match tag {
            None => NO_TAG,
            Some(Key::Text(text)) => TEXT + self.write_text(text) as u32,
            Some(Key::Integer { negative, magnitude }) => {
                self.magnitude[0].store(magnitude as u64, Relaxed);
                self.magnitude[1].store((magnitude >> 64) as u64, Relaxed);
                if negative { NEGATIVE } else { INTEGER }
            }
        };
        self.form.store(form, Relaxed);
    }

    /// Returns the length that it has kept.
    fn write_text(&self, text: &str) -> usize {
        let kept = (0..=LONGEST_TAG.min(text.len())).rev().find_map(|end| text.get(..end));
        let (kept, words) = (kept.unwrap_or_default(), self.text.get_or_init(Box::default));
        for (word, chunk) in words.iter().zip(kept.as_bytes().chunks(8)) {
            let mut bytes = [0; 8];
            bytes[..chunk.len()].copy_from_slice(chunk);
            word.store(u64::from_le_bytes(bytes), Relaxed);
        }
        kept.len()
    }

    fn tag(&self) -> Option<Tag> {
        Some(Arc::new(match self.form.load(Relaxed) {
            NO_TAG => return None,
            form @ (INTEGER | NEGATIVE) => {
                let [low, high] = [0, 1].map(|at| u128::from(self.magnitude[at].load(Relaxed)));
                let (negative, magnitude) = (form == NEGATIVE, high << 64 | low);
                Key::<&str>::Integer { negative, magnitude }.to_string()
            }
            form => {
                let bytes = self.text.get()?.iter().flat_map(|it| it.load(Relaxed).to_le_bytes());
                String::from_utf8(bytes.take((form - TEXT) as usize).collect()).ok()?
            }
        }))
    }
}
