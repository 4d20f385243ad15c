//! One run of a program: a file, or a file for each rank, added up.

pub mod clock;
pub mod excerpt;
pub mod gpus;
pub mod history;
pub mod inputs;
pub mod job;
pub mod open;
pub mod own_active;
pub mod periods;
pub mod ranks;
pub mod totals;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use devspan::__raw::{self as raw, RawSummary};
use devspan::Summary;

use crate::console::{Progress, counted};
use crate::file::{self, Iteration, Source};
use crate::selection::Selection;
use gpus::Gpus;
use history::History;
use job::Job;
use open::{Ends, Open};
use own_active::OwnActive;
use periods::{ByUnit, Periods, Unit};
use ranks::Ranks;
use totals::Totals;

pub struct Run {
    pub sources: Vec<Source>,
    /// What each source is called among the others: `rank 3 on node7`.
    pub rank_names: Vec<String>,
    /// Fewer than the sources if a process wrote several.
    pub rank_count: usize,
    /// At least one, with the global profiler first.
    pub profiles: Vec<Profile>,
    pub warnings: Vec<String>,
}

/// All that the profilers of one name recorded.
pub struct Profile {
    pub summary: Summary,
    /// Over all ranks.
    pub periods: Periods,
    /// Of the periods' main unit.
    pub history: History,
    /// Oldest first. For a single rank, the summary has them too.
    pub open: Vec<Open>,
    pub ranks: Ranks,
    pub gpus: Gpus,
    pub own_active: OwnActive,
}

/// The files of a run so far.
pub struct Loader<'a> {
    selection: &'a Selection,
    keeps_history: bool,
    sources: Vec<Source>,
    profilers: BTreeMap<Option<Arc<str>>, Gathered>,
    /// How many lines were left out for each reason.
    objections: BTreeMap<&'static str, u64>,
    left_out: Periods,
    /// Whether `--iterations` has made some active time partial.
    has_shared_ends: bool,
}

#[derive(Default)]
struct Gathered {
    totals: Totals,
    periods: Periods,
    /// A window's times say nothing about an iteration's, so each unit has its own.
    histories: ByUnit<History>,
    ends: Ends,
    ranks: Ranks,
    /// The totals of each file that has activity. Which files are one rank is known only at the end.
    watched_files: Vec<(usize, RawSummary)>,
    /// How many lines went into it, and the iteration number of the last.
    lines: u64,
    last_number: u64,
}

impl<'a> Loader<'a> {
    pub fn new(selection: &'a Selection, keeps_history: bool) -> Self {
        let (sources, profilers, objections, left_out, has_shared_ends) = Default::default();
        Self { selection, keeps_history, sources, profilers, objections, left_out, has_shared_ends }
    }

    pub fn read(&mut self, path: &Path, progress: &mut Progress) -> Result<()> {
        let file = self.sources.len();
        let mut own_totals = BTreeMap::<_, Totals>::new();
        let (mut is_excerpt, mut has_iterations) = (false, false);
        let source = file::read(&inputs::name(path), inputs::open(path, progress)?, |iteration| {
            is_excerpt |= !self.selection.is_in_range(iteration.summary.iteration);
            if let Some(objection) = self.selection.objection(&iteration) {
                *self.objections.entry(objection).or_default() += 1;
                self.left_out.add(&iteration.summary, 1);
                return Ok(());
            }
            let Iteration { mut summary, standing } = iteration;
            let totals = own_totals.entry(summary.profiler.clone()).or_default();
            let gathered = self.profilers.entry(summary.profiler.clone()).or_default();
            (gathered.lines, gathered.last_number) = (gathered.lines + 1, summary.iteration);
            gathered.ends.add(file, standing.profiler_id, &mut summary);
            has_iterations |= !summary.is_window;

            // An unfinished iteration is unlike the others, unless there are no others.
            let is_comparable = !standing.is_unfinished || totals.iterations() == 0;
            if self.keeps_history && is_comparable && summary.totals_of.is_none() {
                gathered.histories[Unit::of(&summary)].add(
                    &totals::by_path(&summary),
                    file,
                    |label| self.selection.allows(label),
                );
            }
            totals::extend_back(&mut summary, totals.wall(), self.selection.with_warmup);
            let iterations = summary.totals_of.unwrap_or((!standing.is_unfinished).into());
            gathered.periods.add(&summary, iterations);
            totals.add(summary, iterations)
        })?;
        self.sources.push(source);

        for (profiler, totals) in own_totals {
            let gathered = self.profilers.entry(profiler).or_default();
            let (iterations, mut summary) = (totals.iterations(), totals.finish());
            // What a window's work shares, it shares with the iterations inside the window.
            if has_iterations && self.selection.is_one_iteration() {
                excerpt::forget_other_iterations(&mut summary);
            } else if has_iterations && is_excerpt {
                self.has_shared_ends |= excerpt::doubt_shared_ends(&mut summary, iterations);
            }
            gathered.ranks.add(file, &Summary::from_raw(summary.clone()), iterations);
            gathered
                .watched_files
                .extend(summary.activity.is_some().then(|| (file, summary.clone())));
            gathered.totals.add(summary, iterations)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Run> {
        let Self { selection, sources, profilers, objections, left_out, has_shared_ends, .. } =
            self;
        if profilers.is_empty() && !objections.is_empty() {
            let reasons = objections.iter().map(|(reason, count)| format!("{count} {reason}"));
            let reasons = reasons.collect::<Vec<_>>().join("; ");
            let unit = if left_out.is_mixed() {
                "iteration or window"
            } else {
                left_out.main_unit().noun()
            };
            bail!("{}: no {unit} is selected: {reasons}", sources[0].name);
        }
        let mut warnings: Vec<_> = sources.iter().flat_map(|it| it.warnings.clone()).collect();
        let job = Job::of(&sources)?;
        warnings.extend(job.doubts()?);
        warnings.extend(has_shared_ends.then(|| {
            "some work ran beside that of other iterations, which --iterations may have left out, \
             so its total active time is a lower bound. Choose one iteration, or a longer range"
                .into()
        }));

        let (rank_names, rank_count) = (job.names(), job.processes.len());
        let finish = |(name, it): (_, Gathered)| it.finish(name, selection, &job);
        let mut profiles = profilers.into_iter().map(finish).collect::<Result<Vec<_>>>()?;
        if profiles.iter().any(Profile::has_content) {
            profiles.retain(Profile::has_content);
        } else {
            warnings.push(format!("{}: no span or event to show", sources[0].name));
        }
        if profiles.is_empty() {
            profiles.push(Gathered::default().finish(None, selection, &job)?);
        }

        for profile in &profiles {
            warnings.extend(profile.unevenness(rank_count));
        }
        Ok(Run { rank_names, rank_count, sources, profiles, warnings })
    }
}

impl Gathered {
    fn finish(
        self,
        profiler: Option<Arc<str>>,
        selection: &Selection,
        job: &Job<'_>,
    ) -> Result<Profile> {
        let Self {
            totals,
            periods,
            mut histories,
            ends,
            mut ranks,
            watched_files,
            lines,
            last_number,
        } = self;
        let first_files = &job.first_files();
        ranks.join(first_files);
        let iterations = totals.iterations();
        // Before the filter, since an estimate rests on the labels around it.
        let mut summary = raw::estimated(RawSummary { profiler, ..totals.finish() });
        summary.is_window = periods.main_unit() == Unit::Window;
        let is_rotated = first_files.iter().enumerate().any(|(file, &first)| file != first);
        if is_rotated {
            // A call that began before one file did so in the file before.
            let wall = summary.wall;
            totals::extend_back(&mut summary, wall, selection.with_warmup);
        }
        if lines == 1 && iterations == 1 {
            (summary.iteration, summary.totals_of) = (last_number, None);
        }

        let (mut gpus, mut own_active) = (Gpus::default(), OwnActive::default());
        if summary.activity.is_some() {
            let unfiltered = Summary::from_raw(summary.clone());
            own_active = OwnActive::above(&unfiltered.tree());
            match ranks.iterations.first_key_value() {
                Some((&only, _)) if ranks.iterations.len() == 1 => {
                    gpus.add(only, &unfiltered, selection)
                }
                _ => {
                    for (file, totals) in by_rank(watched_files, first_files)? {
                        gpus.add(file, &Summary::from_raw(totals.finish()), selection);
                    }
                }
            }
        }

        summary.parts.retain(|part| selection.allows(&summary.paths[part.path].name.label));
        summary.events.0.retain(|name, _| selection.allows(name));
        let open = ends.finish(job, |label| selection.allows(label));
        if job.processes.len() == 1 {
            summary.open = open.iter().map(|it| it.call.clone()).collect();
        }
        let summary = Summary::from_raw(summary);
        let history = std::mem::take(&mut histories[periods.main_unit()]);
        Ok(Profile { summary, periods, history, open, ranks, gpus, own_active })
    }
}

/// `first_files` has, for each file, the first one of its rank.
fn by_rank(
    files: Vec<(usize, RawSummary)>,
    first_files: &[usize],
) -> Result<BTreeMap<usize, Totals>> {
    let mut ranks = BTreeMap::<_, Totals>::new();
    for (file, summary) in files {
        let iterations = summary.totals_of.unwrap_or(0);
        ranks.entry(first_files[file]).or_default().add(summary, iterations)?;
    }
    Ok(ranks)
}

impl Run {
    /// What `file` is called among the others, unless all are of one rank.
    pub fn rank_name(&self, file: usize) -> Option<&str> {
        (self.rank_count > 1).then(|| &*self.rank_names[file])
    }
}

impl Profile {
    /// A run that hung in its first span has nothing but that.
    fn has_content(&self) -> bool {
        !self.summary.is_empty() || !self.open.is_empty()
    }

    fn unevenness(&self, ranks: usize) -> Option<String> {
        let counts = &self.ranks.iterations;
        let fewest = if counts.len() < ranks { 0 } else { *counts.values().min()? };
        let most = *counts.values().max()?;
        let whose = self.summary.profiler().map(|name| format!(" of profiler {name}"));
        (fewest < most).then(|| {
            let most = match self.periods.is_mixed() {
                true => format!("{most} iterations and windows"),
                false => counted(most, self.periods.main_unit().noun()),
            };
            format!(
                "the files have from {fewest} to {most}{}, so their totals are not alike. \
                 --iterations picks a range that all have",
                whose.unwrap_or_default(),
            )
        })
    }
}
