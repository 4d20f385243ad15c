//! What the GPUs did, their kernels and the findings, as plain data for JSON, CSV and the page.

use std::collections::{BTreeMap, HashSet};

use devspan::__raw::NO_SPAN;
use devspan::{FindingKind, Summary};
use serde::Serialize;

use super::figures::Stats;
use crate::run::gpus::RankActivity;
use crate::run::{Profile, Run};

#[derive(Serialize)]
pub struct Activity<'a> {
    pub active_ns: u128,
    /// Absent if any work is missing, since that would be taken for gaps.
    pub idle_ns: Option<u128>,
    pub idle_share: Option<f64>,
    pub launches: u64,
    pub kernels: u64,
    pub copies: u64,
    pub copied_bytes: u64,
    pub waited_ns: u128,
    waits_ns: BTreeMap<&'a str, u128>,
    pub lost: u64,
    pub is_partial: bool,
}

/// All that the GPUs of one rank did, or of all ranks.
#[derive(Serialize)]
pub struct Whole<'a> {
    #[serde(flatten)]
    pub activity: Activity<'a>,
    pub devices: u64,
    pub watched_ns: u64,
    /// Of the time that the devices had while they were watched.
    pub active_share: f64,
}

#[derive(Serialize)]
pub struct Rank<'a> {
    pub name: &'a str,
    #[serde(flatten)]
    pub whole: Whole<'a>,
}

#[derive(Serialize)]
pub struct Kernel<'a> {
    pub name: &'a str,
    pub label: Option<&'a str>,
    pub time: Stats,
}

#[derive(Serialize)]
pub struct Finding<'a> {
    pub kind: String,
    pub label: Option<&'a str>,
    title: String,
    evidence: &'a str,
    advice: &'static str,
    at_stake_ns: u128,
    share: f64,
    /// The rank that these figures are of. Absent for a single rank.
    pub rank: Option<&'a str>,
    /// How many ranks have a finding of this kind and label.
    pub ranks: usize,
}

impl<'a> Activity<'a> {
    pub fn of_row(summary: &Summary, row: &'a devspan::Row) -> Option<Self> {
        let has_true_gaps = summary.activity().is_some_and(|whole| !whole.is_partial());
        Some(Self::new(row.activity()?, has_true_gaps))
    }

    fn new(activity: &'a devspan::Activity, has_true_gaps: bool) -> Self {
        Self {
            active_ns: activity.active().as_nanos(),
            idle_ns: has_true_gaps.then(|| activity.idle().as_nanos()),
            idle_share: activity.idle_share().filter(|_| has_true_gaps),
            launches: activity.launches(),
            kernels: activity.kernels(),
            copies: activity.copies(),
            copied_bytes: activity.copied_bytes(),
            waited_ns: activity.waited().as_nanos(),
            waits_ns: activity.waits().map(|(call, time)| (call, time.as_nanos())).collect(),
            lost: activity.lost(),
            is_partial: activity.is_partial(),
        }
    }
}

impl<'a> Whole<'a> {
    pub fn of_all_ranks(Profile { gpus, .. }: &'a Profile) -> Option<Self> {
        Some(Self::new(gpus.sum.as_deref()?, gpus.period))
    }

    fn new(whole: &'a devspan::Activity, period: u64) -> Self {
        Self {
            activity: Activity::new(whole, !whole.is_partial()),
            devices: whole.0.devices,
            watched_ns: whole.0.sums.watched_time,
            active_share: whole.0.sums.active as f64 / period.max(1) as f64,
        }
    }
}

/// Those that have activity. Empty for a single rank.
pub fn ranks<'a>(run: &'a Run, profile: &'a Profile) -> Vec<Rank<'a>> {
    let rank = |RankActivity { file, activity }: &'a RankActivity| Rank {
        name: &run.rank_names[*file],
        whole: Whole::new(activity, activity.0.period()),
    };
    profile.gpus.ranks.iter().filter(|_| run.rank_count > 1).map(rank).collect()
}

pub fn kernels(summary: &Summary) -> Vec<Kernel<'_>> {
    let is_partial = |row: &&devspan::Row| row.activity().is_some_and(|it| it.is_partial());
    let partial: HashSet<&str> =
        summary.rows().iter().filter(is_partial).map(devspan::Row::label).collect();
    let kernels = summary.kernels().iter().map(|kernel| {
        let mut time = Stats::new(kernel.time());
        time.is_partial = partial.contains(kernel.label().unwrap_or(NO_SPAN));
        Kernel { name: kernel.name(), label: kernel.label(), time }
    });
    kernels.collect()
}

pub fn findings<'a>(run: &'a Run, profile: &'a Profile) -> Vec<Finding<'a>> {
    let findings = profile.gpus.findings().iter().map(|alike| Finding {
        kind: snake_case(alike.worst.kind()),
        label: alike.worst.label(),
        title: alike.worst.kind().to_string(),
        evidence: alike.worst.evidence(),
        advice: alike.worst.advice(),
        at_stake_ns: alike.worst.at_stake().as_nanos(),
        share: alike.worst.share(),
        rank: (run.rank_count > 1).then(|| &*run.rank_names[alike.file]),
        ranks: alike.ranks,
    });
    findings.collect()
}

/// Taken from `Debug`, since a `match` on this non-exhaustive enum could not name a later kind.
fn snake_case(kind: FindingKind) -> String {
    let mut name = String::new();
    for letter in format!("{kind:?}").chars() {
        name.extend((letter.is_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}
