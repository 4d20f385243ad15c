//! `layer[*]`: the row that adds up a label's keys. Tables show it, but `Summary::rows` does not
//! have it.
//!
//! One key can run inside another key of its label, as `layer[1]` inside `layer[0]`. The outer
//! key's total then holds the inner one's, which must not be added again. That is decided for each
//! clock, since the outer key may have a host time and no device time.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use super::Summary;
use super::activity::{Activity, ActivitySums, RawActivity};
use super::measures::{Earlier, Measures};
use super::row::Row;
use super::stats::Stats;
use super::tree::Node;
use crate::text::Name;

/// The key of such a row.
pub const ALL_KEYS: &str = "*";

/// One for each label with several keys, largest first.
pub fn key_sums(summary: &Summary) -> Vec<Row> {
    let mut keys = BTreeMap::<&str, Vec<&Row>>::new();
    for row in summary.rows().iter().filter(|row| row.key().is_some()) {
        keys.entry(row.label()).or_default().push(row);
    }
    keys.retain(|_, rows| rows.len() > 1);

    let paths = &summary.layout().paths;
    let label_at = |at: usize| paths[at].name.key.as_ref().map(|_| &*paths[at].name.label);
    let mut known = vec![Clocks::default(); paths.len()];
    for (index, measures) in summary.parts() {
        known[index.path] = known[index.path].or(Clocks::of(measures));
    }
    let mut sums = BTreeMap::<&str, Measures>::new();
    for (index, measures) in summary.parts() {
        let Some(label) = label_at(index.path).filter(|it| keys.contains_key(it)) else { continue };
        let above = core::iter::successors(paths[index.path].parent, |&at| paths[at].parent);
        let outer = above.filter(|&at| label_at(at) == Some(label)).map(|at| known[at]);
        let outer = outer.fold(Clocks::default(), Clocks::or);
        sums.entry(label).or_default().merge(&without(outer, measures.clone()));
    }

    let has_activity = sums.values().any(|sum| sum.details.activity.is_some());
    let tree = if has_activity { summary.tree() } else { Vec::new() };
    let row = |(label, mut measures): (&str, Measures)| {
        let active = Bounds::of_keys(label, summary.activity(), &tree);
        settle(&mut measures, &keys[label], active);
        let label = keys[label][0].name.label.clone();
        Row { name: Name { label, key: Some(ALL_KEYS.into()) }, measures }
    };
    let mut rows: Vec<Row> = sums.into_iter().map(row).collect();
    rows.sort_by_key(|row| core::cmp::Reverse(row.measures.larger_total()));
    rows
}

/// Which times some calls have.
#[derive(Clone, Copy, Default)]
struct Clocks {
    host: bool,
    busy: bool,
    device: bool,
    cpu: bool,
    activity: bool,
}

impl Clocks {
    fn of(Measures { host, details, .. }: &Measures) -> Self {
        Self {
            host: host.is_some(),
            busy: details.busy.is_some(),
            device: details.device.is_some(),
            cpu: details.cpu.calls > 0,
            activity: details.activity.is_some(),
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            host: self.host || other.host,
            busy: self.busy || other.busy,
            device: self.device || other.device,
            cpu: self.cpu || other.cpu,
            activity: self.activity || other.activity,
        }
    }
}

/// Takes out of `inner` the totals that an `outer` key has already. Its calls, their lengths and
/// their self time stay.
fn without(outer: Clocks, mut inner: Measures) -> Measures {
    let Clocks { host, busy, device, cpu, activity } = outer;
    let clear = |stats: &mut Option<Stats>, is_inner| {
        if is_inner && let Some(stats) = stats {
            stats.0.total = 0;
        }
    };
    clear(&mut inner.host, host);
    let Some(details) = inner.details.if_any() else { return inner };
    clear(&mut details.busy, busy);
    clear(&mut details.device, device);
    if host {
        details.earlier = Earlier::default();
    }
    if cpu {
        (details.cpu.time, details.cpu.passed_over) = (0, 0);
    }
    if let Some(Activity(raw)) = details.activity.as_deref_mut().filter(|_| activity) {
        let sums = ActivitySums { watched: raw.sums.watched, ..ActivitySums::default() };
        *raw = RawActivity { sums, ..RawActivity::default() };
    }
    inner
}

fn settle(sum: &mut Measures, keys: &[&Row], active: Bounds) {
    // Inner keys on other threads or streams can take longer than the outer one.
    let raise = |stats: &mut Option<Stats>, clock: fn(&Row) -> Option<&Stats>| {
        let Some(Stats(raw)) = stats else { return };
        let totals = keys.iter().filter_map(|row| Some(clock(row)?.0.total));
        raw.total = totals.fold(raw.total.max(raw.self_time), u128::max);
    };
    raise(&mut sum.host, Row::host);
    if let Some(details) = sum.details.if_any() {
        raise(&mut details.busy, Row::busy);
        raise(&mut details.device, Row::device);
        if let Some(Activity(raw)) = details.activity.as_deref_mut() {
            active.apply_to(&mut raw.sums, keys);
        }
    }
    sum.settle_activity();
}

/// Of the time in which any key of a label was active. How long two keys ran side by side is not
/// recorded, but shows where the children of a node add up to more than the node.
#[derive(Clone, Copy, Default)]
struct Bounds {
    least: u64,
    most: u64,
    /// The active time of all work in the same part of the tree.
    all: u64,
}

impl Bounds {
    /// Over `children`, whose parent has the activity `parent`.
    fn of_keys(label: &str, parent: Option<&Activity>, children: &[Node]) -> Self {
        let (mut sum, mut largest) = (Self::default(), 0);
        for child in children {
            let is_key = child.row().label() == label && child.row().key().is_some();
            let bounds = match child.activity().map(active_nanos) {
                Some(all) if is_key => Self { least: all, most: all, all },
                _ => Self::of_keys(label, child.activity(), child.children()),
            };
            largest = largest.max(bounds.least);
            sum.least = sum.least.saturating_add(bounds.least);
            sum.most = sum.most.saturating_add(bounds.most);
            sum.all = sum.all.saturating_add(bounds.all);
        }
        let Some(parent) = parent else { return sum };
        let (all, kernels) = (active_nanos(parent), parent.0.own_kernels.values());
        let apart = kernels.fold(u128::from(sum.all), |sum, it| sum.saturating_add(it.0.total));
        let overlap = u64::try_from(apart.saturating_sub(all.into())).unwrap_or(u64::MAX);
        Self { least: sum.least.saturating_sub(overlap).max(largest), most: sum.most.min(all), all }
    }

    /// Where the bounds differ, the sum becomes the lower one and is marked as such.
    fn apply_to(self, sums: &mut ActivitySums, keys: &[&Row]) {
        let most = self.most.min(sums.active.saturating_sub(sums.in_other_paths));
        let of_keys = keys.iter().filter_map(|row| row.activity()).map(active_nanos);
        let least = of_keys.fold(self.least, u64::max).min(most);
        sums.active = least.saturating_add(sums.in_other_paths);
        sums.doubts = sums.doubts.max((least < most).into());
    }
}

fn active_nanos(Activity(raw): &Activity) -> u64 {
    raw.sums.active.saturating_sub(raw.sums.in_other_paths)
}
