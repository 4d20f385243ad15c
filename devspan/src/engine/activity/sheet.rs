//! A *sheet* gathers the figures that one round of the tracker finds for one iteration of one
//! profiler. Each figure is first added to a single node. A node's figures include its children's,
//! so they are added to the nodes above when the sheet is *delivered* to the profiler's inbox.

use std::ptr;
use std::sync::Arc;

use super::call_log::Inbox;
use crate::backend::cupti::KernelName;
use crate::engine::model::{NodeId, Place, Tally};
use crate::summary::{Activity, RawActivity, Sample, Stats};
use crate::sys::{QuickMap, lock};

pub struct Sheet {
    pub inbox: Arc<Inbox>,
    pub iteration: u64,
    /// A bit for each device that it has work of.
    pub devices: u128,
    /// `ROOT` stands for the whole summary.
    nodes: Vec<(NodeId, RawActivity)>,
    /// Each node's index in `nodes`, and the latest that was asked for.
    index: QuickMap<NodeId, usize>,
    latest: usize,
    kernels: QuickMap<(NodeId, usize), (&'static KernelName, Option<Stats>)>,
    /// Unlike the other figures, these are not added to the nodes above.
    pub overlaps: QuickMap<NodeId, Overlap>,
}

/// The nanoseconds of a node's work in which other work ran too: its `own`, that of its label on
/// other paths, that of its path in other iterations, or any of the last two kinds.
#[derive(Default)]
pub struct Overlap {
    pub own: u64,
    pub in_other_paths: u64,
    pub in_other_iterations: u64,
    pub in_either: u64,
}

impl Sheet {
    pub fn new(inbox: Arc<Inbox>, iteration: u64) -> Self {
        let (devices, nodes, index, latest, kernels, overlaps) = Default::default();
        Self { inbox, iteration, devices, nodes, index, latest, kernels, overlaps }
    }

    #[inline]
    pub fn at(&mut self, node: NodeId) -> &mut RawActivity {
        if self.nodes.get(self.latest).is_none_or(|(latest, _)| *latest != node) {
            self.latest = *self.index.entry(node).or_insert_with(|| {
                self.nodes.push((node, RawActivity::default()));
                self.nodes.len() - 1
            });
        }
        &mut self.nodes[self.latest].1
    }

    pub fn add_kernel(&mut self, node: NodeId, name: &'static KernelName, length: u64) {
        let (_, times) =
            self.kernels.entry((node, ptr::from_ref(name).addr())).or_insert((name, None));
        Stats::add(times, Sample::whole(length));
    }

    pub fn deliver(self) {
        let mut all = QuickMap::<NodeId, RawActivity>::default();
        for &(node, ref own) in &self.nodes {
            let tree = lock(&self.inbox.info.tree);
            for above in tree.lineage(node) {
                all.entry(above).or_default().include(own);
            }
        }
        for ((node, _), (name, times)) in self.kernels {
            if let Some(times) = times {
                all.entry(node).or_default().add_kernel(&name.text, &times);
            }
        }
        for (node, overlap) in self.overlaps {
            let sums = &mut all.entry(node).or_default().sums;
            sums.active -= overlap.own;
            (sums.in_other_paths, sums.in_either) = (overlap.in_other_paths, overlap.in_either);
            sums.in_other_iterations = overlap.in_other_iterations;
        }
        // A batch may have the work of only some of the devices that the profiler uses.
        let devices = &mut *lock(&self.inbox.devices);
        *devices |= self.devices;
        all.entry(NodeId::ROOT).or_default().devices = devices.count_ones().into();
        let mut figures = lock(&self.inbox.figures);
        let tally: &mut Tally = figures.entry(self.iteration).or_default();
        for (node, raw) in all {
            let activity = match node {
                NodeId::ROOT => &mut tally.activity,
                _ => &mut tally.at(Place::host(node)).details.activity,
            };
            Activity::merge(activity, Some(&Activity(raw)));
        }
    }
}
