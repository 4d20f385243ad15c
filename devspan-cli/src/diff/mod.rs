//! `devspan diff`: says for each label whether the *new* build is slower than the *base*.
//!
//! Each run is read into a `Recording`, which keeps each label's times over its *periods*, the
//! iterations or windows. `listing` chooses the rows, and `basis` what their times are divided by.
//! `shift` estimates each change with an interval, and `judge` gives it a verdict. The resulting
//! `Comparison` is shown as a table, JSON, Markdown or a page.

// Imports run one way: each group uses only those before it.
mod series;
mod tree;

mod shift;
mod track;

mod recording;

mod comparison;
mod sides;

mod basis;

mod listing;
mod wording;

mod flame;
mod judge;

mod markdown;
mod page;
mod table;

mod gate;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::console::{self, Progress};
use crate::run::{inputs, job};
use crate::selection::Selection;
pub use gate::Gate;
pub use judge::RISK;
pub use recording::Recording;
pub use shift::Design;
use shift::FEWEST_REPEATS;

#[derive(clap::Args)]
#[command(after_help = "\
Two single runs cannot show how much one process differs from the next. For a gate, use \
`devspan compare`, or alternate the builds yourself and give two folders.

Exit status: 1 for a regression under --fail-over, 2 for an error, else 0.")]
pub struct Options {
    /// The old build's run file, or a folder of its ranks or repeated runs
    base: PathBuf,
    /// The same for the new build
    new: PathBuf,

    /// By how much two single runs of one build can differ on a calm machine [default: 7%]
    #[arg(long, value_name = "PERCENT", value_parser = gate::percent)]
    drift: Option<f64>,

    #[command(flatten)]
    gate: Gate,
}

pub fn run(Options { base, new, drift, gate }: &Options) -> Result<ExitCode> {
    let base = inputs::expand(std::slice::from_ref(base))?;
    let new = inputs::expand(std::slice::from_ref(new))?;
    gate.check_destination(base.iter().chain(&new))?;
    let mut progress = inputs::progress_through(base.iter().chain(&new));
    let base = load(&base, &gate.selection, &mut progress)?;
    let new = load(&new, &gate.selection, &mut progress)?;
    drop(progress);
    for warning in base.iter().chain(&new).flat_map(|run| &run.warnings) {
        console::warn(warning);
    }

    let runs = base.len() + new.len();
    ensure!(
        runs == 2 || runs >= FEWEST_REPEATS,
        "{} base and {} new runs are too few to measure their spread. \
         Give one a side, or at least {FEWEST_REPEATS} in all",
        base.len(),
        new.len(),
    );
    let design = if runs == 2 { Design::Single } else { Design::Repeated };
    let builds = [&base[..], &new[..]];
    gate.conclude(&gate.judge(builds, design, *drift, RISK)?, builds)
}

fn load(
    files: &[PathBuf],
    selection: &Selection,
    progress: &mut Progress,
) -> Result<Vec<Recording>> {
    let runs = match files {
        // A single file may be a pipe, which can be read only once.
        [_] => vec![vec![0]],
        _ => {
            let sources = files.iter().map(|path| inputs::beginning(path));
            job::runs(&sources.collect::<Result<Vec<_>>>()?)?
        }
    };
    let load_run = |run: Vec<usize>| {
        let files: Vec<_> = run.into_iter().map(|file| files[file].clone()).collect();
        Recording::load(&files, selection, progress)
    };
    runs.into_iter().map(load_run).collect()
}
