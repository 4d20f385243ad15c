//! The spans that are open on one lane.

use std::prelude::rust_2024::*;

use super::edges::Position;

/// Identifies an open span on its thread. It is never 0.
pub type Token = u64;

/// The most spans open on one thread. Deeper calls are counted in the overflow row, untimed.
const MOST_OPEN_SPANS: usize = 65_536;

/// Unlike a `Vec`, it reuses frames in place, so a plain span writes only the fields that it needs.
pub struct Stack {
    /// The first frame stands for the root, and is never closed.
    frames: Vec<Frame>,
    /// The index of the innermost open frame.
    top: usize,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))] // Indexing is then one shift.
pub struct Frame {
    pub token: Token,
    pub start: u64,
    /// The nanoseconds of its children that have ended.
    pub children: u64,
    pub slot: u32,
    /// Where its children are counted.
    pub position: Position,
    pub kind: Kind,
    /// For the kinds `Watched` and `Call`: its slot's `claimed`, as it was at the start.
    pub claimed_before: u64,
    /// For the kind `Watched`: whether it is inside a call of its own label.
    pub is_recursive: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Sampling passed it over.
    PassedOver = 0,
    /// Sampling passed over a span above it.
    Untimed = 1,
    Timed,
    /// Timed, and part of a recursion.
    Watched,
    /// It has options, a stream or an NVTX range.
    Call,
    /// No span: it only sets the position.
    Visit,
}

impl Stack {
    pub fn new() -> Self {
        Self { frames: vec![Frame::ROOT; 32], top: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.top == 0
    }

    pub fn is_full(&self) -> bool {
        self.top >= MOST_OPEN_SPANS
    }

    pub fn top(&mut self) -> &mut Frame {
        &mut self.frames[self.top]
    }

    /// The innermost frame and the free one above it, unless the stack would have to grow.
    #[inline(always)]
    pub fn top_and_next(&mut self) -> Option<(&mut [Frame; 2], impl FnOnce())> {
        let top = &mut self.top;
        Some((self.frames.get_mut(*top..)?.first_chunk_mut()?, move || *top += 1))
    }

    /// The innermost frame's parent and that frame, and a way to pop it.
    #[inline(always)]
    pub fn parent_and_top(&mut self) -> Option<(&mut [Frame; 2], impl FnOnce())> {
        let top = &mut self.top;
        Some((self.frames.get_mut(..=*top)?.last_chunk_mut()?, move || *top -= 1))
    }

    /// The frame that was popped last.
    pub fn popped(&self) -> &Frame {
        &self.frames[self.top + 1]
    }

    pub fn push(&mut self, token: Token, kind: Kind, slot: u32, position: Position) -> &mut Frame {
        self.top += 1;
        if self.top == self.frames.len() {
            // It stops doubling at the limit, which the fast path thus cannot pass.
            let length = (2 * self.top).min(MOST_OPEN_SPANS + 1).max(self.top + 1);
            self.frames.resize(length, Frame::ROOT);
        }
        let frame = self.top();
        *frame = Frame { token, kind, slot, position, ..Frame::ROOT };
        frame
    }

    /// Takes out a frame, and gives it with its parent. Spans end out of order when futures that
    /// hold them interleave.
    pub fn remove(&mut self, token: Token) -> Option<(Frame, &mut Frame)> {
        let at = self.frames[..=self.top].iter().rposition(|frame| frame.token == token)?;
        let frame = self.frames[at];
        if at < self.top {
            self.frames.copy_within(at + 1..=self.top, at);
        }
        self.top -= 1;
        Some((frame, &mut self.frames[at - 1]))
    }

    pub fn innermost_timed(&mut self, slot: u32) -> Option<&mut Frame> {
        self.frames[..=self.top]
            .iter_mut()
            .rfind(|frame| frame.slot == slot && frame.kind == Kind::Timed)
    }
}

impl Frame {
    const ROOT: Self = Self {
        token: 0,
        start: 0,
        children: 0,
        slot: 0,
        position: Position::ROOT,
        kind: Kind::Visit,
        claimed_before: 0,
        is_recursive: false,
    };
}
