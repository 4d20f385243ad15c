//! The spans that are open on one lane, each in a *frame*.
//!
//! Each moment is self time of the newest frame that is open. A frame is *watched* if another call
//! of its label may overlap it.
#![allow(unsafe_code)]

use std::sync::Arc;

use super::board::{Board, Slot};
use super::call::Call;
use super::claims::Claims;
use super::edges::Target;
use crate::engine::model::{Clock, Token};
use crate::engine::output::Shape;
use crate::summary::Sample;

/// The most spans open on one thread. Deeper calls are counted in the overflow row, without a time.
const MOST_OPEN_SPANS: usize = 65_536;

/// Unlike a `Vec`, it reuses frames in place, so a plain span writes only the fields that it needs.
///
/// `top` and `last` are the offsets in bytes of two of the `frames`, and `top` is at most `last`.
/// Indices and their checks would add a tenth to the instructions of a span.
pub struct Stack {
    /// The first frame stands for the root, and is never closed.
    frames: Vec<Frame>,
    /// One for each frame.
    slots: Arc<[Slot]>,
    /// The innermost open frame.
    top: usize,
    last: usize,
    board: Arc<Board>,
}

/// A frame that has been taken out, and its call.
pub type Closed = (Frame, Call);

const FRAME: usize = size_of::<Frame>();
const _: () = assert!(size_of::<Slot>() == FRAME);

#[derive(Clone, Copy)]
pub struct Frame {
    pub token: Token,
    pub start: u64,
    /// The nanoseconds of its children that have ended.
    pub children: u64,
    pub target: Target,
    pub role: Role,
    /// If it is watched: its label's claims, as they were at its start.
    claimed_before: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)] // A tag of its own is quicker to read.
pub enum Role {
    /// A timed span that the fast path can close.
    Plain,
    /// A plain span that sampling passed over, itself or with a span above it.
    PassedOver,
    /// Any other span, or a poll.
    General { is_watched: bool, is_recursive: bool },
    /// No span: it only sets the position.
    Visit,
}

impl Stack {
    pub fn new(board: Arc<Board>) -> Self {
        const ROOM: usize = 32;
        let (frames, slots) = (vec![Frame::ROOT; ROOM], board.resize(ROOM));
        Self { frames, slots, top: 0, last: (ROOM - 1) * FRAME, board }
    }

    pub fn is_empty(&self) -> bool {
        self.top == 0
    }

    /// The root, and then each open frame.
    #[inline(always)]
    pub fn frames(&self) -> &[Frame] {
        &self.frames[..=self.top / FRAME]
    }

    pub fn is_full(&self) -> bool {
        self.top >= MOST_OPEN_SPANS * FRAME
    }

    #[inline(always)]
    pub fn top(&mut self) -> &mut Frame {
        debug_assert!(self.top <= self.last && self.last < self.frames.len() * FRAME);
        // SAFETY: `top` is the offset of a frame.
        unsafe { &mut *self.frames.as_mut_ptr().byte_add(self.top) }
    }

    #[inline(always)]
    pub fn top_and_slot(&mut self) -> (&mut Frame, &Slot) {
        // SAFETY: `top` is the offset of a frame, and there is a slot of the same size for each.
        unsafe {
            (
                &mut *self.frames.as_mut_ptr().byte_add(self.top),
                &*self.slots.as_ptr().byte_add(self.top),
            )
        }
    }

    /// The free frame above the innermost, its slot and a way to push it, unless the stack would have
    /// to grow.
    #[inline(always)]
    pub fn next(&mut self) -> Option<(&mut Frame, &Slot, impl FnOnce())> {
        let (at, top) = (self.top, &mut self.top);
        (at != self.last).then(|| {
            // SAFETY: `top` is the offset of a frame, and not of the last one.
            let frame = unsafe { &mut *self.frames.as_mut_ptr().byte_add(at + FRAME) };
            // SAFETY: there are as many slots, of the same size.
            let slot = unsafe { &*self.slots.as_ptr().byte_add(at + FRAME) };
            (frame, slot, move || *top = at + FRAME)
        })
    }

    /// The innermost frame's parent, that frame and a way to pop it, unless it is the root.
    #[inline(always)]
    pub fn parent_and_top(&mut self) -> Option<(&mut [Frame; 2], impl FnOnce())> {
        let (at, top) = (self.top.checked_sub(FRAME)?, &mut self.top);
        // SAFETY: `at` is the offset of the frame before that at `top`.
        let both = unsafe { &mut *self.frames.as_mut_ptr().byte_add(at).cast() };
        let slots = &self.slots;
        Some((both, move || {
            // SAFETY: there is a slot for each frame, of the same size.
            unsafe { &*slots.as_ptr().byte_add(at + FRAME) }.clear();
            *top = at;
        }))
    }

    #[inline(always)]
    pub fn push(&mut self, token: Token, role: Role, target: Target) {
        if self.top == self.last {
            self.grow();
        }
        self.top += FRAME;
        *self.top() = Frame { token, role, target, ..Frame::ROOT };
        self.top_and_slot().1.hide();
    }

    /// The older frames could not know that a call of their label would follow. Below a watched
    /// frame all are watched, so each is visited once.
    #[inline(never)]
    pub fn watch_open_spans(&mut self, claims: &mut Claims) {
        let timed = self.frames[..=self.top / FRAME].iter_mut().rev().filter(|it| it.is_timed());
        for (depth, frame) in timed.enumerate() {
            if depth > 0 && frame.is_watched() {
                break;
            }
            let is_recursive = matches!(frame.role, Role::General { is_recursive: true, .. });
            frame.role = Role::General { is_watched: true, is_recursive };
            frame.claimed_before = claims.of(frame.target.index).claimed;
        }
    }

    #[cold]
    fn grow(&mut self) {
        // It stops doubling at the limit, which the fast path thus cannot pass.
        let length = self.frames.len();
        self.frames.resize((2 * length).min(MOST_OPEN_SPANS + 1).max(length + 1), Frame::ROOT);
        self.slots = self.board.resize(self.frames.len());
        self.last = (self.frames.len() - 1) * FRAME;
    }

    /// `close`, for the innermost frame if it is not watched.
    #[inline(always)]
    pub fn close_innermost(&mut self, token: Token, end: u64, clock: &Clock) -> Option<Closed> {
        let frame = Some(*self.top()).filter(|it| it.token == token && !it.is_watched())?;
        let ([parent, _], pop) = self.parent_and_top()?;
        let length = frame.time_until(end, clock);
        parent.children = parent.children.wrapping_add(length);
        pop();
        let host =
            Sample { self_time: length.saturating_sub(frame.children), ..Sample::whole(length) };
        Some((frame, Call::plain([frame.start, end], host, Shape::Span)))
    }

    /// Takes out a frame at tick `end`, and splits its time with the frames around and inside it.
    pub fn close(&mut self, token: Token, end: u64, claims: &mut Claims) -> Option<Closed> {
        let clock = &{ claims.clock };
        let open = &mut self.frames[..=self.top / FRAME];
        let at = open.iter().rposition(|frame| frame.token == token)?;
        let [parent, frame, newer @ ..] = &mut open[at.checked_sub(1)?..] else { return None };
        let (frame, length) = (*frame, frame.time_until(end, clock));

        // The newer frames up to the first timed one will give their time to the parent themselves.
        let until_timed = newer.split_inclusive(Frame::is_timed).next().unwrap_or_default();
        let taken = until_timed.iter().map(|it| it.time_until(end, clock)).sum();
        let own = length.saturating_sub(if frame.is_timed() { taken } else { 0 });
        parent.children = parent.children.wrapping_add(own);

        let claimed = frame.is_watched().then(|| frame.claim(newer, end, claims));
        let total = claimed.map_or(length, |(total, _)| total.min(length));
        let self_time = own.saturating_sub(frame.children).min(total);
        let shape = if newer.is_empty() { Shape::Span } else { Shape::Overlapping };
        open[at..].rotate_left(1);
        let slots = &self.slots[at..open.len()];
        slots.windows(2).for_each(|pair| pair[0].copy_from(&pair[1]));
        slots[slots.len() - 1].clear();
        self.top -= FRAME;
        let is_recursive = matches!(frame.role, Role::General { is_recursive: true, .. });
        let own_until = claimed.map(|(_, until)| until);
        let call = Call::plain([frame.start, end], Sample { length, total, self_time }, shape);
        Some((frame, Call { is_recursive, own_until, ..call }))
    }
}

impl Frame {
    const ROOT: Self = Self {
        token: Token::ROOT,
        start: 0,
        children: 0,
        target: Target::ROOT,
        role: Role::Visit,
        claimed_before: 0,
    };

    #[inline(always)]
    pub fn is_timed(&self) -> bool {
        self.role != Role::Visit && !self.target.children.is_passed_over()
    }

    #[inline(always)]
    fn is_watched(&self) -> bool {
        matches!(self.role, Role::General { is_watched: true, .. })
    }

    /// One that is not timed only passes on the time of its children.
    #[inline(always)]
    fn time_until(&self, end: u64, clock: &Clock) -> u64 {
        if self.is_timed() { clock.between(self.start, end) } else { self.children }
    }

    /// Claims its part of the label's total, and gives that with the tick at which that part ends.
    fn claim(&self, newer: &mut [Frame], end: u64, claims: &mut Claims) -> (u64, u64) {
        let cell = self.target.index;
        let claimed = claims.of(cell).claimed;
        let timed = newer.iter_mut().filter(|it| it.is_timed());
        let mut alike = timed.filter(|it| claims.share_a_label(it.target.index, cell)).peekable();
        let until = alike.peek().map_or(end, |it| it.start);
        let taken =
            alike.peek().map_or(claimed, |it| it.claimed_before).wrapping_sub(self.claimed_before);
        let total = claims.clock.between(self.start, until).saturating_sub(taken);
        // This time is from before they began, so they must not take it for their own inner calls'.
        for open in alike {
            open.claimed_before = open.claimed_before.wrapping_add(total);
        }
        claims.of(cell).claimed = claimed.wrapping_add(total);
        (total, until)
    }
}
