//! Finds the parent of each record of the timeline, on whichever thread or stream it is.
//!
//! A future, a poll and a visit name their parent. Work on a device has an arrow from its launch. Anything
//! else belongs to the innermost slice of its thread that it lies in.

use std::cmp::Reverse;

use super::item::{Content, Item, Shape};
use crate::engine::model::{CallId, NodeId};
use crate::sys::{QuickMap, lock};

/// One slice, or one item of another kind.
#[derive(Default)]
pub struct Record {
    pub own: CallId,
    /// Nothing is above it. Any other record without a parent has one that has not ended or arrived.
    pub is_root: bool,
    pub parent: Option<usize>,
    pub ticks: [u64; 2],
    named_parent: CallId,
    /// Its thread's track, if it lies on one, and whether others can lie in it.
    track: Option<(u64, bool)>,
    flow_out: u64,
    flow_in: u64,
}

/// Whether a call at `node` has no parent.
pub fn is_outermost(item: &Item, node: NodeId) -> bool {
    lock(&item.profiler.tree).node(node).parent <= NodeId::INTERVALS
}

/// The records of `items`, in order.
pub fn trace<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<Record> {
    let mut records = Vec::new();
    for item in items {
        add_records(item, &mut records);
    }

    let mut on_threads: Vec<_> =
        (0..records.len()).filter(|&at| records[at].track.is_some()).collect();
    // Of two with the same ticks, the outer one arrives later.
    let order =
        |at: usize, it: &Record| (it.track.map(|it| it.0), it.ticks[0], Reverse((it.ticks[1], at)));
    on_threads.sort_unstable_by_key(|&at| order(at, &records[at]));
    let mut around = Vec::<usize>::new();
    for at in on_threads {
        let Record { track: Some((track, holds_others)), ticks, .. } = records[at] else {
            continue;
        };
        let holds =
            |it: &Record| it.track.is_some_and(|it| it.0 == track) && it.ticks[1] >= ticks[1];
        while around.pop_if(|outer| !holds(&records[*outer])).is_some() {}
        records[at].parent = around.last().copied();
        if holds_others {
            around.push(at);
        }
    }

    let index = |key: fn(&Record) -> u64| -> QuickMap<_, _> {
        records.iter().map(key).zip(0..).filter(|&(key, _)| key != 0).collect()
    };
    let (calls, flows) = (index(|it| it.own.0), index(|it| it.flow_out));
    for record in &mut records {
        if record.named_parent != CallId::NONE {
            record.parent = calls.get(&record.named_parent.0).copied();
        } else if record.flow_in != 0 {
            record.parent = flows.get(&record.flow_in).copied();
        }
    }
    records
}

fn add_records(item: &Item, records: &mut Vec<Record>) {
    let on_a_thread =
        |track, ticks| Record { track: Some((track, false)), ticks, ..Record::default() };
    let launched =
        |flow_in, ticks| Record { flow_in, ticks, is_root: flow_in == 0, ..Record::default() };
    let record = match &item.content {
        Content::Slices(author, page, details) => {
            let first = records.len();
            let tree = lock(&item.profiler.tree);
            records.extend(page.0.iter().map(|slice| {
                let is_a_call = !matches!(slice.shape, Shape::Poll | Shape::Visit);
                let is_on_the_thread =
                    !is_a_call || matches!(slice.shape, Shape::Span | Shape::Overlapping);
                Record {
                    own: if is_a_call {
                        CallId::of(slice.node, slice.ticks[0])
                    } else {
                        CallId::NONE
                    },
                    is_root: is_a_call && tree.node(slice.node).parent <= NodeId::INTERVALS,
                    track: is_on_the_thread.then_some((author.track, true)),
                    ticks: slice.ticks,
                    flow_out: slice.flow,
                    ..Record::default()
                }
            }));
            for (at, detail) in details {
                records[first + at].named_parent = detail.kin.parent;
            }
            return;
        }
        Content::Note(note) => on_a_thread(note.author.track, [note.tick; 2]),
        Content::DriverCall(call) => {
            Record { flow_out: call.flow, ..on_a_thread(call.author.track, call.ticks) }
        }
        Content::Execution(execution) => launched(execution.flow, execution.recorded),
        Content::GpuWork(work) => launched(work.flow, work.call),
        Content::Open(..) | Content::Iteration(_) => launched(0, [0; 2]),
    };
    records.push(record);
}
