//! Time per window cannot be compared with time per iteration.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::run::Run;
use crate::run::periods::Unit;

/// Fails unless each profiler has one unit in all of `runs`.
pub fn ensure_alike<'a>(runs: impl Iterator<Item = &'a Run>) -> Result<()> {
    let mut first = BTreeMap::new();
    for run in runs {
        for profile in &run.profiles {
            let (periods, name) = (profile.periods, &run.sources[0].name);
            // The unfinished rest of a run is left out, whichever unit it has.
            ensure!(
                Unit::ALL.iter().any(|&unit| periods.finished(unit) == 0),
                "windows cannot be compared with iterations, and the run of {name} has both. \
                 Pick one kind with --iterations, or record it with one DEVSPAN_WINDOW throughout",
            );
            if profile.summary.is_empty() {
                continue;
            }
            let unit = periods.main_unit();
            let (other_unit, other) =
                *first.entry(profile.summary.profiler()).or_insert((unit, name));
            ensure!(
                unit == other_unit,
                "windows cannot be compared with iterations: {other} has {other_unit}s, and {name} \
                 has {unit}s. Record both with the same DEVSPAN_WINDOW, or both without it",
            );
        }
    }
    Ok(())
}
