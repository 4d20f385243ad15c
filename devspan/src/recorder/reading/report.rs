//! Turns a tally, which knows nodes by number, into the plain data of a summary.

use std::prelude::rust_2024::*;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::recorder::tally::Entry;
use crate::recorder::tree::{NodeId, Place, Tree};
use crate::summary::estimate::{self, Sampling};
use crate::summary::layout::Layout;
use crate::summary::stats::Stats;
use crate::summary::{Heading, Path, Summary};
use crate::sys::hash::QuickMap;
use crate::sys::lock;

/// Keeps the latest layout, since the next iteration has the same places as a rule.
#[derive(Default)]
pub struct Reporter {
    latest: Option<(Vec<Place>, Arc<Layout>)>,
}

impl Reporter {
    /// Takes the figures out of `entries`, which at most this many `threads` recorded at once.
    pub fn summary(
        &mut self,
        heading: Heading,
        entries: &mut [Entry],
        tree: &Mutex<Tree>,
        threads: usize,
    ) -> Summary {
        let places = || entries.iter().map(|entry| entry.place);
        self.latest.take_if(|(known, _)| !known.iter().copied().eq(places()));
        let (_, layout) = self.latest.get_or_insert_with(|| {
            let places: Vec<_> = places().collect();
            let layout = Arc::new(layout_of(&places, tree));
            (places, layout)
        });
        if entries.iter().any(|entry| entry.passed_over > 0) {
            scale_up(entries, layout, heading.wall.saturating_mul(threads as u32));
        }
        Summary::new(heading, Arc::clone(layout), entries)
    }
}

fn scale_up(entries: &mut [Entry], Layout { paths, seats, .. }: &Layout, thread_time: Duration) {
    let mut calls = vec![(0, 0); paths.len()];
    for (entry, seat) in entries.iter().zip(seats) {
        let (picked, passed_over) = &mut calls[seat.path];
        *picked += entry.measures.host.as_ref().map_or(0, Stats::count) - entry.recursive;
        *passed_over += entry.passed_over;
    }
    let sampling = |(picked, passed_over): (u64, u64)| Sampling {
        is_sampled: passed_over > 0,
        odds: if picked == 0 { 0.0 } else { passed_over as f64 / picked as f64 },
    };
    let sampling: Vec<_> = calls.into_iter().map(sampling).collect();
    let mut parts: Vec<_> =
        seats.iter().zip(entries).map(|(seat, entry)| (seat.path, &mut entry.measures)).collect();
    estimate::scale_up(&mut parts, paths, &sampling, Some(thread_time));
}

fn layout_of(places: &[Place], tree: &Mutex<Tree>) -> Layout {
    let tree = lock(tree);
    let is_a_path = |node: &NodeId| *node >= NodeId::OVERFLOW;

    // The nodes with figures, and their ancestors. A parent's ID is lower than its children's.
    let mut index = QuickMap::with_capacity_and_hasher(places.len(), Default::default());
    for &Place { mut node, .. } in places {
        while is_a_path(&node) && index.insert(node, 0).is_none() {
            node = tree.node(node).parent;
        }
    }
    let mut nodes: Vec<NodeId> = index.keys().copied().collect();
    nodes.sort_unstable();
    index.extend(nodes.iter().copied().zip(0..));

    let path = |&id: &NodeId| {
        let node = tree.node(id);
        let parent = index.get(&node.parent).copied();
        Path {
            parent,
            name: tree.name(node.name).clone(),
            is_interval: node.parent == NodeId::INTERVALS,
        }
    };
    let part = |place: &Place| {
        (index[&place.node], place.stream.map(|stream| Arc::clone(tree.stream(stream))))
    };
    let (paths, parts): (_, Vec<_>) =
        (nodes.iter().map(path).collect(), places.iter().map(part).collect());
    // A span that meets a new site must not wait for the names to be sorted.
    drop(tree);
    Layout::new(paths, parts.into_iter())
}
