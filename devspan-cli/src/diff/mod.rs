//! `devspan diff`

mod batches;
mod compare;
mod kinship;
mod shift;
mod table;
mod unit;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::console::{self, Progress};
use crate::json;
use crate::run::{Loader, Run, inputs, job};
use crate::selection::Selection;
use compare::{Limits, Verdict};
use shift::FEWEST_REPEATS;

#[derive(clap::Args)]
#[command(after_help = "\
Two single runs cannot show how much one process differs from the next. For a gate, alternate \
the builds, five runs or more of each, and give two folders.

Exit status: 1 for a regression under --fail-over, 2 for an error, else 0.")]
pub struct Options {
    /// The old build's run file, or a folder of its ranks or repeated runs
    base: PathBuf,
    /// The same for the new build
    new: PathBuf,

    /// Exit with 1 if a label is slower by more than this, and beyond the noise
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_over: Option<f64>,

    /// By how much two single runs of one build can differ on a calm machine
    #[arg(long, value_name = "PERCENT", value_parser = percent, default_value = "7%")]
    drift: f64,

    /// Never fail on a label that takes less than this share of the largest label's time
    #[arg(long, value_name = "PERCENT", value_parser = percent, default_value = "1%")]
    min_share: f64,

    #[arg(short, long, default_value = "table")]
    format: Format,

    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let Options { fail_over, drift, min_share, ref selection, .. } = *options;
    let base = inputs::expand(std::slice::from_ref(&options.base))?;
    let new = inputs::expand(std::slice::from_ref(&options.new))?;
    let mut progress = inputs::progress_through(base.iter().chain(&new));
    let (base, new) =
        (load(&base, selection, &mut progress)?, load(&new, selection, &mut progress)?);
    drop(progress);
    base.iter().chain(&new).flat_map(|run| &run.warnings).for_each(|it| console::warn(it));

    let runs = base.len() + new.len();
    ensure!(
        runs == 2 || runs >= FEWEST_REPEATS,
        "{} base and {} new runs are too few to measure their spread. \
         Give one a side, or at least {FEWEST_REPEATS} in all",
        base.len(),
        new.len(),
    );

    unit::ensure_alike(base.iter().chain(&new))?;
    let comparison = compare::compare(&base, &new, Limits { fail_over, drift, min_share });
    // A gate that could not look must not pass.
    ensure!(
        fail_over.is_none() || comparison.changes().any(|it| it.verdict != Verdict::Unknown),
        "nothing can be judged: no label has a time in two or more {} of both builds. \
         If the program has no loop to call end_iteration() in, give folders of repeated runs",
        comparison.periods(),
    );
    console::print(&match options.format {
        Format::Table => table::render(&comparison),
        Format::Json => json::document(&comparison)?,
    })?;
    Ok(ExitCode::from(u8::from(comparison.count(Verdict::Regression) > 0)))
}

fn load(files: &[PathBuf], selection: &Selection, progress: &mut Progress) -> Result<Vec<Run>> {
    let runs = match files {
        // A single file may be a pipe, which can be read only once.
        [_] => vec![vec![0]],
        _ => {
            let sources = files.iter().map(|path| inputs::beginning(path));
            job::runs(&sources.collect::<Result<Vec<_>>>()?)?
        }
    };
    let load_run = |run: Vec<usize>| {
        let mut loader = Loader::new(selection, true);
        run.into_iter().try_for_each(|file| loader.read(&files[file], progress))?;
        loader.finish()
    };
    runs.into_iter().map(load_run).collect()
}

fn percent(text: &str) -> Result<f64, &'static str> {
    // A bare 0.05 could mean 5% as well as 0.05%.
    let number = text.strip_suffix('%').or((text == "0").then_some(text));
    let number = number.and_then(|number| number.trim().parse::<f64>().ok());
    let number = number.filter(|number| (0.0..f64::INFINITY).contains(number));
    number.map(|number| number / 100.0).ok_or("expected a percentage with its sign, such as 5%")
}
