//! Sorts run files into the processes that wrote them.
//!
//! A *job* is the processes that one launch started, each with its *rank*. A *process* writes one
//! file, or several in turn.

mod doubts;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use devspan::__raw::run_file::Header;
use devspan::__raw::text;

use crate::file::{Mark, Source};

/// Files give their start in whole milliseconds.
const ROUNDING: Duration = Duration::from_millis(2);
/// In one list of a message.
const MOST_NAMES: usize = 8;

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
            for &file in files {
                first_files[file] = files[0];
            }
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

    fn ranks(&self) -> BTreeSet<u64> {
        self.processes.iter().filter_map(Process::rank).collect()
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
