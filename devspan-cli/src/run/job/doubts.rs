//! Checks that the files which are given as one job are of one job.
//!
//! A job replaces only the files whose names it uses, so a folder can also hold those of an earlier
//! job. What is sure to be wrong is an error. What may be wrong is a *doubt*, and becomes a warning.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use devspan::__raw::run_file::Header;

use super::{Job, Peers, Process, shortened};
use crate::console::counted;

/// How long after one rank has ended another of the same job may begin.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How far the clocks of two hosts may differ.
const LARGEST_SKEW: Duration = Duration::from_secs(24 * 60 * 60);
const REMEDY: &str = "Give the files of one job only";

impl<'a> Job<'a> {
    /// Fails if the files are sure to be of several jobs.
    pub fn doubts(&self) -> Result<Vec<String>> {
        let size =
            self.agreed(|it| it.world_size, |size| format!("a job of {}", counted(*size, "rank")))?;
        self.agreed(|it| it.job.as_ref(), |job| format!("job {job}"))?;
        let mut doubts = Vec::new();
        if let Some(size) = size {
            self.refuse_ranks_beyond(size)?;
            doubts.extend(self.missing_ranks(size));
        }
        doubts.extend(self.shared_ranks()?);
        doubts.extend(self.unlike_launchers());
        doubts.extend(self.pause(size.is_some()).filter(|_| self.peers() != Peers::Runs));
        Ok(doubts)
    }

    /// The value of a field, which must be the same in all headers that have it.
    fn agreed<T: PartialEq>(
        &'a self,
        field: impl Fn(&'a Header) -> Option<T>,
        describe: impl Fn(&T) -> String,
    ) -> Result<Option<T>> {
        let mut known: Vec<_> =
            self.processes.iter().filter_map(|it| Some((it.start, field(it.header)?))).collect();
        known.sort_by_key(|&(start, _)| start);
        let Some((_, latest)) = known.pop() else { return Ok(None) };
        if let Some((_, earlier)) = known.iter().find(|(_, value)| *value != latest) {
            let having = |value| self.list_where(|it| field(it.header).as_ref() == Some(value));
            bail!(
                "the files are of different jobs: {} wrote {}, and then {} wrote {}. {REMEDY}",
                describe(earlier),
                having(earlier),
                describe(&latest),
                having(&latest),
            );
        }
        Ok(Some(latest))
    }

    /// Finds the leftovers of a larger job that did not record its size.
    fn refuse_ranks_beyond(&self, size: u64) -> Result<()> {
        let is_beyond =
            |it: &Process<'_>| it.header.world_size.is_none() && it.rank() >= Some(size);
        ensure!(
            !self.processes.iter().any(is_beyond),
            "the files are of different jobs: the rank in {} is too high for the job of {} that \
             wrote {}. {REMEDY}",
            self.list_where(is_beyond),
            counted(size, "rank"),
            self.list_where(|it| it.header.world_size.is_some()),
        );
        Ok(())
    }

    fn missing_ranks(&self, size: u64) -> Option<String> {
        let ranks = self.ranks();
        let count = size - ranks.range(..size).count() as u64;
        let missing = (0..size).filter(|rank| !ranks.contains(rank));
        (count > 0).then(|| {
            format!(
                "{}: the job had {}, and the figures lack {}",
                self.list(&self.processes),
                counted(size, "rank"),
                shortened(missing.map(|rank| format!("rank {rank}")), count),
            )
        })
    }

    fn shared_ranks(&self) -> Result<Option<String>> {
        let mut ranked: Vec<_> = self.processes.iter().filter(|it| it.rank().is_some()).collect();
        ranked.sort_by_key(|process| (process.rank(), process.start));
        let mut sharing = Vec::new();
        for alike in ranked.chunk_by(|a, b| a.rank() == b.rank()).filter(|alike| alike.len() > 1) {
            // A child inherits its parent's rank, but begins while that is running.
            let (eldest, youngest) = (alike[0], alike[alike.len() - 1]);
            ensure!(
                youngest.start <= eldest.end || alike.iter().all(|it| it.header.job.is_some()),
                "the files are of different jobs: {} have the same rank, and were written by one \
                 process after another. {REMEDY}",
                self.list(alike.iter().copied()),
            );
            sharing.extend(alike);
        }
        Ok((!sharing.is_empty()).then(|| {
            let names = self.list(sharing);
            format!(
                "{names}: several processes have the same rank, so they may be of different jobs"
            )
        }))
    }

    /// One launcher tells all its processes the same things.
    fn unlike_launchers(&self) -> Option<String> {
        let told = |Process { header, .. }: &Process<'_>| {
            [header.rank.is_some(), header.world_size.is_some(), header.job.is_some()]
        };
        let most = self.processes.iter().map(told).max()?;
        self.processes.iter().any(|it| told(it) != most).then(|| {
            format!(
                "{} may be of another job than {}, for lack of a rank, job size or job ID",
                self.list_where(|it| told(it) != most),
                self.list_where(|it| told(it) == most),
            )
        })
    }

    /// Looks for a time at which no process ran, and which skewed clocks do not explain.
    fn pause(&self, is_size_known: bool) -> Option<String> {
        let mut by_start: Vec<_> = self.processes.iter().collect();
        by_start.sort_by_key(|process| process.start);
        let longest = |all: &[&Process<'_>]| all.iter().map(|it| it.end - it.start).max();
        let mut end = Duration::ZERO;
        for at in 1..by_start.len() {
            let (before, after) = by_start.split_at(at);
            end = end.max(before[at - 1].end);
            let pause = after[0].start.saturating_sub(end);
            if pause <= LONGEST_PAUSE {
                continue;
            }
            let hosts: BTreeSet<_> = before.iter().map(|it| &it.header.host).collect();
            let is_one_clock = after.iter().any(|it| hosts.contains(&it.header.host));
            // A skewed clock moves a run, but leaves its length as it is.
            let are_unlike = longest(before)?.abs_diff(longest(after)?) > LONGEST_PAUSE;
            if is_one_clock || (!is_size_known && (are_unlike || pause > LARGEST_SKEW)) {
                return Some(format!(
                    "{} ended {} before {} began, and may be of an earlier job",
                    self.list(before.iter().copied()),
                    counted(pause.as_secs(), "second"),
                    self.list(after.iter().copied()),
                ));
            }
        }
        None
    }

    fn list_where(&'a self, is_meant: impl Fn(&'a Process<'a>) -> bool) -> String {
        self.list(self.processes.iter().filter(|process| is_meant(process)))
    }
}
