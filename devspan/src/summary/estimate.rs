//! Scales the totals of sampled calls up to all calls, for the library and the command alike.
//!
//! A path's *odds* are how many calls sampling passed over for each that it timed. A timed call is
//! timed with all its children. So a path's total is multiplied by a *factor*: 1 plus its odds,
//! times its parent's factor.
//!
//! One stalled call in a sample would be multiplied too. So the odds are first *cut* until the
//! estimates of siblings fit into their parent's time, or into the wall time.

use alloc::vec;
use alloc::vec::Vec;
use core::time::Duration;

use super::measures::{Measures, Weight};
use super::raw::{Path, RawSummary};
use super::stats::Stats;

const HOST: usize = 0;
const DEVICE: usize = 2;
const CLOCKS: [fn(&mut Measures) -> Option<&mut Stats>; 3] = [
    |measures| measures.host.as_mut(),
    |measures| measures.details.if_any()?.busy.as_mut(),
    |measures| measures.details.if_any()?.device.as_mut(),
];

/// What sampling did at one path.
#[derive(Clone, Copy, Default)]
pub struct Sampling {
    /// Whether it passed over calls there, besides those under a parent that it passed over.
    pub is_sampled: bool,
    /// How many of those there are for each timed call.
    pub odds: f64,
}

/// The sums of one path on one clock. Times are in nanoseconds.
#[derive(Clone, Default)]
struct Sums {
    /// Its calls may overlap on one thread: they are futures or intervals.
    may_overlap: bool,
    times: Option<Stats>,
    children: Vec<usize>,
    /// The estimated time of the calls that it passed over, as a multiple of that of its timed
    /// ones.
    odds: f64,
    /// What its total is multiplied by.
    factor: f64,
    estimated_self: f64,
}

/// Replaces the weights in `summary` by the estimates that follow from them.
pub fn estimated(mut summary: RawSummary) -> RawSummary {
    let mut parts = core::mem::take(&mut summary.parts);
    let paths: Vec<_> = parts.iter().map(|part| part.path).collect();
    apply_weights(&summary, &summary.paths, paths.into_iter(), &mut parts);
    RawSummary { parts, ..summary }
}

/// Like [`estimated`], for `parts` that are kept apart from their `heading` and their paths.
pub fn apply_weights(
    heading: &RawSummary,
    paths: &[Path],
    path_of_each: impl Iterator<Item = usize>,
    parts: &mut [impl AsMut<Measures>],
) {
    if parts.iter_mut().all(|part| part.as_mut().details.weight.passed_over == 0) {
        return;
    }
    let mut parts: Vec<_> = path_of_each.zip(parts.iter_mut().map(AsMut::as_mut)).collect();
    let (mut picked, mut unpicked) = (vec![0.0; paths.len()], vec![0.0; paths.len()]);
    for (path, measures) in &mut parts {
        let weight = measures.details.if_any().map(|it| core::mem::take(&mut it.weight));
        let Weight { passed_over, recursive } = weight.unwrap_or_default();
        let timed = measures.host.as_ref().map_or(0, Stats::count);
        picked[*path] += timed.saturating_sub(recursive) as f64;
        unpicked[*path] += passed_over as f64;
    }
    let sampling = |(picked, passed_over): (f64, f64)| Sampling {
        is_sampled: passed_over > 0.0,
        odds: if picked == 0.0 { 0.0 } else { passed_over / picked },
    };
    let sampling: Vec<_> = picked.into_iter().zip(unpicked).map(sampling).collect();
    // A CPU time holds no stalls, so its estimate is not cut as the others are.
    let mut factors = Vec::<f64>::with_capacity(paths.len());
    for (path, Sampling { odds, .. }) in paths.iter().zip(&sampling) {
        factors.push(path.parent.map_or(1.0, |parent| factors[parent]) * (1.0 + odds));
    }
    for (path, details) in parts.iter_mut().filter_map(|(at, it)| Some((*at, it.details.if_any()?)))
    {
        details.cpu.passed_over = (details.cpu.time as f64 * (factors[path] - 1.0)) as u128;
    }
    scale_up(&mut parts, paths, &sampling, Some(heading.wall.saturating_mul(heading.threads)));
}

/// `parts` holds the index of a path and figures there, and `sampling` has an element for each
/// path. `thread_time` is the most that all threads together can have spent in the calls.
pub fn scale_up(
    parts: &mut [(usize, &mut Measures)],
    paths: &[Path],
    sampling: &[Sampling],
    thread_time: Option<Duration>,
) {
    for (at, clock) in CLOCKS.into_iter().enumerate() {
        if parts.iter_mut().all(|(_, measures)| clock(measures).is_none()) {
            continue;
        }
        let empty = |it: &Sampling| Sums { odds: it.odds, ..Sums::default() };
        let mut sums: Vec<_> = sampling.iter().map(empty).collect();
        for (path, measures) in parts.iter_mut() {
            sums[*path].may_overlap |= paths[*path].is_interval || measures.details.busy.is_some();
            Stats::merge(&mut sums[*path].times, &clock(measures).cloned());
        }
        for (child, path) in paths.iter().enumerate() {
            if let Some(parent) = path.parent {
                sums[parent].children.push(child);
            }
        }
        cut_to_fit(&mut sums, paths, thread_time.filter(|_| at == HOST));
        find_factors_and_self_times(&mut sums, paths, thread_time.is_some());

        for (path, measures) in parts.iter_mut() {
            let own = &sums[*path];
            let Some(Stats(raw)) = clock(measures) else { continue };
            let is_scaled = own.factor != 1.0 || sampling[*path].is_sampled;
            let has_sampled_children = own.children.iter().any(|&child| sampling[child].is_sampled);
            if is_scaled || has_sampled_children || own.estimated_self != own.self_time() {
                (raw.is_estimate, raw.self_is_estimate) = (raw.is_estimate || is_scaled, true);
                raw.total = (raw.total as f64 * own.factor + 0.5) as u128;
                let share = raw.self_time as f64 / own.self_time().max(1.0);
                raw.self_time = ((own.estimated_self * share + 0.5) as u128).min(raw.total);
            }
            if at == DEVICE && own.factor != 1.0 {
                let work = &mut measures.details.device_work;
                *work = work.map(|work| (work as f64 * own.factor) as u128);
            }
        }
    }
}

fn cut_to_fit(sums: &mut [Sums], paths: &[Path], thread_time: Option<Duration>) {
    for parent in 0..sums.len() {
        let children = sums[parent].children.clone();
        let (total, room) = (sums[parent].total(), sums[parent].self_time());
        // If the parent's calls held all the timed children, they held the others too.
        // Children on other threads, or of a call that is still open, may exceed it.
        if total > 0.0 && total_of(sums, &children) <= total - room {
            fit(sums, children, room);
        }
    }
    // Only the wall time bounds a path whose ancestors, if it has any, are all still open.
    let is_bounded = |&at: &usize| {
        let is_open = |above: usize| sums[above].times.is_none();
        sums[at].odds > 0.0 && !sums[at].may_overlap && ancestors(paths, at).all(is_open)
    };
    let roots: Vec<_> = (0..paths.len()).filter(is_bounded).collect();
    let room = thread_time.map(|time| time.as_nanos() as f64 - total_of(sums, &roots));
    if let Some(room @ 0.0..) = room {
        fit(sums, roots, room);
    }
}

/// Cuts the estimates for the calls that `siblings` passed over until they fit into `room`. The
/// least certain time goes first, so that a stall in one label's sample does not shrink the others.
fn fit(sums: &mut [Sums], mut siblings: Vec<usize>, room: f64) {
    siblings.retain(|&at| sums[at].odds > 0.0);
    let excess =
        |sums: &[Sums]| siblings.iter().map(|&at| sums[at].passed_over()).sum::<f64>() - room;
    if excess(sums) <= 0.0 {
        return;
    }
    // First, each sibling's longest call is not scaled up. If that is not enough, the calls that
    // were passed over shrink towards its shortest call, and then towards 0.
    let mut floors = Vec::new();
    for &at in &siblings {
        let [others, shortest] = sums[at].usual_lengths();
        floors.push(sums[at].odds * shortest);
        sums[at].odds *= others;
    }
    for floors in [floors, vec![0.0; siblings.len()]] {
        let above = siblings.iter().zip(&floors);
        let slack: f64 =
            above.clone().map(|(&at, floor)| (sums[at].odds - floor) * sums[at].total()).sum();
        let cut = if slack > 0.0 { (excess(sums) / slack).clamp(0.0, 1.0) } else { 0.0 };
        for (&at, floor) in above {
            sums[at].odds -= cut * (sums[at].odds - floor);
        }
    }
}

/// Files without weights are scaled as if all children ran on their parent's thread.
fn find_factors_and_self_times(sums: &mut [Sums], paths: &[Path], has_weights: bool) {
    // The self time of each subtree.
    let mut inside: Vec<f64> = sums.iter().map(Sums::self_time).collect();
    for (at, path) in paths.iter().enumerate().rev() {
        if let Some(parent) = path.parent {
            inside[parent] += inside[at];
        }
    }
    // The part of a path's self time that is in the total of its children too, through recursion.
    let recursive = |own: &Sums| own.self_time() + total_of(sums, &own.children) - own.total();
    let from_below: Vec<f64> = sums.iter().map(recursive).collect();
    for (at, path) in paths.iter().enumerate() {
        let inherited = path.parent.map_or(1.0, |parent| sums[parent].factor);
        sums[at].factor = inherited * (1.0 + sums[at].odds);
        // The calls that its children passed over were measured as its own time, if on its thread.
        let (own, children) = (&sums[at], sums[at].children.iter());
        let hidden: f64 = children.clone().map(|&child| sums[child].passed_over()).sum();
        let below: f64 = children.map(|&child| inside[child].min(sums[child].total())).sum();
        let measured = (own.total() - own.self_time()) / below;
        let on_its_thread =
            if has_weights && below > 0.0 && measured < 1.0 { measured } else { 1.0 };
        sums[at].estimated_self = (own.self_time() - hidden * on_its_thread) * own.factor;

        // What is not inside its subtree was spent in recursive calls, which count further up.
        let returned = (sums[at].total() - inside[at]) * sums[at].odds * inherited;
        if returned > 0.0 {
            let above = ancestors(paths, at).filter(|&above| from_below[above] > 0.0);
            let all: f64 = above.clone().map(|above| from_below[above]).sum();
            for above in above {
                sums[above].estimated_self += returned * from_below[above] / all;
            }
        }
    }
}

fn ancestors(paths: &[Path], at: usize) -> impl Iterator<Item = usize> + Clone {
    core::iter::successors(paths[at].parent, |&above| paths[above].parent)
}

fn total_of(sums: &[Sums], paths: &[usize]) -> f64 {
    paths.iter().map(|&at| sums[at].total()).sum()
}

impl Sums {
    fn total(&self) -> f64 {
        self.times.as_ref().map_or(0.0, |times| times.0.total as f64)
    }

    fn self_time(&self) -> f64 {
        self.times.as_ref().map_or(0.0, |times| times.0.self_time as f64)
    }

    /// The estimated time of the calls that it passed over.
    fn passed_over(&self) -> f64 {
        self.total() * self.odds
    }

    /// The mean of all calls but the longest, and the shortest call, as multiples of the mean.
    fn usual_lengths(&self) -> [f64; 2] {
        let several = self.times.as_ref().filter(|times| times.0.count > 1 && times.0.sum > 0);
        let Some(Stats(raw)) = several else { return [1.0; 2] };
        let others = raw.sum.saturating_sub(raw.max.into()) as f64 / (raw.count - 1) as f64;
        [others, raw.min as f64].map(|length| length * raw.count as f64 / raw.sum as f64)
    }
}
