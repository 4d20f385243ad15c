//! What recording threads send to the timeline's writer.

use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::recorder::output::os;
use crate::recorder::output::sink::Item;
use crate::recorder::output::source::{Iteration, Source};
use crate::recorder::tree::NodeId;
use crate::summary::event::Record;
use crate::sys::process;

/// Enough that sending a page costs a span next to nothing.
const SLICES_PER_PAGE: usize = 512;
const MOST_BLANK_PAGES: usize = 256;

/// The allocator would give these back to the system, and each span would pay for page faults.
static BLANK_PAGES: Mutex<Vec<Vec<Slice>>> = Mutex::new(Vec::new());

pub struct Entry {
    pub source: Arc<Source>,
    pub iteration: u64,
    pub content: Content,
}

pub enum Content {
    Slices(Arc<Author>, Page),
    Execution(Box<Execution>),
    Note(Note),
    /// It follows all else of its iteration.
    Iteration(Iteration),
}

#[derive(Default)]
pub struct Page(pub Vec<Slice>);

/// One thread's work for one profiler, which has a track.
pub struct Author {
    pub source: Arc<Source>,
    pub thread: u64,
    pub thread_name: String,
    pub track: u64,
}

/// A stretch of host time.
#[derive(Clone, Copy)]
pub struct Slice {
    pub ticks: [u64; 2],
    pub node: NodeId,
    pub shape: Shape,
    /// Of the arrow to its execution, or 0.
    pub flow: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// These two nest with all others of their thread.
    Span,
    Poll,
    /// A span that ended before one that began inside it.
    Overlapping,
    Future,
    CancelledFuture,
    Interval,
}

/// What the host knows of a span on a stream.
#[derive(Clone)]
pub struct Launch {
    pub source: Arc<Source>,
    pub node: NodeId,
    /// The host's slice began at this tick.
    pub start: u64,
    /// Both events were recorded between these ticks.
    pub ticks: [u64; 2],
    pub flow: u64,
}

/// A span as its stream ran it.
pub struct Execution {
    pub launch: Launch,
    pub stream: Arc<str>,
    /// See [`Queue::order`](crate::backend::queue::Queue::order).
    pub order: (u64, u64),
    pub placement: Placement,
    pub length: u64,
}

/// What is known of when an execution began.
#[derive(Clone, Copy)]
pub enum Placement {
    /// This many nanoseconds after the host's slice. The error of an anchor can make it negative.
    Lag(i64),
    /// This many nanoseconds after its graph, whose own start is unknown.
    InGraph(u64),
    Unknown,
}

/// A record of `monitoring`.
pub struct Note {
    pub author: Arc<Author>,
    pub tick: u64,
    pub name: Box<str>,
    pub record: Record,
}

impl Page {
    pub fn blank() -> Self {
        // A forked child must not wait for a lock.
        let reused = BLANK_PAGES.try_lock().ok().and_then(|mut blank| blank.pop());
        let mut slices = reused.unwrap_or_else(|| Vec::with_capacity(SLICES_PER_PAGE));
        // The page is in the writer's cache. One sweep fetches it far sooner than a miss per span.
        let any = Slice { ticks: [0; 2], node: NodeId::ROOT, shape: Shape::Span, flow: 0 };
        slices.resize(SLICES_PER_PAGE, any);
        std::hint::black_box(&mut slices).clear();
        Self(slices)
    }

    pub fn is_full(&self) -> bool {
        self.0.len() == self.0.capacity()
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if self.0.capacity() == SLICES_PER_PAGE
            && let Ok(mut blank) = BLANK_PAGES.try_lock()
            && blank.len() < MOST_BLANK_PAGES
        {
            self.0.clear();
            blank.push(std::mem::take(&mut self.0));
        }
    }
}

impl Author {
    pub fn this_thread(source: &Arc<Source>) -> Arc<Self> {
        Arc::new(Self {
            source: Arc::clone(source),
            thread: process::thread_number(),
            thread_name: os::thread_name(),
            track: new_track(),
        })
    }
}

impl Launch {
    pub fn new_flow() -> u64 {
        static FLOWS: AtomicU64 = AtomicU64::new(0);
        FLOWS.fetch_add(1, Relaxed) + 1
    }
}

/// A `tid` that no other track has.
pub fn new_track() -> u64 {
    static TRACKS: AtomicU64 = AtomicU64::new(0);
    TRACKS.fetch_add(1, Relaxed) + 1
}

impl Item for Entry {
    fn bytes(&self) -> usize {
        match &self.content {
            Content::Slices(_, slices) => size_of::<Author>() + size_of_val(&slices.0[..]),
            Content::Execution(_) => size_of::<Execution>(),
            Content::Note(note) => note.name.len(),
            Content::Iteration(_) => 0,
        }
    }

    fn records(&self) -> u64 {
        match &self.content {
            Content::Slices(_, slices) => slices.0.len() as u64,
            _ => 1,
        }
    }

    fn is_vital(&self) -> bool {
        matches!(self.content, Content::Iteration(_))
    }
}
