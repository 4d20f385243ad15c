//! The call tree for the page's flame graph. A *frame* is one box. Kernels are leaves below the
//! span that launched them, and have only an active time.

use std::cmp::Reverse;

use devspan::__raw::{self as raw, Measures, text};
use devspan::Node;
use serde::Serialize;

use super::figures::Stats;
use super::waiting;
use crate::run::clock::Clock;
use crate::run::own_active::OwnActive;

/// Under one frame. The time of further ones stays that frame's own.
const MOST_KERNELS: usize = 30;

#[derive(Default, Serialize)]
pub struct Frame {
    name: String,
    is_kernel: bool,
    count: u64,
    waiting_ns: Option<u128>,
    host: Option<Stats>,
    device: Option<Stats>,
    active: Option<Sums>,
    children: Vec<Frame>,
}

/// What active time has in common with the other clocks.
#[derive(Serialize)]
pub struct Sums {
    total_ns: u128,
    self_ns: u128,
    is_partial: bool,
}

impl Sums {
    pub fn of_active(measures: &Measures, self_ns: u128) -> Option<Self> {
        let (total_ns, is_partial) =
            (Clock::Active.total(measures)?, Clock::Active.is_partial(measures));
        // A label's places can overlap.
        Some(Self { total_ns, self_ns: self_ns.min(total_ns), is_partial })
    }
}

pub fn of(nodes: &[Node], above: &OwnActive) -> Vec<Frame> {
    let frame = |node: &Node| {
        let (name, measures) = raw::parts_of_row(node.row());
        let (own, kernels) = (above.child(name), kernels(node));
        let in_kernels = kernels.iter().flat_map(|it| &it.active).map(|it| it.total_ns).sum();
        Frame {
            name: text::name(name),
            is_kernel: false,
            count: measures.calls,
            waiting_ns: waiting::of(node),
            host: Stats::on(Clock::Host, measures),
            device: Stats::on(Clock::Device, measures),
            active: Sums::of_active(measures, own.nanos.saturating_sub(in_kernels)),
            children: of(node.children(), own).into_iter().chain(kernels).collect(),
        }
    };
    nodes.iter().map(frame).collect()
}

fn kernels(node: &Node) -> Vec<Frame> {
    let Some(activity) = node.activity() else { return Vec::new() };
    let mut kernels = Vec::from_iter(&activity.0.own_kernels);
    kernels.sort_by_key(|(_, time)| Reverse(time.total()));
    let frames = kernels.into_iter().take(MOST_KERNELS).map(|(name, time)| {
        let (nanos, is_partial) = (time.total().as_nanos(), activity.is_partial());
        Frame {
            name: text::kernel::short(name),
            is_kernel: true,
            count: time.count(),
            active: Some(Sums { total_ns: nanos, self_ns: nanos, is_partial }),
            ..Frame::default()
        }
    });
    frames.collect()
}
