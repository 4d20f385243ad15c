//! The sum of many summaries of one profiler.
//!
//! Under sampling only some calls are timed, and their *weight* says how many calls they stand for.
//! Measured times and weights are added up, so that the library makes one estimate from the sum.
//! Older files have no weights, only an estimate in each line that timed a call. The sum of those
//! is scaled up to cover the lines that timed none.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use devspan::__raw::{self as raw, Events, Measures, Name, Part, Path, RawSummary, Sampling};
use devspan::Activity;

/// Well past what the library records, and well within what the stack can walk.
const DEEPEST_TREE: usize = 1_100;

#[derive(Default)]
pub struct Totals {
    iterations: u64,
    wall: Duration,
    stream_time: Duration,
    threads: u32,
    events: Events,
    activity: Option<Box<Activity>>,
    /// A parent comes before its children.
    nodes: Vec<Node>,
    node_of: HashMap<PathKey, usize>,
}

/// A [`Path`] that can be hashed.
#[derive(PartialEq, Eq, Hash)]
struct PathKey {
    parent: Option<usize>,
    name: Name,
    is_interval: bool,
    stride: u32,
}

struct Node {
    path: Path,
    depth: usize,
    by_stream: BTreeMap<Option<Arc<str>>, Measures>,
    /// In files without weights: its calls in those lines that timed none, and so have no estimate.
    unsampled: u64,
}

/// For a sum that began `time` before `summary` did. A call's time from before `summary` then
/// counts as inside the sum, as far as `time` reaches, unless it lies in a warm-up that is left out.
pub fn extend_back(summary: &mut RawSummary, time: Duration, has_warmup: bool) {
    for details in summary.parts.iter_mut().filter_map(|part| part.measures.details.if_any()) {
        details.earlier.extend_back(time.as_nanos());
        if !has_warmup {
            details.earlier.time = details.earlier.time.max(details.earlier.in_warmup);
        }
    }
}

/// `summary` with its estimates made, and one part for each path.
pub fn by_path(summary: &RawSummary) -> Cow<'_, RawSummary> {
    let is_plain =
        |part: &Part| part.stream.is_none() && part.measures.details.weight.passed_over == 0;
    if summary.parts.iter().all(is_plain) && summary.threads > 0 {
        return Cow::Borrowed(summary);
    }
    let mut summary = raw::estimated(summary.clone());
    summary.parts.sort_by_key(|part| part.path);
    summary.parts.dedup_by(|later, first| {
        let is_alike = later.path == first.path;
        if is_alike {
            first.measures.merge(&later.measures);
        }
        is_alike
    });
    Cow::Owned(summary)
}

impl Totals {
    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    pub fn wall(&self) -> Duration {
        self.wall
    }

    /// `summary` stands for this many `iterations`.
    pub fn add(&mut self, summary: RawSummary, iterations: u64) -> Result<()> {
        self.iterations = self.iterations.saturating_add(iterations);
        self.wall = self.wall.saturating_add(summary.wall);
        self.stream_time = self.stream_time.saturating_add(summary.stream_time);
        self.threads = self.threads.max(summary.threads);
        self.events.merge(&summary.events);
        Activity::merge(&mut self.activity, summary.activity.as_deref());

        let mut node_of_path = Vec::with_capacity(summary.paths.len());
        for path in summary.paths {
            let parent = path.parent.map(|parent| node_of_path[parent]);
            node_of_path.push(self.node(Path { parent, ..path })?);
        }
        for Part { path, stream, measures } in summary.parts {
            let node = &mut self.nodes[node_of_path[path]];
            node.by_stream.entry(stream).or_default().merge(&measures);
            let is_untimed = measures.host.is_none() && measures.details.device.is_none();
            if summary.threads == 0
                && is_untimed
                && measures.untimed().skipped() == measures.details.asked
            {
                node.unsampled = node.unsampled.saturating_add(measures.calls);
            }
        }
        Ok(())
    }

    fn node(&mut self, Path { parent, name, is_interval, stride }: Path) -> Result<usize> {
        let key = PathKey { parent, name, is_interval, stride };
        if let Some(&node) = self.node_of.get(&key) {
            return Ok(node);
        }
        let depth = parent.map_or(1, |parent| self.nodes[parent].depth + 1);
        ensure!(depth <= DEEPEST_TREE, "damaged: the call tree is over {DEEPEST_TREE} levels deep");
        let path = Path { parent, name: key.name.clone(), is_interval, stride };
        self.node_of.insert(key, self.nodes.len());
        self.nodes.push(Node { path, depth, by_stream: BTreeMap::new(), unsampled: 0 });
        Ok(self.nodes.len() - 1)
    }

    pub fn finish(self) -> RawSummary {
        let sampling: Vec<_> = self.nodes.iter().map(|node| self.sampling(node)).collect();
        let (totals_of, wall, events) = (Some(self.iterations), self.wall, self.events);
        let (stream_time, threads, activity) = (self.stream_time, self.threads, self.activity);
        let mut summary = RawSummary {
            totals_of,
            wall,
            stream_time,
            threads,
            events,
            activity,
            ..RawSummary::default()
        };
        for (at, Node { path, by_stream, .. }) in self.nodes.into_iter().enumerate() {
            summary.paths.push(path);
            summary.parts.extend(by_stream.into_iter().map(|(stream, measures)| Part {
                path: at,
                stream,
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
        let calls = self
            .by_stream
            .values()
            .fold(0u64, |calls, measures| calls.saturating_add(measures.calls));
        match calls.saturating_sub(self.unsampled) {
            0 => 1.0,
            sampled => calls as f64 / sampled as f64,
        }
    }
}
