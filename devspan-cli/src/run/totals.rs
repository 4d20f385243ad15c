//! The sum of many summaries of one profiler.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use devspan::__raw::{self as raw, Events, Measures, Name, Part, Path, RawStats, RawSummary};
use devspan::Stats;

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

    pub fn finish(mut self) -> RawSummary {
        self.estimate_unsampled_calls();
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
        summary
    }

    /// With `every = 64` and few calls, most iterations time none. A plain sum would lack them.
    fn estimate_unsampled_calls(&mut self) {
        let factors: Vec<f64> = self.nodes.iter().map(Node::calls_per_sampled_call).collect();
        for (at, &factor) in factors.iter().enumerate().filter(|&(_, &factor)| factor > 1.0) {
            let (earlier, rest) = self.nodes.split_at_mut(at);
            let Node { path, measures: Some(measures), .. } = &mut rest[0] else { continue };

            // A parent that was timed meanwhile took these calls for its own time.
            if let Some(parent) = path.parent
                && let Some(outer) = &mut earlier[parent].measures
                && factor > factors[parent]
            {
                for (outer, inner) in all_stats(outer).into_iter().zip(all_stats(measures)) {
                    let total = inner.as_ref().map_or(0, |inner| raw::parts_of_stats(inner).total);
                    let hidden = (total as f64 * (factor - factors[parent])) as u64;
                    change(outer, |outer| outer.self_time = outer.self_time.saturating_sub(hidden));
                }
            }
            for stats in all_stats(measures) {
                change(stats, |stats| {
                    stats.total = (stats.total as f64 * factor) as u64;
                    stats.self_time = (stats.self_time as f64 * factor) as u64;
                    stats.is_estimate = true;
                });
            }
            measures.details.device_work =
                measures.details.device_work.map(|work| (work as f64 * factor) as u128);
        }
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

fn all_stats(measures: &mut Measures) -> [&mut Option<Stats>; 3] {
    let details = &mut *measures.details;
    [&mut measures.host, &mut details.busy, &mut details.device]
}

/// Makes the self time of `stats` an estimate, with this `edit`.
fn change(stats: &mut Option<Stats>, edit: impl FnOnce(&mut RawStats)) {
    if let Some(stats) = stats {
        let mut parts = RawStats { self_is_estimate: true, ..raw::parts_of_stats(stats).clone() };
        edit(&mut parts);
        *stats = raw::stats(parts);
    }
}
