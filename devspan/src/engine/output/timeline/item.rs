//! An *item* is one message to the timeline's writer, about one iteration of one profiler.
//!
//! An *author* is one thread's work for one profiler, and has a *track*, which is a line in a
//! viewer. A *slice* is a call as it ran on the host, and a *page* is a batch of one author's
//! slices. An *execution* is a call as it ran on its stream, and a *flow* is the arrow from slice
//! to execution.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::engine::model::{Kin, NodeId, Open, Place};
use crate::engine::output::info::{IterationInfo, ProfilerInfo};
use crate::engine::output::os;
use crate::engine::output::outlet::Outlet;
use crate::engine::output::sink::Payload;
use crate::engine::output::time_axis::Mapping;
use crate::summary::{Record, Tag};
use crate::sys::process;

pub static TIMELINE: Outlet<Item> = Outlet::new();

/// No more fit into the ending of a file.
pub const MOST_OPEN_SHOWN: usize = 32;

/// Enough that sending a page costs a span next to nothing.
const SLICES_PER_PAGE: usize = 512;
const MOST_BLANK_PAGES: usize = 256;

/// The allocator would give these back to the system, and each span would pay for page faults.
static BLANK_PAGES: Mutex<Vec<Vec<Slice>>> = Mutex::new(Vec::new());

#[derive(Clone)]
pub struct Item {
    pub profiler: Arc<ProfilerInfo>,
    pub iteration: u64,
    pub mapping: Mapping,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    /// Some of the slices have a detail, which comes with their index.
    Slices(Arc<Author>, Page, Vec<(usize, Detail)>),
    Execution(Execution),
    Note(Note),
    DriverCall(DriverCall),
    GpuWork(GpuWork),
    /// The oldest calls that were open at this tick. It replaces the profiler's earlier list.
    Open(Vec<Open>, u64),
    /// It follows all else of its iteration.
    Iteration(IterationInfo),
}

#[derive(Clone, Default)]
pub struct Page(pub Vec<Slice>);

pub struct Author {
    pub profiler: Arc<ProfilerInfo>,
    pub thread: u64,
    pub thread_name: String,
    pub track: u64,
}

#[derive(Clone, Copy)]
pub struct Slice {
    pub ticks: [u64; 2],
    pub node: NodeId,
    pub shape: Shape,
    /// The ID of the arrow to its execution, or 0.
    pub flow: u64,
}

/// What only some slices have.
#[derive(Clone, Default)]
pub struct Detail {
    /// A poll's parent is its future.
    pub kin: Kin,
    pub tag: Option<Tag>,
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
    /// A job of `Context::run`. It is not drawn, and only says whose children the spans inside it
    /// are.
    Visit,
}

#[derive(Clone)]
pub struct Execution {
    pub place: Place,
    /// 0, unless it is a per-thread stream.
    pub thread: u64,
    /// The host's slice began at this tick.
    pub started: u64,
    /// Both events were recorded between these ticks.
    pub recorded: [u64; 2],
    pub flow: u64,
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

/// A call that launches work or waits for it.
#[derive(Clone)]
pub struct DriverCall {
    pub author: Arc<Author>,
    pub name: Arc<str>,
    pub ticks: [u64; 2],
    pub flow: u64,
}

/// A kernel, a copy or a fill.
#[derive(Clone)]
pub struct GpuWork {
    pub name: Arc<str>,
    /// The node of the innermost span around its launch.
    pub node: NodeId,
    pub bytes: u64,
    /// CUPTI's numbers for the device and the stream.
    pub device: u32,
    pub stream: u32,
    /// The ticks of its driver call, and the nanoseconds from that call's end to its own start.
    pub call: [u64; 2],
    pub lag: i64,
    pub length: u64,
    pub flow: u64,
}

/// A record of `monitoring`.
#[derive(Clone)]
pub struct Note {
    pub author: Arc<Author>,
    pub tick: u64,
    pub name: Box<str>,
    pub record: Record,
}

pub fn send(profiler: &Arc<ProfilerInfo>, iteration: u64, content: Content) {
    if TIMELINE.is_open() {
        let (mapping, profiler) = (profiler.axis.read(), Arc::clone(profiler));
        let is_own = !profiler.is_borrowed.load(Relaxed);
        TIMELINE.send_to(Item { profiler, iteration, mapping, content }, is_own);
    }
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

impl Detail {
    pub fn bytes(&self) -> usize {
        size_of::<(usize, Self)>() + self.tag.as_ref().map_or(0, |tag| 64 + tag.len())
    }
}

impl Author {
    pub fn this_thread(profiler: &Arc<ProfilerInfo>) -> Arc<Self> {
        Arc::new(Self {
            profiler: Arc::clone(profiler),
            thread: process::thread_number(),
            thread_name: os::thread_name(),
            track: new_id(),
        })
    }
}

/// An ID that no other track or flow has.
pub fn new_id() -> u64 {
    static IDS: AtomicU64 = AtomicU64::new(0);
    IDS.fetch_add(1, Relaxed) + 1
}

impl Payload for Item {
    const FILE: &str = "timeline";

    fn bytes(&self) -> usize {
        match &self.content {
            Content::Slices(_, page, details) => {
                let bytes = |(_, it): &(_, Detail)| it.bytes();
                size_of::<Author>()
                    + size_of_val(&page.0[..])
                    + details.iter().map(bytes).sum::<usize>()
            }
            Content::Note(note) => note.name.len(),
            // It may be all that is left of its profiler.
            Content::Iteration(_) => ProfilerInfo::LEAST_BYTES,
            _ => 0,
        }
    }

    fn records(&self) -> u64 {
        match &self.content {
            Content::Slices(_, page, _) => page.0.len() as u64,
            Content::Open(..) => 0,
            _ => 1,
        }
    }

    fn is_vital(&self) -> bool {
        matches!(self.content, Content::Iteration(_))
    }
}
