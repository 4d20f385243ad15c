//! What recording threads send to the timeline's writer.

use std::prelude::rust_2024::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::recorder::output::os;
use crate::recorder::output::sink::Item;
use crate::recorder::output::source::{Iteration, Source};
use crate::recorder::tree::NodeId;
use crate::summary::event::Record;
use crate::sys::process;

pub struct Entry {
    pub source: Arc<Source>,
    pub iteration: u64,
    pub content: Content,
}

pub enum Content {
    Slices(Arc<Author>, Box<[Slice]>),
    Execution(Box<Execution>),
    Note(Note),
    /// It follows all else of its iteration.
    Iteration(Iteration),
}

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
            Content::Slices(_, slices) => size_of::<Author>() + size_of_val(&**slices),
            Content::Execution(_) => size_of::<Execution>(),
            Content::Note(note) => note.name.len(),
            Content::Iteration(_) => 0,
        }
    }

    fn records(&self) -> u64 {
        match &self.content {
            Content::Slices(_, slices) => slices.len() as u64,
            _ => 1,
        }
    }

    fn is_vital(&self) -> bool {
        matches!(self.content, Content::Iteration(_))
    }
}
