//! Turns a tally, which knows nodes by number, into the plain data of a summary.

use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::estimate;
use crate::recorder::tally::Tally;
use crate::recorder::tree::{NodeId, Tree};
use crate::summary::{Part, Path};
use crate::sys::hash::QuickMap;

pub fn paths_and_parts(mut tally: Tally, tree: &Tree) -> (Vec<Path>, Vec<Part>) {
    let is_a_path = |node: &NodeId| *node >= NodeId::OVERFLOW;

    // The nodes with figures, and their ancestors. A parent's ID is lower than its children's.
    let mut index = QuickMap::with_capacity_and_hasher(tally.entries.len(), Default::default());
    for entry in &tally.entries {
        let mut node = entry.place.node;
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
    let paths: Vec<Path> = nodes.iter().map(path).collect();
    estimate::scale_up(&mut tally.entries, &paths, |entry| index[&entry.place.node]);

    let parts = tally.entries.into_iter().map(|entry| Part {
        path: index[&entry.place.node],
        stream: entry.place.stream.map(|stream| Arc::clone(tree.stream(stream))),
        measures: entry.measures,
    });
    (paths, parts.collect())
}
