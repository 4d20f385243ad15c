//! The spans that are open on one lane.
#![allow(unsafe_code)]

use std::prelude::rust_2024::*;

use super::edges::Target;
use super::token::Token;

/// The most spans open on one thread. Deeper calls are counted in the overflow row, untimed.
const MOST_OPEN_SPANS: usize = 65_536;

/// Unlike a `Vec`, it reuses frames in place, so a plain span writes only the fields that it needs.
///
/// `top` and `last` are the offsets in bytes of two of the `frames`, and `top` is at most `last`.
/// Indices and their checks would add a tenth to the instructions of a span.
pub struct Stack {
    /// The first frame stands for the root, and is never closed.
    frames: Vec<Frame>,
    /// The innermost open frame.
    top: usize,
    last: usize,
}

const FRAME: usize = size_of::<Frame>();

#[derive(Clone, Copy)]
pub struct Frame {
    pub token: Token,
    pub start: u64,
    /// The nanoseconds of its children that have ended.
    pub children: u64,
    pub target: Target,
    pub kind: Kind,
    /// For the kinds `Watched` and `Call`: its slot's `claimed`, as it was at the start.
    pub claimed_before: u64,
    /// For the kind `Watched`: whether it is inside a call of its own label.
    pub is_recursive: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Timed,
    /// Sampling passed over it, or over a span above it.
    Untimed,
    /// Timed, and part of a recursion.
    Watched,
    /// It has options, a stream or an NVTX range.
    Call,
    /// No span: it only sets the position.
    Visit,
}

impl Stack {
    pub fn new() -> Self {
        const ROOM: usize = 32;
        Self { frames: vec![Frame::ROOT; ROOM], top: 0, last: (ROOM - 1) * FRAME }
    }

    pub fn is_empty(&self) -> bool {
        self.top == 0
    }

    pub fn is_full(&self) -> bool {
        self.top >= MOST_OPEN_SPANS * FRAME
    }

    #[inline(always)]
    pub fn top(&mut self) -> &mut Frame {
        // SAFETY: `top` is the offset of a frame.
        unsafe { &mut *self.frames.as_mut_ptr().byte_add(self.top) }
    }

    /// The free frame above the innermost and a way to push it, unless the stack would have to grow.
    #[inline(always)]
    pub fn next(&mut self) -> Option<(&mut Frame, impl FnOnce())> {
        let (at, top) = (self.top, &mut self.top);
        (at != self.last).then(|| {
            // SAFETY: `top` is the offset of a frame, and not of the last one.
            let frame = unsafe { &mut *self.frames.as_mut_ptr().byte_add(at + FRAME) };
            (frame, move || *top = at + FRAME)
        })
    }

    /// The innermost frame's parent, that frame and a way to pop it, unless it is the root.
    #[inline(always)]
    pub fn parent_and_top(&mut self) -> Option<(&mut [Frame; 2], impl FnOnce())> {
        let (at, top) = (self.top.checked_sub(FRAME)?, &mut self.top);
        // SAFETY: `at` is the offset of the frame before that at `top`.
        let both = unsafe { &mut *self.frames.as_mut_ptr().byte_add(at).cast() };
        Some((both, move || *top = at))
    }

    #[inline]
    pub fn push(&mut self, token: Token, kind: Kind, target: Target) -> &mut Frame {
        if self.top == self.last {
            self.grow();
        }
        self.top += FRAME;
        let frame = self.top();
        *frame = Frame { token, kind, target, ..Frame::ROOT };
        frame
    }

    #[cold]
    fn grow(&mut self) {
        // It stops doubling at the limit, which the fast path thus cannot pass.
        let length = self.frames.len();
        self.frames.resize((2 * length).min(MOST_OPEN_SPANS + 1).max(length + 1), Frame::ROOT);
        self.last = (self.frames.len() - 1) * FRAME;
    }

    /// Takes out a frame, and gives it with its parent.
    #[inline]
    pub fn remove(&mut self, token: Token) -> Option<(Frame, &mut Frame)> {
        if self.top().token != token {
            return self.remove_buried(token);
        }
        let ([parent, frame], pop) = self.parent_and_top()?;
        pop();
        Some((*frame, parent))
    }

    /// Spans end out of order when futures that hold them interleave.
    #[cold]
    fn remove_buried(&mut self, token: Token) -> Option<(Frame, &mut Frame)> {
        let open = self.open_spans();
        let at = open.iter().rposition(|frame| frame.token == token)?;
        let frame = open[at];
        open[at..].rotate_left(1);
        self.top -= FRAME;
        Some((frame, &mut self.frames[at]))
    }

    pub fn innermost_timed(&mut self, slot: u32) -> Option<&mut Frame> {
        let is_it = |frame: &&mut Frame| frame.target.index == slot && frame.kind == Kind::Timed;
        self.open_spans().iter_mut().rfind(is_it)
    }

    fn open_spans(&mut self) -> &mut [Frame] {
        &mut self.frames[1..=self.top / FRAME]
    }
}

impl Frame {
    const ROOT: Self = Self {
        token: Token::ROOT,
        start: 0,
        children: 0,
        target: Target::ROOT,
        kind: Kind::Visit,
        claimed_before: 0,
        is_recursive: false,
    };
}
