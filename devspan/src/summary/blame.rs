//! Says how much of the GPU's idle time each span is to blame for, for the finding "the GPU waits
//! for host work".
//!
//! The engine charges a gap only to long spans, whose start and end it notes. A span that is short
//! or sampled is *traceless*: its gaps were charged to its parent. Here the parent's gaps are
//! shared with its traceless children, in proportion to their host time.

use alloc::vec::Vec;

use super::activity::Activity;

/// One place in the call tree. Times are in nanoseconds.
pub struct Suspect {
    /// It comes earlier. The first suspect is the whole summary, and is its own parent.
    parent: usize,
    is_traceless: bool,
    /// The host time that its waits, its work and its known gaps do not explain.
    working: f64,
    /// The gaps that it has and its children have not.
    own_gaps: f64,
    /// The `working` of its traceless children, and of the others.
    in_traceless: f64,
    in_traced: f64,
}

impl Suspect {
    pub fn new(parent: usize, activity: &Activity, host: u64, is_traceless: bool) -> Self {
        let known = activity.waited().max(activity.active()) + activity.idle();
        let working = (host as f64 - known.as_nanos() as f64).max(0.0);
        let own_gaps = activity.0.sums.host_idle as f64;
        Self { parent, is_traceless, working, own_gaps, in_traceless: 0.0, in_traced: 0.0 }
    }
}

/// The gaps of each suspect, without those of its children.
pub fn own_gaps(mut all: Vec<Suspect>) -> Vec<f64> {
    for at in 1..all.len() {
        let Suspect { parent, is_traceless, working, own_gaps, .. } = all[at];
        let parent = &mut all[parent];
        parent.own_gaps -= own_gaps;
        if is_traceless {
            parent.in_traceless += working;
        } else {
            parent.in_traced += working;
        }
    }
    // For each suspect, the share of its time outside its traced children that was a gap.
    let mut shares: Vec<f64> = Vec::with_capacity(all.len());
    let mut blame = Vec::with_capacity(all.len());
    for it in &all {
        let of_parent = shares.get(it.parent).filter(|_| it.is_traceless).unwrap_or(&0.0);
        let own_gaps = it.own_gaps.max(0.0);
        let gaps = own_gaps + it.working * of_parent;
        let itself = ((it.working - it.in_traced).max(0.0) + own_gaps - it.in_traceless).max(0.0);
        let share = (gaps / (itself + it.in_traceless)).min(1.0);
        shares.push(share);
        blame.push(itself * share);
    }
    blame
}
