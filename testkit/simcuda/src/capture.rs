//! Stream capture, and the rules by which other calls invalidate a capture.

use crate::abi::{Handle, Out};
use crate::call::{call, cost};
use crate::context::ContextId;
use crate::graph::{Graph, Node, node_id};
use crate::observer::Notice;
use crate::state::State;
use crate::status::*;
use crate::stream::Kind;
use crate::thread::{self, ThreadId};
use crate::violation::violation;
use std::collections::BTreeSet;
use std::ffi::c_int;

pub type CaptureId = u64;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Global,
    ThreadLocal,
    Relaxed,
}

impl Mode {
    fn from_raw(raw: c_int) -> Outcome<Self> {
        match raw {
            0 => Ok(Self::Global),
            1 => Ok(Self::ThreadLocal),
            2 => Ok(Self::Relaxed),
            _ => Err(INVALID_VALUE),
        }
    }
}

pub struct Capture {
    pub context: ContextId,
    mode: Mode,
    thread: ThreadId,
    origin: Handle,
    /// Whether a blocking stream takes part, which rules out any use of the legacy stream.
    blocking: bool,
    invalidated: bool,
    nodes: Vec<Node>,
    /// The nodes that nothing depends on. All must lead back to the origin in the end.
    leaves: BTreeSet<usize>,
}

/// A place in a capture: the nodes that the next one would depend on.
#[derive(Clone)]
pub struct Branch {
    pub capture: CaptureId,
    tips: BTreeSet<usize>,
}

impl State {
    pub fn is_capturing(&mut self, stream: Handle) -> Outcome<bool> {
        Ok(self.stream(stream)?.branch.is_some())
    }

    /// Where the stream is in its capture, if it has one. Fails if that has been invalidated.
    pub fn active_branch(&mut self, stream: Handle) -> Outcome<Option<Branch>> {
        match self.stream(stream)?.branch.clone() {
            Some(branch) if self.capture(branch.capture)?.invalidated => {
                Err(STREAM_CAPTURE_INVALIDATED)
            }
            branch => Ok(branch),
        }
    }

    fn capture(&mut self, id: CaptureId) -> Outcome<&mut Capture> {
        self.captures.get_mut(&id).ok_or(INVALID_VALUE)
    }

    pub fn capture_node(&mut self, stream: Handle, node: Node) -> Outcome {
        let mut branch = self.active_branch(stream)?.ok_or(ILLEGAL_STATE)?;
        let capture = self.capture(branch.capture)?;
        let index = capture.nodes.len();
        capture.nodes.push(node);
        capture.leaves.retain(|leaf| !branch.tips.contains(leaf));
        capture.leaves.insert(index);
        branch.tips = BTreeSet::from([index]);
        self.notify(Notice::NodeCreated(node_id(branch.capture, index)));
        self.stream(stream)?.branch = Some(branch);
        Ok(())
    }

    /// Makes a stream wait for an event that was recorded at `branch`.
    pub fn join_capture(&mut self, handle: Handle, mut branch: Branch) -> Outcome {
        self.capture(branch.capture)?;
        let stream = self.stream(handle)?;
        let kind = stream.kind;
        if kind == Kind::Legacy {
            self.invalidate(branch.capture, "the legacy stream cannot join a capture");
            return Err(STREAM_CAPTURE_IMPLICIT);
        }
        if let Some(own) = stream.branch.clone() {
            if own.capture != branch.capture {
                self.invalidate(own.capture, "the event belongs to another capture");
                return Err(STREAM_CAPTURE_MERGE);
            }
            branch.tips.extend(own.tips);
        }
        self.capture(branch.capture)?.blocking |= kind == Kind::Blocking;
        self.stream(handle)?.branch = Some(branch);
        Ok(())
    }

    pub fn invalidate(&mut self, id: CaptureId, why: &str) {
        if let Ok(capture) = self.capture(id) {
            capture.invalidated = true;
            violation(format_args!("invalidates a capture: {why}"));
        }
    }

    /// Invalidates the captures that forbid this call, and fails with `status` if there are any.
    fn refuse(&mut self, status: Status, why: &str, forbids: impl Fn(&Capture) -> bool) -> Outcome {
        if self.captures.is_empty() {
            return Ok(());
        }
        let forbidding = self.captures.iter().filter(|(_, capture)| forbids(capture));
        let ids = Vec::from_iter(forbidding.map(|(&id, _)| id));
        for &id in &ids {
            self.invalidate(id, why);
        }
        if ids.is_empty() { Ok(()) } else { Err(status) }
    }

    /// For the calls that the driver deems "potentially unsafe" while anything is being captured.
    pub fn refuse_if_unsafe(&mut self) -> Outcome {
        let why = "the thread's capture mode forbids this call";
        self.refuse(STREAM_CAPTURE_UNSUPPORTED, why, |capture| {
            match (thread::capture_mode(), capture.mode) {
                (Mode::Relaxed, _) | (_, Mode::Relaxed) => false,
                (Mode::Global, Mode::Global) => true,
                _ => capture.thread == thread::id(),
            }
        })
    }

    pub fn refuse_if_context_captures(&mut self, context: ContextId) -> Outcome {
        let why = "a stream of this context is capturing";
        self.refuse(STREAM_CAPTURE_UNSUPPORTED, why, |c| c.context == context)
    }

    pub fn refuse_if_capturing(&mut self, stream: Handle) -> Outcome {
        let Some(branch) = self.active_branch(stream)? else {
            return Ok(());
        };
        self.invalidate(branch.capture, "the stream is capturing");
        Err(STREAM_CAPTURE_UNSUPPORTED)
    }

    pub fn refuse_implicit_capture(&mut self, stream: Handle) -> Outcome {
        let stream = self.stream(stream)?;
        if stream.kind != Kind::Legacy {
            return Ok(());
        }
        let context = stream.context;
        let why = "the legacy stream was used while a blocking stream captures";
        self.refuse(STREAM_CAPTURE_IMPLICIT, why, |capture| {
            capture.context == context && capture.blocking
        })
    }

    /// For a stream that is being destroyed.
    pub fn abandon_capture(&mut self, stream: Handle) {
        let begun_here = self.captures.iter().find(|(_, c)| c.origin == stream);
        if let Some((&id, _)) = begun_here {
            self.invalidate(id, "its stream was destroyed");
            self.remove_capture(id);
        }
    }

    fn remove_capture(&mut self, id: CaptureId) -> Option<Capture> {
        for stream in self.streams.values_mut() {
            stream.branch.take_if(|branch| branch.capture == id);
        }
        self.captures.remove(&id)
    }

    /// Reports 0 for none, 1 for active or 2 for invalidated, and returns the capture's ID.
    fn report_capture(&mut self, stream: Handle, status: Out<c_int>) -> Outcome<CaptureId> {
        let (stream, context) = self.resolve_stream(stream)?;
        self.check_health(context)?;
        let stream = self.stream(stream)?;
        if let Some(id) = stream.branch.as_ref().map(|branch| branch.capture) {
            status.set(1 + c_int::from(self.capture(id)?.invalidated))?;
            return Ok(id);
        }
        // Beside an error the status is meaningless. "None" is the value most likely to mislead.
        status.set(0)?;
        let blocks = |capture: &Capture| capture.context == context && capture.blocking;
        if stream.kind == Kind::Legacy && self.captures.values().any(blocks) {
            return Err(STREAM_CAPTURE_IMPLICIT);
        }
        Ok(0)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(stream: Handle, mode: c_int) -> Status {
    call("cuStreamBeginCapture_v2", cost::SETUP, |driver| {
        let mode = Mode::from_raw(mode)?;
        let (origin, context) = driver.working_stream(stream)?;
        let id = driver.new_id();
        let stream = driver.stream(origin)?;
        if stream.kind == Kind::Legacy {
            return Err(STREAM_CAPTURE_UNSUPPORTED);
        }
        if stream.branch.is_some() {
            return Err(ILLEGAL_STATE);
        }
        stream.branch = Some(Branch { capture: id, tips: BTreeSet::new() });
        let capture = Capture {
            context,
            mode,
            thread: thread::id(),
            origin,
            blocking: stream.kind == Kind::Blocking,
            invalidated: false,
            nodes: Vec::new(),
            leaves: BTreeSet::new(),
        };
        driver.captures.insert(id, capture);
        Ok(())
    })
}

fn end_capture(state: &mut State, stream: Handle) -> Outcome<Handle> {
    let (stream, context) = state.resolve_stream(stream)?;
    let branch = state.stream(stream)?.branch.clone().ok_or(ILLEGAL_STATE)?;
    if state.capture(branch.capture)?.origin != stream {
        state.invalidate(branch.capture, "it began in another stream");
        return Err(STREAM_CAPTURE_UNMATCHED);
    }
    let capture = state.remove_capture(branch.capture).ok_or(ILLEGAL_STATE)?;
    state.check_health(context)?;
    if capture.mode != Mode::Relaxed && capture.thread != thread::id() {
        violation("the capture began on another thread");
        return Err(STREAM_CAPTURE_WRONG_THREAD);
    }
    if capture.invalidated {
        return Err(STREAM_CAPTURE_INVALIDATED);
    }
    if !capture.leaves.is_subset(&branch.tips) {
        violation("a branch of the capture was never joined");
        return Err(STREAM_CAPTURE_UNJOINED);
    }
    let nodes = capture.nodes.into();
    Ok(state.add_graph(Graph { id: branch.capture, context, nodes }))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Status {
    call("cuStreamEndCapture", cost::SETUP, |driver| {
        let outcome = end_capture(driver, stream);
        graph.set_if_wanted(outcome.unwrap_or(0));
        outcome.map(drop)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(stream: Handle, status: Out<c_int>) -> Status {
    call("cuStreamIsCapturing", cost::LOOKUP, |driver| {
        driver.report_capture(stream, status).map(drop)
    })
}

/// The graph under construction and its dependencies are not exposed: they read as null.
#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCaptureInfo_v2(
    stream: Handle,
    status: Out<c_int>,
    id: Out<u64>,
    graph: Out<Handle>,
    dependencies: Out<usize>,
    dependency_count: Out<usize>,
) -> Status {
    call("cuStreamGetCaptureInfo_v2", cost::LOOKUP, |driver| {
        id.set_if_wanted(driver.report_capture(stream, status)?);
        graph.set_if_wanted(0);
        dependencies.set_if_wanted(0);
        dependency_count.set_if_wanted(0);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuThreadExchangeStreamCaptureMode(mode: Option<&mut c_int>) -> Status {
    call("cuThreadExchangeStreamCaptureMode", cost::LOOKUP, |_| {
        let mode = mode.ok_or(INVALID_VALUE)?;
        *mode = thread::swap_capture_mode(Mode::from_raw(*mode)?) as c_int;
        Ok(())
    })
}
