//! Turns a tally, which knows nodes by number, into the plain data of a summary.

use std::sync::{Arc, Mutex};

use crate::engine::model::{NodeId, Place, Tally, Tree};
use crate::summary::{Layout, Path, RawSummary, Summary};
use crate::sys::{QuickMap, lock};

/// Keeps the latest layout, since the next iteration has the same places as a rule.
#[derive(Default)]
pub struct Layouts(Option<(Vec<Place>, Arc<Layout>)>);

impl Layouts {
    /// Takes the figures and events out of `tally`.
    pub fn summary(
        &mut self,
        heading: RawSummary,
        tally: &mut Tally,
        tree: &Mutex<Tree>,
    ) -> Summary {
        let heading = RawSummary { events: std::mem::take(&mut tally.events), ..heading };
        Summary::new(heading, Arc::clone(self.of(tally, tree)), &mut tally.figures)
    }

    pub fn raw(&mut self, heading: RawSummary, tally: &Tally, tree: &Mutex<Tree>) -> RawSummary {
        let layout = self.of(tally, tree);
        let parts = layout.parts(tally.figures.iter().map(|figures| &figures.measures));
        RawSummary { paths: layout.paths.clone(), parts, events: tally.events.clone(), ..heading }
    }

    fn of(&mut self, tally: &Tally, tree: &Mutex<Tree>) -> &Arc<Layout> {
        let places = || tally.figures.iter().map(|figures| figures.place);
        self.0.take_if(|(known, _)| !known.iter().copied().eq(places()));
        let (_, layout) = self.0.get_or_insert_with(|| {
            let places: Vec<_> = places().collect();
            let layout = Arc::new(layout_of(&places, tree));
            (places, layout)
        });
        layout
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
        Path {
            parent,
            name: tree.name(node.name).clone(),
            is_interval: node.parent == NodeId::INTERVALS,
            stride: node.stride,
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
