//! From a summary's activity to its findings.
//!
//! For each kind of finding, every label has a time *at stake*: what that problem costs in the
//! label and its children. A finding names one label, its *focus*. That is the innermost label with
//! more than half of the largest time at stake.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::cmp::Reverse;
use core::time::Duration;

use super::activity::{Activity, ActivitySums, SHORT_GAP_NANOS};
use super::blame::{self, Suspect};
use super::finding::{Finding, FindingKind};
use super::kernel::{Kernel, is_communication};
use super::measures::Measures;
use super::raw::Path;
use super::stats::{Stats, narrow};
use crate::text::{self, NO_SPAN, units};

const MOST_FINDINGS: usize = 5;
/// A finding must cost this share of the summary's period.
const LEAST_SHARE: f64 = 0.05;
/// A kernel dominates if it has half of the active time, and this share of the period.
const LEAST_DOMINANT_SHARE: f64 = 0.3;
/// A smaller copy is no quicker from pinned memory.
const LEAST_PAGEABLE_BYTES: u64 = 64 << 10;

pub struct Diagnosis<'a> {
    paths: &'a [Path],
    /// By path: its activity, and its host time if any of its calls has ended.
    figures: Vec<(Activity, Option<Stats>)>,
    whole: &'a Activity,
}

impl<'a> Diagnosis<'a> {
    pub fn new<'b>(
        paths: &'a [Path],
        parts: impl Iterator<Item = (usize, &'b Measures)>,
        whole: &'a Activity,
    ) -> Self {
        let mut figures = vec![(Activity::default(), None); paths.len()];
        for (path, measures) in parts.filter(|&(path, _)| !paths[path].is_interval) {
            let (activity, host) = &mut figures[path];
            if let Some(more) = &measures.details.activity {
                activity.0.include(&more.0);
            }
            let busy = &measures.details.busy;
            Stats::merge(host, if busy.is_some() { busy } else { &measures.host });
        }
        for (activity, host) in &mut figures {
            activity.0.sums.take_in_carried_idle(total(host));
        }
        Self { paths, figures, whole }
    }

    pub fn findings(&self, kernels: &[Kernel]) -> Vec<Finding> {
        // Work that is missing would be taken for gaps.
        let has_true_gaps = !self.whole.is_partial();
        let of_gaps = [
            Self::launch_bound,
            Self::host_bound,
            Self::held_back,
            Self::stall,
            Self::communication,
        ];
        let of_gaps = of_gaps.into_iter().filter(|_| has_true_gaps).map(|find| find(self));
        let all = of_gaps.chain([self.pageable(), self.dominant(kernels)]).flatten();
        let mut findings: Vec<_> = all.collect();
        findings.sort_by_key(|finding| Reverse(finding.at_stake));
        findings.truncate(MOST_FINDINGS);
        findings
    }

    fn launch_bound(&self) -> Option<Finding> {
        // Kernels that were queued in time have gaps too, but those are short beside the kernels.
        let at_stake =
            |it: &ActivitySums| it.launch_idle * u64::from(it.launch_idle > it.active / 4);
        self.find(FindingKind::LaunchBound, at_stake, |activity| {
            let ActivitySums { active, launch_idle, launch_gaps, .. } = activity.0.sums;
            let launches = activity.launches().max(1);
            let [work, gap] = [active / launches, launch_idle / launch_gaps.max(1)].map(time);
            format!("{launches} launches of {work} on average, with gaps of {gap}")
        })
    }

    fn held_back(&self) -> Option<Finding> {
        let evidence = |_: &Activity| {
            "the GPU sat idle with this work queued, so the host is not the cause".into()
        };
        self.find(FindingKind::HeldBack, |it| it.queued_idle, evidence)
    }

    fn stall(&self) -> Option<Finding> {
        let at_stake = |it: &ActivitySums| it.stalled * u64::from(it.wait_calls > 0);
        self.find(FindingKind::StallingWait, at_stake, |activity| {
            let (call, calls) = (activity.longest_wait(), activity.0.sums.wait_calls);
            let (call, waited) =
                (text::printable(call.unwrap_or("")), units::time(activity.waited()));
            format!(
                "the GPU ran dry after {} of {waited} in all, in {call}",
                counted(calls, "wait")
            )
        })
    }

    fn pageable(&self) -> Option<Finding> {
        let is_large =
            |it: &ActivitySums| it.pageable_bytes / LEAST_PAGEABLE_BYTES >= it.pageable_copies;
        let at_stake = |it: &ActivitySums| it.pageable_time * u64::from(is_large(it));
        self.find(FindingKind::PageableCopy, at_stake, |activity| {
            let ActivitySums { pageable_bytes, pageable_time, .. } = activity.0.sums;
            let rate = units::rate(pageable_bytes as f64 * 1e9 / pageable_time as f64);
            format!("{}B at {rate}B/s", units::rate(pageable_bytes as f64))
        })
    }

    fn communication(&self) -> Option<Finding> {
        let exposed =
            |it: &ActivitySums| it.communication.saturating_sub(it.communication_overlapped);
        let at_stake =
            |it: &ActivitySums| exposed(it) * u64::from(exposed(it) > it.communication / 2);
        self.find(FindingKind::ExposedCommunication, at_stake, |Activity(raw)| {
            let share = exposed(&raw.sums) as f64 / raw.sums.communication as f64;
            format!(
                "NCCL ran for {}, {} of it alone",
                time(raw.sums.communication),
                units::percent(share)
            )
        })
    }

    fn dominant(&self, kernels: &[Kernel]) -> Option<Finding> {
        let mut by_name = BTreeMap::<&str, (u128, u64, &Kernel)>::new();
        for kernel in kernels.iter().filter(|kernel| !is_communication(kernel.name())) {
            let (total, runs, _) = by_name.entry(kernel.name()).or_insert((0, 0, kernel));
            *total = total.saturating_add(kernel.time().0.total);
            *runs = runs.saturating_add(kernel.time().count());
        }
        let (total, runs, largest) = by_name.into_values().max_by_key(|&(total, ..)| total)?;
        // Runs that overlap on several streams take less time than their sum.
        let active = self.whole.0.sums.active;
        let all = kernels.iter().fold(0.0, |sum, kernel| sum + kernel.time().0.total as f64);
        let share = total as f64 / all.max(active as f64);
        let (name, runs) = (text::kernel::short(largest.name()), counted(runs, "run"));
        let evidence =
            format!("{name} has {} of the active time, in {runs}", units::percent(share));
        let (label, at_stake) =
            (largest.label().unwrap_or(NO_SPAN), (share * active as f64) as u64);
        let finding = self.finding(FindingKind::DominantKernel, Some(label), at_stake, evidence);
        finding.filter(|finding| share > 0.5 && finding.share >= LEAST_DOMINANT_SHARE)
    }

    fn host_bound(&self) -> Option<Finding> {
        let parent = |at: usize| self.paths[at].parent.map_or(0, |parent| parent + 1);
        let whole = Suspect::new(0, self.whole, self.whole.0.sums.watched_time, false);
        let suspects = self.figures.iter().enumerate().map(|(at, (activity, host))| {
            let is_traceless =
                |it: &Stats| it.is_estimate() || it.mean().as_nanos() < SHORT_GAP_NANOS.into();
            Suspect::new(parent(at), activity, total(host), host.as_ref().is_some_and(is_traceless))
        });
        let mut blame = blame::own_gaps([whole].into_iter().chain(suspects).collect());
        let outside = blame[0] as u64;
        for at in (0..self.paths.len()).rev() {
            blame[parent(at)] += blame[at + 1];
        }

        let by_label =
            self.by_label(|sum: &mut u64, at| *sum = sum.saturating_add(blame[at + 1] as u64));
        let stakes = by_label.iter().map(|(&label, &(nanos, depth))| (label, nanos, depth));
        let (label, at_stake) = self.focus(stakes.chain([(NO_SPAN, outside, 0)]), blame[0] as u64);
        let active = units::percent(self.share(self.whole.0.sums.active));
        let place = if label == Some(NO_SPAN) { "outside every span" } else { "here" };
        let evidence =
            format!("it sat idle while the host was {place}, and was active {active} of the time");
        self.finding(FindingKind::HostBound, label, at_stake, evidence)
    }

    fn find(
        &self,
        kind: FindingKind,
        at_stake: impl Fn(&ActivitySums) -> u64,
        evidence: impl Fn(&Activity) -> String,
    ) -> Option<Finding> {
        let all = self.by_label(|sum: &mut Activity, at| sum.0.include(&self.figures[at].0.0));
        let stakes = all.iter().map(|(&label, (it, depth))| (label, at_stake(&it.0.sums), *depth));
        let (label, nanos) = self.focus(stakes, at_stake(&self.whole.0.sums));
        let activity = label.map_or(self.whole, |label| &all[label].0);
        self.finding(kind, label, nanos, if nanos > 0 { evidence(activity) } else { String::new() })
    }

    /// For each label, what `add` makes of its paths, and its greatest depth.
    fn by_label<T: Default>(&self, add: impl Fn(&mut T, usize)) -> BTreeMap<&'a str, (T, usize)> {
        let (mut all, mut depths) = (BTreeMap::<_, (T, usize)>::new(), Vec::new());
        for (at, path) in self.paths.iter().enumerate() {
            depths.push(path.parent.map_or(0, |parent| depths[parent] + 1));
            let (sum, depth) = all.entry(&*path.name.label).or_default();
            *depth = depths[at].max(*depth);
            // A key inside another key of its label is in that one's figures.
            let mut above = core::iter::successors(path.parent, |&it| self.paths[it].parent);
            if path.name.key.is_none()
                || above.all(|it| self.paths[it].name.label != path.name.label)
            {
                add(sum, at);
            }
        }
        all
    }

    /// Takes each label with its time at stake and its depth.
    fn focus(
        &self,
        stakes: impl Iterator<Item = (&'a str, u64, usize)> + Clone,
        whole: u64,
    ) -> (Option<&'a str>, u64) {
        let stakes = stakes.filter(|&(_, nanos, _)| self.share(nanos) >= LEAST_SHARE);
        let most = stakes.clone().map(|(_, nanos, _)| nanos).max().unwrap_or(0);
        let large = stakes.filter(|&(_, nanos, _)| nanos > most / 2);
        let innermost = large.max_by_key(|&(_, nanos, depth)| (depth, nanos));
        innermost.map_or((None, whole), |(label, nanos, _)| (Some(label), nanos))
    }

    fn finding(
        &self,
        kind: FindingKind,
        label: Option<&str>,
        nanos: u64,
        evidence: String,
    ) -> Option<Finding> {
        let (share, label) = (self.share(nanos).min(1.0), label.map(String::from));
        let at_stake = Duration::from_nanos(nanos / self.whole.0.devices.max(1));
        (share >= LEAST_SHARE).then_some(Finding { kind, label, evidence, at_stake, share })
    }

    fn share(&self, nanos: u64) -> f64 {
        nanos as f64 / self.whole.0.period().max(1) as f64
    }
}

fn total(times: &Option<Stats>) -> u64 {
    times.as_ref().map_or(0, |times| narrow(times.0.total))
}

fn time(nanos: u64) -> String {
    units::time(Duration::from_nanos(nanos))
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
