//! The spans that are open on one lane, each in a *frame*.
//!
//! Each moment is self time of the newest frame that is open. A frame is *watched* if another call
//! of its label may overlap it.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use super::board::{Board, Slot};
use super::call::Call;
use super::claims::Claims;
use super::edges::Target;
use crate::engine::model::{Clock, Ended, Token};
use crate::engine::output::Shape;
use crate::site::Site;
use crate::summary::Sample;
use crate::sys::Local;

/// The most spans open on one thread. Deeper calls are counted in the overflow row, without a time.
const MOST_OPEN_SPANS: usize = 65_536;

/// Unlike a `Vec`, it reuses frames in place. A free frame remembers the span that it held last, so the
/// next pass of a loop needs no look-up, and writes only its token and its start.
///
/// Indices and their checks would add a third to the instructions of a span, so it has pointers.
pub struct Stack {
    /// The innermost open frame. It is at most `last`.
    top: NonNull<Frame>,
    /// The last frame that may be opened. One more follows, which remembers nothing.
    last: NonNull<Frame>,
    /// A boxed slice. The first frame stands for the root, and is never closed.
    frames: NonNull<[Frame]>,
    /// Each frame points to the slot that has its index.
    slots: Arc<[Slot]>,
    board: Arc<Board>,
}

// SAFETY: it owns what its pointers lead to, and slots are `Sync`.
unsafe impl Send for Stack {}

/// A frame that has been taken out, and its call.
pub type Closed = (Frame, Call);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Frame {
    pub token: Token,
    pub start: u64,
    /// The nanoseconds of its children that have ended.
    pub children: u64,
    pub target: Target,
    role: Role,
    /// The address of a site that leads to `target` from the frame below, as a plain span. Otherwise 0.
    remembered: usize,
    slot: NonNull<Slot>,
    /// If it is watched: its label's claims, as they were at its start.
    claimed_before: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)] // A tag of its own is quicker to read.
pub enum Role {
    /// A timed span or poll that the fast path can close.
    Plain,
    /// A plain span that sampling passed over, itself or with a span above it.
    PassedOver,
    /// Any other span or poll.
    General { is_watched: bool, is_recursive: bool },
    /// No span: it only sets the position.
    Visit,
}

impl Stack {
    pub fn new(board: Arc<Board>) -> Self {
        Self::with_room(&[Frame::ROOT], 32, board)
    }

    /// A stack with these `open` frames, and `room` for that many.
    fn with_room(open: &[Frame], room: usize, board: Arc<Board>) -> Self {
        assert!((1..=room).contains(&open.len()));
        let slots = board.resize(room + 1);
        let frame = |(at, slot): (usize, &Slot)| Frame {
            slot: slot.into(),
            ..*open.get(at).unwrap_or(&Frame::ROOT)
        };
        let frames: NonNull<[Frame]> =
            Box::leak(slots.iter().enumerate().map(frame).collect()).into();
        // SAFETY: there are `room + 1` frames.
        let [top, last] = [open.len(), room].map(|count| unsafe { frames.cast().add(count - 1) });
        Self { top, last, frames, slots, board }
    }

    #[inline(always)]
    fn depth(&self) -> usize {
        (self.top.addr().get() - self.frames.addr().get()) / size_of::<Frame>()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.top == self.frames.cast()
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.depth() >= MOST_OPEN_SPANS
    }

    /// Whether it can open a frame without growing.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.top != self.last
    }

    /// The root, and then each open frame.
    #[inline(always)]
    pub fn frames(&self) -> &[Frame] {
        // SAFETY: it owns the frames.
        unsafe { &self.frames.as_ref()[..=self.depth()] }
    }

    /// The free ones too.
    fn all_frames(&mut self) -> &mut [Frame] {
        // SAFETY: it owns the frames.
        unsafe { self.frames.as_mut() }
    }

    #[inline(always)]
    pub fn top(&self) -> &Frame {
        // SAFETY: `top` is one of its frames.
        unsafe { self.top.as_ref() }
    }

    /// Opens a plain span, if the free frame remembers `site`.
    #[inline(always)]
    pub fn push_again(
        &mut self,
        site: &'static Site,
        thread: &Local,
        clock: &Clock,
    ) -> Option<Token> {
        // SAFETY: a frame follows `last`.
        let mut next = unsafe { self.top.add(1) };
        // SAFETY: as above.
        let frame = unsafe { next.as_mut() };
        if frame.remembered != site.address() {
            return None;
        }
        debug_assert!(next <= self.last && frame.role == Role::Plain);
        self.top = next;
        Some(frame.begin_plainly(thread, clock))
    }

    /// Opens a plain span, unless the stack would have to grow. Its frame will remember `site`.
    #[inline(always)]
    pub fn push_plain(
        &mut self,
        site: Option<&'static Site>,
        target: Target,
        thread: &Local,
        clock: &Clock,
    ) -> Option<Token> {
        let frame = self.try_push()?;
        (frame.target, frame.role) = (target, Role::Plain);
        frame.remembered = site.map_or(0, Site::address);
        // SAFETY: `self.slots` keeps the slot of each of its frames.
        unsafe { frame.slot.as_ref() }.set_cell(target.index);
        Some(frame.begin_plainly(thread, clock))
    }

    /// Opens a span that sampling passes over, unless the stack would have to grow.
    #[inline(always)]
    pub fn push_passed_over(&mut self, target: Target, thread: &Local) -> Option<Token> {
        let (frame, token) = (self.try_push()?, Token::next_of(thread));
        (frame.token, frame.start, frame.children) = (token, 0, 0);
        (frame.target, frame.role, frame.remembered) = (target, Role::PassedOver, 0);
        self.top_slot().hide();
        Some(token)
    }

    /// The frame that it has opened, which the caller must fill.
    #[inline(always)]
    fn try_push(&mut self) -> Option<&mut Frame> {
        if !self.has_room() {
            return None;
        }
        // SAFETY: `top` was before `last`, and a frame follows that.
        unsafe {
            self.top = self.top.add(1);
            // What it remembers holds only under the target that is now replaced.
            self.top.add(1).as_mut().remembered = 0;
            Some(self.top.as_mut())
        }
    }

    /// Opens any frame. It is not on the board, and has no start yet.
    #[inline(always)]
    pub fn push(&mut self, token: Token, role: Role, target: Target) {
        if !self.has_room() {
            self.grow();
        }
        let Some(frame) = self.try_push() else { return };
        *frame = Frame { token, role, target, slot: frame.slot, ..Frame::ROOT };
        self.top_slot().hide();
    }

    /// Gives the innermost frame its start, and puts it on the board if it `is_shown`.
    #[inline(always)]
    pub fn start_top(&mut self, start: u64, is_shown: bool) {
        // SAFETY: `top` is one of its frames.
        unsafe { self.top.as_mut() }.start = start;
        if is_shown {
            self.top_slot().set_cell(self.top().target.index);
            self.top_slot().show(start);
        }
    }

    /// Closes the innermost span, if that is the one of `token`, is plain, and has lasted a short time.
    #[inline(always)]
    pub fn pop_plain(&mut self, token: Token, clock: &Clock) -> Option<Ended> {
        let top = self.top;
        // SAFETY: `top` is one of its frames.
        let frame = unsafe { top.as_ref() };
        if frame.token != token || frame.role != Role::Plain {
            return None;
        }
        let (end, Frame { start, children, target, .. }) = (clock.counter(), *frame);
        let length = clock.short_time_between(start, end)?;
        if children > length {
            // The counter has stepped back.
            return None;
        }
        // SAFETY: the root is a visit.
        unsafe { self.pop_unchecked(top, length) };
        let (target, length, children) = (target.word(), length as u32, children as u32);
        Some(Ended { start, end, target, length, children })
    }

    /// Takes out the innermost frame, and adds `time` to the children of its parent. The root stays.
    #[inline(always)]
    pub fn pop(&mut self, time: u64) {
        if !self.is_empty() {
            // SAFETY: it has just checked.
            unsafe { self.pop_unchecked(self.top, time) };
        }
    }

    /// # Safety
    ///
    /// `top` must be the innermost frame, and not the root.
    #[inline(always)]
    unsafe fn pop_unchecked(&mut self, top: NonNull<Frame>, time: u64) {
        // SAFETY: a frame precedes it, and `self.slots` keeps its slot.
        let (parent, slot) = unsafe { (top.sub(1).as_mut(), top.as_ref().slot.as_ref()) };
        parent.children = parent.children.wrapping_add(time);
        // SAFETY: as above.
        self.top = unsafe { top.sub(1) };
        slot.clear();
    }

    #[inline(always)]
    fn top_slot(&self) -> &Slot {
        // SAFETY: `self.slots` keeps the slot of each of its frames.
        unsafe { self.top().slot.as_ref() }
    }

    /// For when sites may lead elsewhere than they did.
    pub fn forget_sites(&mut self) {
        for frame in self.all_frames() {
            frame.remembered = 0;
        }
    }

    /// The older frames could not know that a call of their label would follow. Below a watched
    /// frame all are watched, so each is visited once.
    #[inline(never)]
    pub fn watch_open_spans(&mut self, claims: &mut Claims) {
        let depth = self.depth();
        let timed = self.all_frames()[..=depth].iter_mut().rev().filter(|it| it.is_timed());
        for (depth, frame) in timed.enumerate() {
            if depth > 0 && frame.is_watched() {
                break;
            }
            let is_recursive = matches!(frame.role, Role::General { is_recursive: true, .. });
            frame.role = Role::General { is_watched: true, is_recursive };
            frame.remembered = 0;
            frame.claimed_before = claims.of(frame.target.index).claimed;
        }
    }

    #[cold]
    fn grow(&mut self) {
        // It stops doubling at the limit, which the fast path thus cannot pass.
        let length = self.frames().len();
        let room = (2 * length).min(MOST_OPEN_SPANS + 1).max(length + 1);
        *self = Self::with_room(self.frames(), room, Arc::clone(&self.board));
    }

    /// `close`, for the innermost frame if it is not watched.
    #[inline(always)]
    pub fn close_innermost(&mut self, token: Token, end: u64, clock: &Clock) -> Option<Closed> {
        let frame = Some(*self.top()).filter(|it| it.token == token && !it.is_watched())?;
        let length = frame.time_until(end, clock);
        self.pop(length);
        let host =
            Sample { self_time: length.saturating_sub(frame.children), ..Sample::whole(length) };
        Some((frame, Call::plain([frame.start, end], host, Shape::Span)))
    }

    /// Takes out a frame at tick `end`, and splits its time with the frames around and inside it.
    pub fn close(&mut self, token: Token, end: u64, claims: &mut Claims) -> Option<Closed> {
        let clock = &{ claims.clock };
        let depth = self.depth();
        let open = &mut self.all_frames()[..=depth];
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
        self.remove(at);
        let is_recursive = matches!(frame.role, Role::General { is_recursive: true, .. });
        let own_until = claimed.map(|(_, until)| until);
        let call = Call::plain([frame.start, end], Sample { length, total, self_time }, shape);
        Some((frame, Call { is_recursive, own_until, ..call }))
    }

    /// Moves the newer frames down over the one at `at`.
    fn remove(&mut self, at: usize) {
        let depth = self.depth();
        for at in at..depth {
            let frames = self.all_frames();
            frames[at] = Frame { remembered: 0, slot: frames[at].slot, ..frames[at + 1] };
            frames[at + 1].remembered = 0;
            self.slots[at].copy_from(&self.slots[at + 1]);
        }
        self.pop(0);
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: the frames came from a box.
        drop(unsafe { Box::from_raw(self.frames.as_ptr()) });
    }
}

impl Frame {
    const ROOT: Self = Self {
        token: Token::ROOT,
        start: 0,
        children: 0,
        target: Target::ROOT,
        role: Role::Visit,
        remembered: 0,
        slot: NonNull::dangling(),
        claimed_before: 0,
    };

    #[inline(always)]
    pub fn role(&self) -> Role {
        self.role
    }

    /// For a frame of a stack. The clock is read last, so that set-up is not in the span.
    #[inline(always)]
    fn begin_plainly(&mut self, thread: &Local, clock: &Clock) -> Token {
        let token = Token::next_of(thread);
        (self.token, self.children) = (token, 0);
        self.start = clock.counter();
        // SAFETY: a stack keeps the slot of each of its frames.
        unsafe { self.slot.as_ref() }.show(self.start);
        token
    }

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
