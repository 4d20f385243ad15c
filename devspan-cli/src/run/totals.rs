//! The sum of many summaries of one profiler.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use devspan::__raw::{self as raw, Events, Measures, Name, Part, Path, RawSummary, Sampling};

/// Well past what the library records, and well within what the stack can walk.
const DEEPEST_TREE: usize = 1_100;

#[derive(Default)]
pub struct Totals {
    iterations: u64,
    wall: Duration,
    events: Events,
    /// A parent comes before its children.
    nodes: Vec<Node>,
    node_of: HashMap<(Option<usize>, Name, bool), usize>,
}

struct Node {
    path: Path,
    depth: usize,
    measures: Option<Measures>,
    /// The calls of the summaries in which sampling timed none, and so estimated nothing.
    unsampled: u64,
}

/// Merges the parts that differ only in their stream.
pub fn keep_one_part_per_path(summary: &mut RawSummary) {
    summary.parts.sort_by_key(|part| part.path);
    summary.parts.dedup_by(|later, first| {
        let is_alike = later.path == first.path;
        if is_alike {
            first.measures.merge(&later.measures);
        }
        is_alike
    });
}

impl Totals {
    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    /// `summary` has one part per path, and stands for this many `iterations`.
    pub fn add(&mut self, summary: RawSummary, iterations: u64) -> Result<()> {
        self.iterations = self.iterations.saturating_add(iterations);
        self.wall = self.wall.saturating_add(summary.wall);
        self.events.merge(&summary.events);

        let mut node_of_path = Vec::with_capacity(summary.paths.len());
        for path in summary.paths {
            let parent = path.parent.map(|parent| node_of_path[parent]);
            node_of_path.push(self.node(Path { parent, ..path })?);
        }
        for Part { path, measures, .. } in &summary.parts {
            let node = &mut self.nodes[node_of_path[*path]];
            node.measures.get_or_insert_default().merge(measures);
            let is_untimed = measures.host.is_none() && measures.details.device.is_none();
            if is_untimed && measures.untimed().skipped() == measures.details.asked {
                node.unsampled = node.unsampled.saturating_add(measures.calls);
            }
        }
        Ok(())
    }

    fn node(&mut self, Path { parent, name, is_interval }: Path) -> Result<usize> {
        let key = (parent, name, is_interval);
        if let Some(&node) = self.node_of.get(&key) {
            return Ok(node);
        }
        let depth = parent.map_or(1, |parent| self.nodes[parent].depth + 1);
        ensure!(depth <= DEEPEST_TREE, "damaged: the call tree is over {DEEPEST_TREE} levels deep");
        let path = Path { parent, name: key.1.clone(), is_interval };
        self.node_of.insert(key, self.nodes.len());
        self.nodes.push(Node { path, depth, measures: None, unsampled: 0 });
        Ok(self.nodes.len() - 1)
    }

    pub fn finish(self) -> RawSummary {
        let sampling: Vec<_> = self.nodes.iter().map(|node| self.sampling(node)).collect();
        let (totals_of, wall, events) = (Some(self.iterations), self.wall, self.events);
        let mut summary = RawSummary { totals_of, wall, events, ..RawSummary::default() };
        for (at, Node { path, measures, .. }) in self.nodes.into_iter().enumerate() {
            summary.paths.push(path);
            summary.parts.extend(measures.map(|measures| Part {
                path: at,
                stream: None,
                measures,
            }));
        }
        if sampling.iter().any(|sampling| sampling.is_sampled) {
            let mut parts: Vec<_> =
                summary.parts.iter_mut().map(|part| (part.path, &mut part.measures)).collect();
            raw::scale_up(&mut parts, &summary.paths, &sampling, None);
        }
        summary
    }

    /// With `every = 64` and few calls, most iterations time none. A plain sum would lack them.
    fn sampling(&self, node: &Node) -> Sampling {
        let inherited = node.path.parent.map_or(1.0, |at| self.nodes[at].calls_per_sampled_call());
        // Below 0 for a child that is rarer in the iterations in which its parent went untimed.
        let odds = node.calls_per_sampled_call() / inherited - 1.0;
        Sampling { is_sampled: odds > 0.0, odds }
    }
}

impl Node {
    fn calls_per_sampled_call(&self) -> f64 {
        let calls = self.measures.as_ref().map_or(0, |measures| measures.calls);
        match calls.saturating_sub(self.unsampled) {
            0 => 1.0,
            sampled => calls as f64 / sampled as f64,
        }
    }
}
