//! The *reporter* turns a tally, which knows nodes by number, into the plain data of a summary, for
//! the program and for the files.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::iterations::{Iteration, Stretch};
use crate::engine::model::{NodeId, Place, Tally, Tree};
use crate::engine::output::{Content, Line, ProfilerInfo, RUN_FILE, Stage, timeline};
use crate::summary::{Layout, Path, RawSummary, Summary};
use crate::sys::{QuickMap, lock};

#[derive(Clone)]
pub struct Reporter {
    pub info: Arc<ProfilerInfo>,
    /// The most threads that have recorded at once.
    pub threads: u32,
    /// Whether any driver call was unsettled at the latest collection.
    pub lacks_activity: bool,
    /// The latest layout, since the next iteration has the same places as a rule.
    latest: Option<(Vec<Place>, Arc<Layout>)>,
}

impl Reporter {
    pub fn new(info: Arc<ProfilerInfo>) -> Self {
        Self { info, threads: 1, lacks_activity: false, latest: None }
    }

    /// Takes the figures and events out of `stretch`, which may be the totals of some iterations.
    pub fn summary(&mut self, mut heading: RawSummary, stretch: &mut Stretch) -> Summary {
        stretch.tally.rank_jobs();
        self.complete(&mut heading, stretch);
        heading.events = std::mem::take(&mut stretch.tally.events);
        heading.open = std::mem::take(&mut stretch.open);
        Summary::new(heading, self.layout(&stretch.tally), &mut stretch.tally.figures)
    }

    /// Sends `iteration` to the run file and to the timeline.
    pub fn write(&mut self, iteration: &Iteration, stage: Stage) {
        self.write_line(iteration, stage);
        let has_figures = iteration.filed.is_some() || !iteration.rest.tally.is_empty();
        if (stage == Stage::Finished || has_figures) && !iteration.is_in_windows {
            timeline::send(&self.info, iteration.number, Content::Iteration(iteration.info(stage)));
        }
    }

    pub fn write_line(&mut self, iteration: &Iteration, stage: Stage) {
        if RUN_FILE.is_open() && !iteration.is_in_windows {
            RUN_FILE.send(self.line(iteration, stage));
        }
    }

    pub fn line(&mut self, iteration: &Iteration, stage: Stage) -> Line {
        let is_in_doubt = self.lacks_activity && stage != Stage::Finished;
        let doubted = (is_in_doubt || iteration.rest.tally.has_jobs).then(|| {
            let mut stretch = iteration.rest.clone();
            stretch.tally.rank_jobs();
            if is_in_doubt {
                stretch.tally.doubt_activity();
            }
            stretch
        });
        let stretch = doubted.as_ref().unwrap_or(&iteration.rest);
        let (tally, profiler_id) = (&stretch.tally, self.info.id);
        let layout = self.layout(tally);
        let mut summary = RawSummary {
            paths: layout.paths.clone(),
            parts: layout.parts(tally.figures.iter().map(|figures| &figures.measures)),
            events: tally.events.clone(),
            open: stretch.open.clone(),
            ..iteration.heading()
        };
        self.complete(&mut summary, stretch);
        Line { profiler_id, iteration: iteration.info(stage), summary }
    }

    fn complete(&self, heading: &mut RawSummary, stretch: &Stretch) {
        (heading.profiler, heading.threads) = (self.info.name.clone(), self.threads);
        heading.wall = Duration::from_nanos(stretch.wall);
        heading.stream_time = Duration::from_nanos(stretch.stream_time);
        heading.activity = stretch.tally.activity.clone().map(|mut activity| {
            activity.0.sums.watched_time = stretch.wall.saturating_sub(stretch.unwatched);
            activity
        });
    }

    fn layout(&mut self, tally: &Tally) -> Arc<Layout> {
        let places = || tally.figures.iter().map(|figures| figures.place);
        self.latest.take_if(|(known, _)| {
            known.len() != tally.figures.len() || known.iter().zip(places()).any(|(a, b)| *a != b)
        });
        let (_, layout) = self.latest.get_or_insert_with(|| {
            let places: Vec<_> = places().collect();
            let layout = Arc::new(layout_of(&places, &self.info.tree));
            (places, layout)
        });
        Arc::clone(layout)
    }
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
        let (name, is_interval) = (tree.name(node.name).clone(), node.parent == NodeId::INTERVALS);
        Path { parent, name, is_interval, stride: node.stride }
    };
    let paths = nodes.iter().map(path).collect();
    let stream = |place: &Place| place.stream.map(|stream| Arc::clone(tree.stream(stream)));
    let parts: Vec<_> = places.iter().map(|place| (index[&place.node], stream(place))).collect();
    // A span that meets a new site must not wait for the names to be sorted.
    drop(tree);
    Layout::new(paths, parts.into_iter())
}
