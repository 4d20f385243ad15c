//! The *fast path*, for calls whose route is cached and whose only option is a key.
//!
//! A function here declines anything else before it has changed anything, and leaves it to the *general
//! path* in `lane`. Those that open a call need a lane that `is_fast`.

use std::mem;

use super::edges::{Edge, EdgeKey, Position, Rule, Target, Variant};
use super::fold::NO_START;
use super::lane::Lane;
use super::sampler::Sampler;
use super::stack::Role;
use crate::backend::{Choice, current};
use crate::engine::model::{Ended, Token};
use crate::site::Site;
use crate::sys::Local;

/// The first poll of a future. It is on the stack as a plain span, since many futures need no other poll.
#[derive(Clone, Copy)]
pub struct FirstPoll {
    pub token: Token,
    pub from: Position,
    pub outer: OuterCounts,
    busy_cell: u32,
}

/// The counts of futures that belong to the poll around this one. A poll starts its own from 0, and puts
/// these back when it ends.
#[derive(Clone, Copy)]
pub struct OuterCounts {
    /// The lane's `futures_begun`.
    pub begun: i64,
    /// The `waiting` of the future's cell.
    pub waiting: i64,
}

/// Opens a span without a key, if the latest span here was of the same site.
#[inline(always)]
pub fn enter_again(lane: &mut Lane, thread: &Local, site: &'static Site) -> Option<Token> {
    lane.stack.push_again(site, thread, &lane.clock)
}

/// Opens a span that is always timed, or that sampling passes over.
#[inline(always)]
pub fn enter(
    lane: &mut Lane,
    thread: &Local,
    site: &'static Site,
    variant: Variant,
) -> Option<Token> {
    let edge = known_edge(lane, EdgeKey::new(site, lane.position(), variant))?;
    if edge.rule != Rule::All {
        return enter_untimed(lane, thread, edge, edge.target);
    }
    let remembered = (variant == Variant::NONE).then_some(site);
    lane.stack.push_plain(remembered, edge.target, thread, &lane.clock)
}

/// Like `enter`, but it declines a span with a sampler, and so needs fewer registers.
#[inline(always)]
pub fn enter_numbered(
    lane: &mut Lane,
    thread: &Local,
    site: &'static Site,
    variant: Variant,
) -> Option<Token> {
    let target = timed_target(lane, EdgeKey::new(site, lane.position(), variant))?;
    lane.stack.push_plain(None, target, thread, &lane.clock)
}

/// Like `enter`, for a span on the thread's current stream.
#[inline(always)]
pub fn enter_on_stream(lane: &mut Lane, thread: &Local, site: &'static Site) -> Option<Token> {
    let edge = known_edge(lane, EdgeKey::new(site, lane.position(), Variant::NONE))?;
    if edge.rule != Rule::All {
        let (cell, is_own_choice) = (passing_sampler(lane, edge)?.cell, edge.rule == Rule::Sampled);
        let index = current::with_stream(|it| lane.router.counting_on(it, cell, is_own_choice))?;
        return enter_untimed(lane, thread, edge, Target { index, ..edge.target });
    }
    let (Choice::Stream(stream), false) = (current::choice(), lane.stack.is_full()) else {
        return None;
    };
    let (token, index) = (Token::next(), lane.router.cell_on(&stream, edge.target.index));
    let begin = lane.tracks.around(&stream, None::<fn(u32) -> bool>);
    lane.tracks.begin(stream, begin, (token, index, site));
    let role = Role::General { is_watched: false, is_recursive: false };
    lane.push(token, role, Target { index, ..edge.target }, true);
    Some(token)
}

/// Opens a span that is counted at `target`, if the sampler of `edge` passes over it.
#[inline(always)]
fn enter_untimed(lane: &mut Lane, thread: &Local, edge: Edge, target: Target) -> Option<Token> {
    let has_room = lane.stack.has_room();
    passing_sampler(lane, edge).filter(|_| has_room)?.to_pass_over -= 1;
    lane.stack.push_passed_over(target, thread)
}

/// The target and the sampler of `site`, if its next call is to be passed over.
#[inline(always)]
pub fn pass_over<'a>(lane: &'a mut Lane, site: &'static Site) -> Option<(Target, &'a mut Sampler)> {
    let edge = known_edge(lane, EdgeKey::new(site, lane.position(), Variant::NONE))?;
    let is_full = lane.stack.is_full();
    Some((edge.target, passing_sampler(lane, edge).filter(|_| !is_full)?))
}

/// The sampler of `edge`, if it passes over the next call. A capture has edges of its own.
#[inline(always)]
fn passing_sampler(lane: &mut Lane, edge: Edge) -> Option<&mut Sampler> {
    if !matches!(edge.rule, Rule::Sampled | Rule::None) || lane.tracks.capture.is_some() {
        return None;
    }
    lane.router.samplers.get_mut(edge.target.index as usize).filter(|it| it.to_pass_over > 0)
}

/// Closes the innermost span, if that is the one of `token` and is plain. It then says whether the lane's
/// journal is full, and must be folded at once.
#[inline(always)]
pub fn exit(lane: &mut Lane, token: Token) -> Option<bool> {
    let ended = lane.stack.pop_plain(token, &lane.clock)?;
    Some(lane.router.buffer.append(ended))
}

/// Like `exit`, for a span that was passed over.
#[inline(always)]
pub fn exit_passed_over(lane: &mut Lane, token: Token) -> Option<()> {
    let frame = lane.stack.top();
    if frame.token != token || frame.role() != Role::PassedOver {
        return None;
    }
    lane.router.samplers.get(frame.target.index as usize)?.counter.add_one_with_a_frame();
    lane.stack.pop(frame.children);
    Some(())
}

/// Declines a future that the timeline would show, or that has never ended on this lane.
#[inline(always)]
pub fn begin_first_poll(
    lane: &mut Lane,
    thread: &Local,
    site: &'static Site,
    variant: Variant,
) -> Option<FirstPoll> {
    let from = lane.position();
    let target = timed_target(lane, EdgeKey::new(site, from.exempt(true), variant))?;
    let busy_cell = lane.router.cells.get(target.index as usize)?.busy_cell;
    let busy_cell = busy_cell.filter(|_| lane.router.buffer.author().is_none())?;
    let token = lane.stack.push_plain(None, target, thread, &lane.clock)?;
    let waiting = mem::take(&mut lane.router.cells[target.index as usize].waiting);
    let outer = OuterCounts { begun: mem::take(&mut lane.futures_begun), waiting };
    Some(FirstPoll { token, from, outer, busy_cell })
}

/// Counts a future that was ready at its first poll.
#[inline(always)]
pub fn end_only_poll(lane: &mut Lane, poll: &FirstPoll) -> Option<()> {
    if lane.router.buffer.author().is_some() {
        return None;
    }
    let call = lane.stack.pop_plain(poll.token, &lane.clock)?;
    lane.futures_begun = poll.outer.begun;
    lane.router.cells[Target::of_word(call.target).index as usize].waiting = poll.outer.waiting;
    let busy = Ended { target: poll.busy_cell.into(), start: NO_START, ..call };
    lane.router.buffer.append_both([call, busy]);
    Some(())
}

#[inline(always)]
fn known_edge(lane: &mut Lane, key: EdgeKey) -> Option<Edge> {
    lane.router.edges.find(key).ok().copied()
}

#[inline(always)]
fn timed_target(lane: &mut Lane, key: EdgeKey) -> Option<Target> {
    Some(known_edge(lane, key).filter(|edge| edge.rule == Rule::All)?.target)
}
