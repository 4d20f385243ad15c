//! Finds the *straggler*: the rank that holds the others back.
//!
//! Ranks that wait for each other all take the same wall time, so that says nothing. The straggler
//! is the rank whose total in some label is furthest above the median of all ranks. A label that
//! few ranks run, like a stage of a pipeline, is compared with the stages of the other ranks
//! instead.

use devspan::__raw::{self as raw, text};
use serde::Serialize;

use crate::console::time;
use crate::run::clock::{ByClock, Clock};
use crate::run::job::Peers;
use crate::run::ranks::Figure;
use crate::run::{Profile, Run};

/// A rank stands out if it exceeds the median by this share of it…
const LEAST_EXCESS: f64 = 0.1;
/// …and by this share of the largest label's median.
const LEAST_WEIGHT: f64 = 0.01;

#[derive(Serialize)]
pub struct Straggler<'a> {
    name: &'a str,
    label: &'a str,
    key: Option<&'a str>,
    clock: Clock,
    total_ns: u64,
    median_ns: u64,
    #[serde(skip)]
    row_name: String,
    /// What the total is held against.
    #[serde(skip)]
    usual_ns: u64,
}

pub fn find<'a>(run: &'a Run, profile: &'a Profile) -> Option<Straggler<'a>> {
    let usual_special = ByClock::new(|clock| profile.ranks.usual_special_total(clock));
    // The few ranks that have active time would be held against each other alone.
    let is_fair = |&clock: &Clock| clock != Clock::Active || profile.ranks.are_all_watched();
    let mut candidates = Vec::new();
    for row in profile.summary.rows() {
        let (name, _) = raw::parts_of_row(row);
        candidates.extend(Clock::ALL.into_iter().filter(is_fair).filter_map(|clock| {
            let spread = profile.ranks.spread(name, Figure::Total(clock), &run.rank_names)?;
            Some(Straggler {
                name: spread.slowest,
                label: row.label(),
                key: row.key(),
                clock,
                total_ns: spread.max_ns,
                median_ns: spread.median_ns,
                row_name: text::name(name),
                usual_ns: match profile.ranks.is_special(name, clock) {
                    true => usual_special[clock],
                    false => spread.median_ns,
                },
            })
        }));
    }
    let largest = candidates.iter().map(|candidate| candidate.usual_ns).max()? as f64;
    let excess = |candidate: &Straggler<'_>| candidate.total_ns.saturating_sub(candidate.usual_ns);
    candidates.into_iter().max_by_key(excess).filter(|worst| {
        excess(worst) as f64 > (LEAST_EXCESS * worst.usual_ns as f64).max(LEAST_WEIGHT * largest)
    })
}

/// Absent for a single rank.
pub fn sentence(run: &Run, profile: &Profile) -> Option<String> {
    let (one, are_runs) = (run.peers.one(), run.peers == Peers::Runs);
    let caveat = match run.rank_count {
        1 => return None,
        2 if !are_runs => format!(" If that label is a wait, the other {one} is the straggler."),
        _ => String::new(),
    };
    // Runs do not wait for each other.
    let what = if are_runs { "The run that stands out" } else { "Straggler" };
    Some(find(run, profile).map_or(format!("No {one} stands out."), |it| {
        format!(
            "{what}: {}, with {} of {} time in {}, where the median is {}.{caveat}",
            it.name,
            time(it.total_ns),
            it.clock.name(),
            it.row_name,
            time(it.median_ns),
        )
    }))
}
