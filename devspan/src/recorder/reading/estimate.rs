//! Scales the totals of sampled calls up to all calls.
//!
//! A sampled call is timed with its whole subtree, so the subtree takes the same factor, and its
//! children still fit into it.

use std::prelude::rust_2024::*;

use crate::recorder::tally::Entry;
use crate::summary::Path;
use crate::summary::layout::Layout;
use crate::summary::measures::Measures;
use crate::summary::stats::Stats;

const CLOCKS: [fn(&mut Measures) -> Option<&mut Stats>; 3] = [
    |measures| measures.host.as_mut(),
    |measures| measures.details.if_any()?.busy.as_mut(),
    |measures| measures.details.if_any()?.device.as_mut(),
];

/// The sums of one path on one clock.
#[derive(Clone, Copy, Default)]
struct Sums {
    timed: u64,
    passed_over: u64,
    total: f64,
    self_time: f64,
    /// The estimated time of the children's untimed calls, which was measured as self time.
    hidden: f64,
    /// The measured time of the children.
    children: f64,
    has_sampled_children: bool,
    factor: f64,
}

pub fn scale_up(entries: &mut [Entry], Layout { paths, seats, .. }: &Layout) {
    if entries.iter().all(|entry| entry.passed_over == 0) {
        return;
    }
    for (at, clock) in CLOCKS.into_iter().enumerate() {
        let mut sums = vec![Sums::default(); paths.len()];
        for (entry, seat) in entries.iter_mut().zip(seats) {
            let sums = &mut sums[seat.path];
            sums.timed += entry.measures.host.as_ref().map_or(0, Stats::count) - entry.recursive;
            sums.passed_over += entry.passed_over;
            if let Some(Stats(raw)) = clock(&mut entry.measures) {
                sums.total += raw.total as f64;
                sums.self_time += raw.self_time as f64;
            }
        }
        find_factors(&mut sums, paths);

        for (entry, seat) in entries.iter_mut().zip(seats) {
            let sums = sums[seat.path];
            let Some(Stats(raw)) = clock(&mut entry.measures) else { continue };
            let own_share = if sums.self_time > 0.0 {
                (1.0 - sums.hidden / sums.self_time).max(0.0)
            } else {
                0.0
            };
            raw.is_estimate = sums.factor != 1.0 || sums.passed_over > 0;
            if raw.is_estimate || sums.has_sampled_children {
                raw.self_is_estimate = true;
                raw.total = (raw.total as f64 * sums.factor) as u64;
                raw.self_time = (raw.self_time as f64 * own_share * sums.factor) as u64;
            }
            if at == CLOCKS.len() - 1 && sums.factor != 1.0 {
                entry
                    .measures
                    .details
                    .device_work
                    .iter_mut()
                    .for_each(|work| *work = (*work as f64 * sums.factor) as u128);
            }
        }
    }
}

fn find_factors(sums: &mut [Sums], paths: &[Path]) {
    // Untimed calls for each timed one.
    let odds = |sums: &Sums| {
        if sums.timed == 0 { 0.0 } else { sums.passed_over as f64 / sums.timed as f64 }
    };
    for (at, path) in paths.iter().enumerate() {
        if let Some(parent) = path.parent {
            sums[parent].hidden += sums[at].total * odds(&sums[at]);
            sums[parent].children += sums[at].total;
            sums[parent].has_sampled_children |= sums[at].passed_over > 0;
        }
    }
    for (at, path) in paths.iter().enumerate() {
        let (inherited, fit) = path.parent.map_or((1.0, 1.0), |parent| {
            let Sums { factor, total, self_time, children, hidden, .. } = sums[parent];
            // If the parent's calls held all the timed children, they held the untimed ones too.
            // Children on other threads, or of a call that is still open, may exceed it.
            let is_error = hidden > self_time && total > 0.0 && children <= total - self_time;
            (factor, if is_error { self_time / hidden } else { 1.0 })
        });
        sums[at].factor = inherited * (1.0 + odds(&sums[at]) * fit);
    }
}
