//! Reads the files of a run one after another, and adds up the selected lines of each profiler.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use devspan::__raw::{self as raw, Name, RawSummary};
use devspan::Summary;

use super::extremes::Extremes;
use super::gpus::Gpus;
use super::history::History;
use super::job::Job;
use super::open::Ends;
use super::own_active::OwnActive;
use super::periods::{ByUnit, Periods, Unit};
use super::ranks::Ranks;
use super::totals::{self, Totals};
use super::{Profile, Run, excerpt, inputs};
use crate::console::{Progress, counted};
use crate::file::{self, Iteration, Source};
use crate::filter::{Picked, unkeyed};
use crate::selection::Selection;

/// The files of a run so far.
pub struct Loader<'a> {
    selection: &'a Selection,
    keeps_history: bool,
    /// The names of all rows, events and open calls, which `--filter` is read against.
    names: HashSet<Name>,
    sources: Vec<Source>,
    profilers: BTreeMap<Option<Arc<str>>, Gathered>,
    /// How many lines were left out for each reason.
    objections: BTreeMap<&'static str, u64>,
    left_out: Periods,
    /// Whether `--iterations` has made some active time partial.
    has_shared_ends: bool,
}

/// What has been read of the profilers of one name.
#[derive(Default)]
struct Gathered {
    totals: Totals,
    periods: Periods,
    /// A window's times say nothing about an iteration's, so each unit has its own.
    histories: ByUnit<History>,
    extremes: ByUnit<Extremes>,
    ends: Ends,
    ranks: Ranks,
    /// The totals of each file that has activity. Which files are one rank is known only at the end.
    watched_files: Vec<(usize, RawSummary)>,
    /// How many lines went into it, and the iteration number of the last.
    lines: u64,
    last_number: u64,
}

impl<'a> Loader<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        Self {
            selection,
            keeps_history: false,
            names: HashSet::new(),
            sources: Vec::new(),
            profilers: BTreeMap::new(),
            objections: BTreeMap::new(),
            left_out: Periods::default(),
            has_shared_ends: false,
        }
    }

    /// Keeps all that plots need.
    pub fn for_plots(selection: &'a Selection) -> Self {
        Self { keeps_history: true, ..Self::new(selection) }
    }

    pub fn read(&mut self, path: &Path, progress: &mut Progress) -> Result<()> {
        self.read_each(path, progress, None)
    }

    /// Also shows `watcher` each selected period, before `--filter`. It gets an unfinished period
    /// only if there is no finished one.
    pub fn read_each(
        &mut self,
        path: &Path,
        progress: &mut Progress,
        mut watcher: Option<&mut dyn FnMut(&RawSummary)>,
    ) -> Result<()> {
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
            self.names.extend(summary.open.iter().map(|call| call.0.name.clone()));
            gathered.ends.add(file, standing.profiler_id, &mut summary);
            has_iterations |= !summary.is_window;

            // An unfinished iteration is unlike the others, unless there are no others.
            let is_comparable = !standing.is_unfinished || totals.iterations() == 0;
            let is_one_period = summary.totals_of.is_none();
            if let Some(watcher) = watcher.as_mut().filter(|_| is_comparable && is_one_period) {
                watcher(&totals::by_path(&summary));
            }
            if self.keeps_history && is_one_period {
                let (unit, line) = (Unit::of(&summary), totals::by_path(&summary));
                let add_to = |history: &mut History| {
                    history.add(&line, file, |label| self.selection.may_pick(label));
                };
                if is_comparable {
                    add_to(&mut gathered.histories[unit]);
                    let mut alone = History::default();
                    add_to(&mut alone);
                    gathered.extremes[unit].add(alone);
                } else {
                    gathered.extremes[unit].add_unfinished(&line);
                }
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
            self.names.extend(summary.paths.iter().map(|path| path.name.clone()));
            self.names.extend(summary.events.0.keys().map(|event| unkeyed(event)));
            // A window needs no correction: the overlap that it records is among its own iterations.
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
        let picked = self.selection.among(&self.names)?;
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
        let finish = |(name, it): (_, Gathered)| it.finish(name, selection, &picked, &job);
        let mut profiles = profilers.into_iter().map(finish).collect::<Result<Vec<_>>>()?;
        if profiles.iter().any(Profile::has_content) {
            profiles.retain(Profile::has_content);
        } else {
            warnings.push(format!("{}: no span or event to show", sources[0].name));
        }
        if profiles.is_empty() {
            profiles.push(Gathered::default().finish(None, selection, &picked, &job)?);
        }

        for profile in &profiles {
            warnings.extend(profile.unevenness(rank_count));
        }
        let peers = job.peers();
        Ok(Run { rank_names, rank_count, peers, sources, profiles, warnings })
    }
}

impl Gathered {
    fn finish(
        self,
        profiler: Option<Arc<str>>,
        selection: &Selection,
        picked: &Picked,
        job: &Job<'_>,
    ) -> Result<Profile> {
        let Self {
            totals,
            periods,
            mut histories,
            mut extremes,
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
                    gpus.add(only, &unfiltered, picked)
                }
                _ => {
                    for (file, totals) in by_rank(watched_files, first_files)? {
                        gpus.add(file, &Summary::from_raw(totals.finish()), picked);
                    }
                }
            }
        }

        summary.parts.retain(|part| picked.has(&summary.paths[part.path].name));
        summary.events.0.retain(|name, _| picked.has(&unkeyed(name)));
        let open = ends.finish(job, |name| picked.has(name));
        if job.processes.len() == 1 {
            summary.open = open.iter().map(|it| it.call.clone()).collect();
        }
        let summary = Summary::from_raw(summary);
        let mut history = std::mem::take(&mut histories[periods.main_unit()]);
        history.labels.retain(|name, _| picked.has(name));
        let extremes = std::mem::take(&mut extremes[periods.main_unit()]);
        let key_sums = raw::key_sums(&summary);
        Ok(Profile { summary, key_sums, periods, history, extremes, open, ranks, gpus, own_active })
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
