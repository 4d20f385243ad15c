//! Remembers which spans were open when each node of a CUDA graph was captured. When the graph is
//! replayed, the node's work counts under those spans, although the host does not run them again.

use std::mem;
use std::sync::{Arc, LazyLock, Mutex};

use crate::engine::model::NodeId;
use crate::engine::output::ProfilerInfo;
use crate::sys::{QuickMap, lock, with_lock};
use crate::text::Name;

/// A node's records can come after it has been destroyed, so nodes are forgotten by age instead.
/// When the newer of two tables has this many, it replaces the older. A node that is looked up
/// moves to the newer.
const GENERATION: usize = 1 << 18;

static NODES: LazyLock<Mutex<[QuickMap<u64, Captured>; 2]>> = LazyLock::new(Mutex::default);

/// The names and strides of some open spans, outermost first. The graph may be replayed under
/// another profiler.
pub type Captured = Arc<[(Name, u32)]>;

pub fn captured_at(info: &ProfilerInfo, node: NodeId) -> Captured {
    let tree = lock(&info.tree);
    let spans = tree.lineage(node).filter(|&id| id != NodeId::ROOT).map(|id| tree.node(id));
    let spans: Vec<_> = spans.map(|span| (tree.name(span.name).clone(), span.stride)).collect();
    spans.into_iter().rev().collect()
}

pub fn add(graph_node: u64, spans: Captured) {
    with_lock(&NODES, |[newer, older]| {
        if newer.len() >= GENERATION {
            *older = mem::take(newer);
        }
        newer.insert(graph_node, spans);
    });
}

pub fn find(graph_node: u64) -> Option<Captured> {
    let (newer, older) = with_lock(&NODES, |[newer, older]| match newer.get(&graph_node) {
        Some(spans) => (Some(Arc::clone(spans)), None),
        None => (None, older.remove(&graph_node)),
    });
    newer.or(older.inspect(|spans| add(graph_node, Arc::clone(spans))))
}
