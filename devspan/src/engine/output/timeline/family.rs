//! Finds the parent of each *member* of the timeline, so that the flight recorder can keep a call
//! with all that it caused. A member is a slice, a driver call, a note or some work on a device.
//!
//! A future, a poll and a job of `Context::run` carry their parent's ID. Work on a device has the
//! ID of the arrow from its launch. Anything else belongs to the innermost slice around it on its
//! thread.

use std::cmp::Reverse;

use super::item::{Content, Item, Shape};
use crate::engine::model::{CallId, NodeId};
use crate::sys::{QuickMap, lock};

/// One slice, or one item of another kind.
#[derive(Default)]
pub struct Member {
    pub own: CallId,
    /// Nothing is above it. Any other member without a parent has one that has not ended or
    /// arrived.
    pub is_root: bool,
    pub parent: Option<usize>,
    pub ticks: [u64; 2],
    named_parent: CallId,
    /// Its thread's track, if it lies on one.
    track: Option<u64>,
    /// Whether others on that track can lie inside it.
    holds_others: bool,
    flow_out: u64,
    flow_in: u64,
}

/// Whether a call at `node` has no parent.
pub fn is_outermost(item: &Item, node: NodeId) -> bool {
    lock(&item.profiler.tree).node(node).parent <= NodeId::INTERVALS
}

/// The members of `items`, in order.
pub fn trace<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<Member> {
    let mut members = Vec::new();
    for item in items {
        add_members(item, &mut members);
    }

    let mut on_threads: Vec<_> =
        (0..members.len()).filter(|&at| members[at].track.is_some()).collect();
    // Of two with the same ticks, the outer one arrives later.
    let order = |at: usize, it: &Member| (it.track, it.ticks[0], Reverse((it.ticks[1], at)));
    on_threads.sort_unstable_by_key(|&at| order(at, &members[at]));
    let mut around = Vec::<usize>::new();
    for at in on_threads {
        let Member { track, holds_others, ticks, .. } = members[at];
        let holds = |it: &Member| it.track == track && it.ticks[1] >= ticks[1];
        while around.pop_if(|outer| !holds(&members[*outer])).is_some() {}
        members[at].parent = around.last().copied();
        if holds_others {
            around.push(at);
        }
    }

    let index = |key: fn(&Member) -> u64| -> QuickMap<_, _> {
        members.iter().map(key).zip(0..).filter(|&(key, _)| key != 0).collect()
    };
    let (calls, flows) = (index(|it| it.own.0), index(|it| it.flow_out));
    for member in &mut members {
        if member.named_parent != CallId::NONE {
            member.parent = calls.get(&member.named_parent.0).copied();
        } else if member.flow_in != 0 {
            member.parent = flows.get(&member.flow_in).copied();
        }
    }
    members
}

fn add_members(item: &Item, members: &mut Vec<Member>) {
    let on_a_thread = |track, ticks| Member { track: Some(track), ticks, ..Member::default() };
    let launched =
        |flow_in, ticks| Member { flow_in, ticks, is_root: flow_in == 0, ..Member::default() };
    let member = match &item.content {
        Content::Slices(author, page, details) => {
            let first = members.len();
            let tree = lock(&item.profiler.tree);
            members.extend(page.0.iter().map(|slice| {
                let is_a_call = !matches!(slice.shape, Shape::Poll | Shape::Visit);
                let is_on_the_thread =
                    !is_a_call || matches!(slice.shape, Shape::Span | Shape::Overlapping);
                Member {
                    own: if is_a_call {
                        CallId::of(slice.node, slice.ticks[0])
                    } else {
                        CallId::NONE
                    },
                    is_root: is_a_call && tree.node(slice.node).parent <= NodeId::INTERVALS,
                    track: is_on_the_thread.then_some(author.track),
                    holds_others: true,
                    ticks: slice.ticks,
                    flow_out: slice.flow,
                    ..Member::default()
                }
            }));
            for (at, detail) in details {
                members[first + at].named_parent = detail.kin.parent;
            }
            return;
        }
        Content::Note(note) => on_a_thread(note.author.track, [note.tick; 2]),
        Content::DriverCall(call) => {
            Member { flow_out: call.flow, ..on_a_thread(call.author.track, call.ticks) }
        }
        Content::Execution(execution) => launched(execution.flow, execution.recorded),
        Content::GpuWork(work) => launched(work.flow, work.call),
        Content::Open(..) | Content::Iteration(_) => launched(0, [0; 2]),
    };
    members.push(member);
}
