//! A *recording* is one run of one build, cut down to what a comparison needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use devspan::__raw::{self as raw, Name, RawSummary};

use super::track::Track;
use crate::console::Progress;
use crate::run::Loader;
use crate::run::periods::{ByUnit, Unit};
use crate::selection::Selection;

pub struct Recording {
    /// That of its first file.
    pub name: String,
    pub warnings: Vec<String>,
    /// Only the profilers that recorded something.
    pub profilers: BTreeMap<Option<String>, Recorded>,
}

pub struct Recorded {
    pub unit: Unit,
    /// It has the labels that `--filter` hides too, since their work can explain the time of others.
    pub track: Track,
    pub shown: BTreeSet<Name>,
    pub has_activity: bool,
}

impl Recording {
    pub fn load(files: &[PathBuf], selection: &Selection, progress: &mut Progress) -> Result<Self> {
        let mut loader = Loader::new(selection);
        let mut tracks = BTreeMap::<Option<Arc<str>>, ByUnit<Track>>::new();
        for file in files {
            let mut add = |line: &RawSummary| {
                tracks.entry(line.profiler.clone()).or_default()[Unit::of(line)].add(line);
            };
            loader.read_each(file, progress, Some(&mut add))?;
        }
        let run = loader.finish()?;

        let name = run.sources[0].name.clone();
        let mut profilers = BTreeMap::new();
        for profile in run.profiles.iter().filter(|profile| !profile.summary.is_empty()) {
            let (summary, unit) = (&profile.summary, profile.periods.main_unit());
            // The unfinished rest of a run is left out, whichever unit it has.
            ensure!(
                Unit::ALL.iter().any(|&unit| profile.periods.finished(unit) == 0),
                "windows cannot be compared with iterations, and the run of {name} has both. \
                 Pick one kind with --iterations, or record it with one DEVSPAN_WINDOW throughout",
            );
            let mut by_unit = tracks.remove(&summary.profiler().map(Arc::from)).unwrap_or_default();
            let recorded = Recorded {
                unit,
                track: std::mem::take(&mut by_unit[unit]),
                shown: summary.rows().iter().map(|row| raw::parts_of_row(row).0.clone()).collect(),
                has_activity: summary.activity().is_some(),
            };
            profilers.insert(summary.profiler().map(String::from), recorded);
        }
        Ok(Self { name, warnings: run.warnings, profilers })
    }
}

/// Fails unless each profiler has one unit in all of `runs`.
pub fn ensure_alike<'a>(runs: impl Iterator<Item = &'a Recording>) -> Result<()> {
    let mut first = BTreeMap::new();
    for Recording { name, profilers, .. } in runs {
        for (profiler, &Recorded { unit, .. }) in profilers {
            let (other_unit, other) = *first.entry(profiler).or_insert((unit, name));
            ensure!(
                unit == other_unit,
                "windows cannot be compared with iterations: {other} has {other_unit}s, and {name} \
                 has {unit}s. Record both with the same DEVSPAN_WINDOW, or both without it",
            );
        }
    }
    Ok(())
}
