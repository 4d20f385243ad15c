//! What each rank's GPUs did.
//!
//! Shares and findings come from one rank's own figures, with all its labels. In a sum, the gaps
//! of one rank would be blamed on the labels of another, and under a filter on those that are left.

use std::cmp::Reverse;

use devspan::{Activity, Finding, Summary};

use crate::filter::Picked;

const MOST_FINDINGS: usize = 5;

/// Empty if no rank has activity.
#[derive(Default)]
pub struct Gpus {
    /// Those that have activity.
    pub ranks: Vec<RankActivity>,
    /// The sum of `ranks`. Their devices are added up, and a rank that launched nothing counts as one.
    pub sum: Option<Box<Activity>>,
    /// The nanoseconds in which they were watched, summed over all their devices.
    pub period: u64,
    alike_findings: Vec<AlikeFindings>,
}

pub struct RankActivity {
    /// The index of its first file.
    pub file: usize,
    pub activity: Activity,
}

/// The findings of one kind and label.
pub struct AlikeFindings {
    /// The one with the most at stake, and the first file of its rank.
    pub worst: Finding,
    pub file: usize,
    pub ranks: usize,
}

impl Gpus {
    /// `summary` is all of one rank, before the filter.
    pub fn add(&mut self, file: usize, summary: &Summary, picked: &Picked) {
        let Some(whole) = summary.activity() else { return };
        self.ranks.push(RankActivity { file, activity: whole.clone() });
        self.period = self.period.saturating_add(whole.0.period());
        let sum = &mut self.sum.get_or_insert_default().0;
        let devices = sum.devices.saturating_add(whole.0.devices.max(1));
        sum.include(&whole.0);
        sum.devices = devices;

        let is_wanted = |it: &&Finding| it.label().is_none_or(|it| picked.has_label(it, summary));
        for finding in summary.findings().iter().filter(is_wanted) {
            let is_alike = |AlikeFindings { worst, .. }: &&mut _| {
                (worst.kind(), worst.label()) == (finding.kind(), finding.label())
            };
            let Some(alike) = self.alike_findings.iter_mut().find(is_alike) else {
                self.alike_findings.push(AlikeFindings { worst: finding.clone(), file, ranks: 1 });
                continue;
            };
            alike.ranks += 1;
            if finding.at_stake() > alike.worst.at_stake() {
                (alike.worst, alike.file) = (finding.clone(), file);
            }
        }
        self.alike_findings.sort_by_key(|alike| Reverse(alike.worst.at_stake()));
    }

    /// Largest first.
    pub fn findings(&self) -> &[AlikeFindings] {
        &self.alike_findings[..self.alike_findings.len().min(MOST_FINDINGS)]
    }
}
