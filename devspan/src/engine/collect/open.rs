//! Finds the calls that are open at a collection. Each lane shows its plain spans on a *board*, and
//! each future, interval or span with a tag has a *notice* of its own. Both can be read while their
//! threads run.

use crate::engine::model::{NodeId, Open};
use crate::engine::record::{BufferReader, NoticeReader, Recording, Sighting};
use crate::summary::{OpenCall, RawOpenCall};
use crate::sys::{QuickMap, lock};

/// A server with many idle connections must not pay for a list of them in each iteration.
const MOST_PER_LABEL: usize = 256;

#[derive(Default)]
pub struct OpenCalls {
    notices: NoticeReader,
    sighted: Vec<Sighting>,
    /// As of the latest look.
    pub all: Vec<Open>,
}

impl OpenCalls {
    /// Gives the open calls that began by tick `now`. To be called after the lanes have been
    /// drained.
    pub fn look(
        &mut self,
        recording: &Recording,
        lanes: &[BufferReader],
        now: u64,
    ) -> Vec<OpenCall> {
        self.find(recording, lanes, now);
        self.named(recording, now)
    }

    fn find(&mut self, recording: &Recording, lanes: &[BufferReader], now: u64) {
        let Self { notices, sighted, all } = self;
        let mut take = |call: Sighting| {
            if call.start <= now {
                sighted.push(call);
            }
        };
        for lane in lanes {
            lane.read_board(&mut take);
        }
        notices.read(&recording.notices, take);

        all.clear();
        let mut list = |calls: &[Sighting], unlisted: usize| {
            let first = all.len();
            all.extend(calls.iter().filter_map(|call| {
                let Sighting { node, start, .. } = *call;
                Some(Open { node, start, tag: notices.tag_of(call)?, unlisted: 0 })
            }));
            if let Some(youngest) = all[first..].iter_mut().max_by_key(|call| call.start) {
                youngest.unlisted = unlisted as u64;
            }
        };
        if sighted.len() <= MOST_PER_LABEL {
            list(sighted, 0);
            return sighted.clear();
        }
        let mut by_node = QuickMap::<NodeId, Vec<Sighting>>::default();
        for it in std::mem::take(sighted) {
            by_node.entry(it.node).or_default().push(it);
        }
        let mut by_label = QuickMap::<_, Vec<Sighting>>::default();
        let tree = lock(&recording.info.tree);
        for (node, calls) in by_node {
            by_label.entry(tree.label(node)).or_default().extend(calls);
        }
        drop(tree);
        for mut calls in by_label.into_values() {
            let unlisted = calls.len().saturating_sub(MOST_PER_LABEL);
            if unlisted > 0 {
                calls.select_nth_unstable_by_key(MOST_PER_LABEL, |call| call.start);
            }
            list(&calls[..calls.len() - unlisted], unlisted);
        }
    }

    /// A number that changes when any of them ends or begins.
    pub fn fingerprint(&self) -> u64 {
        self.all.iter().fold(0, |sum, call| sum.wrapping_add(call.start | 1))
    }

    pub fn oldest(&self, most: usize) -> Vec<Open> {
        let mut calls: Vec<_> = self.all.iter().collect();
        calls.sort_by_key(|call| call.start);
        calls.into_iter().take(most).cloned().collect()
    }

    /// As a summary has them, with their ages at tick `now`.
    fn named(&self, recording: &Recording, now: u64) -> Vec<OpenCall> {
        if self.all.is_empty() {
            return Vec::new();
        }
        let (clock, tree) = (&recording.info.clock, lock(&recording.info.tree));
        let named = |Open { node, start, tag, unlisted }: Open| {
            let (name, age) = (tree.name_at(node).clone(), clock.between(start, now));
            OpenCall(RawOpenCall { name, tag, age, unlisted })
        };
        let mut calls: Vec<_> = self.all.iter().cloned().map(named).collect();
        drop(tree);
        calls.sort_by_key(|call| std::cmp::Reverse(call.age()));
        calls
    }
}
