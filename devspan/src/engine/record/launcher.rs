//! A *launcher* is one lane's state for its thread's driver calls. It notes which spans are open.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::recording::Recording;
use super::router::Router;
use super::stack::{Frame, Role};
use crate::backend::cupti::{Cupti, Function, Purpose};
use crate::engine::activity::graphs::{self, Captured};
use crate::engine::activity::{Call, CallLog, Stay};
use crate::engine::model::{Clock, NodeId, Token};
use crate::engine::output::{Author, TIMELINE};
use crate::sys::lock;

/// Past this many between two launches, the older half is forgotten.
const MOST_ENDED: usize = 1_024;
/// Two clocks drift apart by under a microsecond in this time.
const ANCHOR_NANOS: u64 = 10_000_000;

pub struct Launcher {
    log: Arc<CallLog>,
    clock: Clock,
    /// The node of the work that is launched outside every span.
    outside: NodeId,
    /// The tick at which the call that is under way began, if that was read.
    entered: Option<u64>,
    /// Whether that call has added to a graph instead of launching.
    is_captured: bool,
    /// That of the innermost open span at the latest launch. Later spans have larger ones.
    latest: Token,
    /// The long spans that have ended since then.
    ended: Vec<Stay>,
    /// A tick, and the time that CUPTI had then.
    anchor: (u64, u64),
    /// The spans of the latest node that it captured, which the next is likely to share.
    captured: Option<(NodeId, Captured)>,
}

/// What a lane knows when a driver call returns.
pub struct Surroundings<'a> {
    /// The root, and then each open span.
    pub frames: &'a [Frame],
    pub router: &'a Router,
    pub author: Option<&'a Arc<Author>>,
    pub is_on: bool,
}

impl Launcher {
    #[cold]
    pub fn new(recording: &Recording) -> Box<Self> {
        let (log, outside) = (recording.inbox.add_log(), lock(&recording.info.tree).outside());
        let (entered, is_captured, ended, anchor, captured) = Default::default();
        let (clock, latest) = (recording.info.clock, Token::ROOT);
        Box::new(Self {
            log,
            clock,
            outside,
            entered,
            is_captured,
            latest,
            ended,
            anchor,
            captured,
        })
    }

    /// Notes a span that has lasted long enough to hold a gap of its own.
    #[inline(never)]
    pub fn add_stay(&mut self, node: NodeId, ticks: [u64; 2]) {
        if self.ended.len() >= MOST_ENDED {
            self.ended.drain(..MOST_ENDED / 2);
        }
        self.ended.push(Stay { node, ticks });
    }

    #[inline(always)]
    pub fn enter(&mut self, function: &Function, correlation: u32) {
        self.log.in_call.store(correlation, Relaxed);
        let may_wait =
            matches!(function.purpose, Purpose::Wait | Purpose::Copy | Purpose::AsyncCopy);
        self.is_captured = false;
        self.entered = (may_wait || TIMELINE.is_open()).then(|| self.clock.now());
    }

    #[inline(always)]
    pub fn exit(
        &mut self,
        function: &'static Function,
        correlation: u32,
        has_succeeded: bool,
        around: Surroundings<'_>,
    ) {
        if has_succeeded {
            let function = if self.is_captured { Function::capture() } else { function };
            self.append(function, correlation, around);
        }
        self.log.leave_call();
    }

    #[inline(always)]
    fn append(&mut self, function: &'static Function, correlation: u32, around: Surroundings<'_>) {
        let (Surroundings { frames, router, author, is_on }, now) = (around, self.clock.now());
        let [.., top] = frames else { return };
        let node = Some(top.target.children.node())
            .filter(|&it| it != NodeId::ROOT)
            .unwrap_or(self.outside);
        let (index, node_of) =
            (top.target.index, |cell: u32| router.cells[cell as usize].place.node);
        let innermost = match top.role() {
            Role::General { .. } => node_of(index),
            Role::PassedOver => node_of(router.samplers[index as usize].cell),
            _ => node,
        };
        let (mut held, mut ended) = (frames.len() - 1, 0);
        if function.purpose.queues_work() {
            held = frames.iter().rposition(|frame| frame.token <= self.latest).unwrap_or(0);
            (self.latest, ended) = (top.token, self.ended.len());
        }
        let call = Call {
            node: is_on.then_some(node),
            innermost,
            holder: frames[held].target.children.node(),
            ticks: [self.entered.take().unwrap_or(now), now],
            returned: self.on_cuptis_clock(now),
            is_drawn: author.is_some() && !self.is_captured,
            ..Call::bare(function, correlation, node)
        };
        let open = frames[held + 1..].iter().rev().filter(|frame| frame.is_timed());
        let open =
            open.map(|it| Stay { node: it.target.children.node(), ticks: [it.start, u64::MAX] });
        self.log.append(call, self.ended[..ended].iter().copied().chain(open), author);
        self.ended.truncate(self.ended.len() - ended);
    }

    #[inline(always)]
    fn on_cuptis_clock(&mut self, now: u64) -> u64 {
        // It declines any clock but the counter, and nothing says that another keeps CUPTI's pace.
        match self.clock.short_time_between(self.anchor.0, now) {
            Some(since @ ..ANCHOR_NANOS) => self.anchor.1 + since,
            _ => self.renew_anchor(now),
        }
    }

    #[cold]
    fn renew_anchor(&mut self, now: u64) -> u64 {
        let time = Cupti::loaded().and_then(Cupti::now).unwrap_or(0);
        self.anchor = (now, time.saturating_sub(self.clock.since(now)));
        self.anchor.1
    }

    /// Ties `graph_node` to the spans that lead to `node`, if a launch has made it. Other calls make
    /// nodes too, as copies.
    pub fn capture(&mut self, graph_node: u64, node: NodeId) {
        if self.log.in_call.load(Relaxed) != 0 {
            self.is_captured = true;
            self.captured.take_if(|(known, _)| *known != node);
            let new = || (node, graphs::captured_at(&self.log.inbox.info, node));
            graphs::add(graph_node, Arc::clone(&self.captured.get_or_insert_with(new).1));
        }
    }
}
