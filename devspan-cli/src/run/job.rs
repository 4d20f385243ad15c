//! Whether files belong together.
//!
//! A *job* is the processes that one launch started, each with its *rank*. A *process* writes one
//! file, or several in turn. A job replaces only the files whose names it uses, so a folder can
//! also hold those of an earlier job, and copies. What is sure to be wrong is an error, and what
//! may be is a *doubt*, which becomes a warning.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use devspan::__raw::run_file::Header;
use devspan::__raw::text;

use crate::console::counted;
use crate::file::{Mark, Source};

/// How long after one rank has ended another of the same job may begin.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How far the clocks of two hosts may differ.
const LARGEST_SKEW: Duration = Duration::from_secs(24 * 60 * 60);
/// Files give their start in whole milliseconds.
const ROUNDING: Duration = Duration::from_millis(2);
/// In one list of a message.
const MOST_NAMES: usize = 8;

const REMEDY: &str = "Give the files of one job only";

/// The files that are said to be one job.
pub struct Job<'a> {
    sources: &'a [Source],
    pub processes: Vec<Process<'a>>,
}

/// What several processes are to each other.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Peers {
    Ranks,
    /// They have no ranks, and some ran at the same time.
    Processes,
    /// They have no ranks, and ran one after another.
    Runs,
}

impl Peers {
    pub fn one(self) -> &'static str {
        ["rank", "process", "run"][self as usize]
    }

    pub fn many(self) -> &'static str {
        ["ranks", "processes", "runs"][self as usize]
    }
}

pub struct Process<'a> {
    /// Indices into the sources, in the order of writing.
    files: Vec<usize>,
    /// That of the first file.
    header: &'a Header,
    /// Since 1970, by its host's clock.
    start: Duration,
    end: Duration,
}

/// Sorts the files of repeated jobs into runs. The first process of each rank is the first run, and
/// so on. A process without a rank is a whole run.
pub fn runs(sources: &[Source]) -> Result<Vec<Vec<usize>>> {
    let mut all = Job::of(sources)?;
    all.processes.sort_by_key(|process| &process.header.job);
    let mut runs = Vec::<Vec<&Process<'_>>>::new();
    let mut runs_of_rank = BTreeMap::<_, usize>::new();
    for process in &all.processes {
        let earlier = runs_of_rank.entry(process.header.rank).or_default();
        if *earlier == runs.len() {
            runs.push(Vec::new());
        }
        runs[*earlier].push(process);
        *earlier += 1;
    }
    if let Some(short) = runs.iter().find(|run| run.len() < runs[0].len()) {
        let is_lacking = |it: &&Process<'_>| short.iter().all(|its| its.rank() != it.rank());
        bail!(
            "the files do not make whole runs: {} would be a run that lacks the ranks of {}. \
             Some may be left from another job",
            all.list(short.iter().copied()),
            all.list(runs[0].iter().copied().filter(is_lacking)),
        );
    }
    Ok(runs.iter().map(|run| run.iter().flat_map(|it| it.files.clone()).collect()).collect())
}

impl<'a> Job<'a> {
    /// Finds the processes, in the order of their first files. Fails on a copy.
    pub fn of(sources: &'a [Source]) -> Result<Self> {
        let mut namesakes = BTreeMap::<_, Vec<usize>>::new();
        for (file, Source { header, .. }) in sources.iter().enumerate() {
            let Header { host, pid, command, rank, world_size, job, .. } = header;
            namesakes.entry((host, pid, command, rank, world_size, job)).or_default().push(file);
        }
        let mut processes = Vec::new();
        for mut files in namesakes.into_values() {
            files.sort_by_key(|&file| {
                let Source { header, first, .. } = &sources[file];
                (header.start_unix_ms, header.file_number, first.map(|it| (it.iteration, it.wall)))
            });
            for pair in files.windows(2) {
                let (one, other) = (&sources[pair[0]], &sources[pair[1]]);
                ensure!(
                    !is_copy(one, other),
                    "{} and {} are copies of one file, which would count twice. Give only one",
                    one.name,
                    other.name,
                );
            }
            let each = files.chunk_by(|&one, &next| is_continued(&sources[one], &sources[next]));
            processes.extend(each.map(|files| Process::new(files, sources)));
        }
        processes.sort_by_key(|process| process.files[0]);
        Ok(Self { sources, processes })
    }

    pub fn peers(&self) -> Peers {
        let mut by_start: Vec<_> = self.processes.iter().collect();
        by_start.sort_by_key(|process| process.start);
        let overlap = |pair: &[&Process<'_>]| pair[0].end.saturating_sub(pair[1].start) > ROUNDING;
        match (self.ranks().is_empty(), by_start.windows(2).any(overlap)) {
            (false, _) => Peers::Ranks,
            (true, true) => Peers::Processes,
            (true, false) => Peers::Runs,
        }
    }

    /// For each file, the first file of its process.
    pub fn first_files(&self) -> Vec<usize> {
        let mut first_files = vec![0; self.sources.len()];
        for Process { files, .. } in &self.processes {
            files.iter().for_each(|&file| first_files[file] = files[0]);
        }
        first_files
    }

    /// What each file is called among the others.
    pub fn names(&self) -> Vec<String> {
        let are_distinct = self.ranks().len() == self.processes.len();
        let name = |Source { name, header, .. }: &Source| match header.rank {
            Some(rank) if are_distinct => {
                text::printable(&format!("rank {rank} on {}", header.host))
            }
            _ => text::printable(name),
        };
        self.sources.iter().map(name).collect()
    }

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

    fn ranks(&self) -> BTreeSet<u64> {
        self.processes.iter().filter_map(Process::rank).collect()
    }

    fn list_where(&'a self, is_meant: impl Fn(&'a Process<'a>) -> bool) -> String {
        self.list(self.processes.iter().filter(|process| is_meant(process)))
    }

    /// The names of their files.
    fn list<'p>(&self, processes: impl IntoIterator<Item = &'p Process<'p>>) -> String {
        let files: Vec<_> = processes.into_iter().flat_map(|process| &process.files).collect();
        shortened(files.iter().map(|&&file| self.sources[file].name.clone()), files.len() as u64)
    }
}

impl<'a> Process<'a> {
    /// In the order of writing.
    pub fn files(&self) -> &[usize] {
        &self.files
    }

    fn new(files: &[usize], sources: &'a [Source]) -> Self {
        let start = |source: &Source| Duration::from_millis(source.header.start_unix_ms);
        let (first, last) = (&sources[files[0]], &sources[files[files.len() - 1]]);
        let end = start(last).saturating_add(last.length);
        Self { files: files.into(), header: &first.header, start: start(first), end }
    }

    fn rank(&self) -> Option<u64> {
        self.header.rank
    }
}

/// Of two files with the same host, process ID, command and rank.
fn is_copy(one: &Source, other: &Source) -> bool {
    let stamp = |Source { header, .. }: &Source| (header.start_unix_ms, header.file_number);
    // Without numbers, only the contents tell apart two files that began in one millisecond.
    let is_known =
        one.header.file_number.is_some() || (one.first.is_some() && one.first == other.first);
    stamp(one) == stamp(other) && is_known
}

/// Whether one process wrote both. In containers, each run can get the same process ID.
fn is_continued(earlier: &Source, later: &Source) -> bool {
    let finished = |source: &Source| {
        let Mark { standing, iteration, .. } = source.first?;
        (!standing.is_unfinished).then_some((standing.profiler_id, iteration))
    };
    match (earlier.header.file_number, later.header.file_number) {
        (None, None) => finished(earlier).is_none() || finished(earlier) != finished(later),
        (Some(earlier), Some(later)) => earlier < later,
        _ => false,
    }
}

/// The first few of `count` items.
fn shortened(items: impl Iterator<Item = String>, count: u64) -> String {
    let shown = items.take(MOST_NAMES).collect::<Vec<_>>().join(", ");
    match count.saturating_sub(MOST_NAMES as u64) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
