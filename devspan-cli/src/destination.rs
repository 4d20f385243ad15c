//! The file that `--output` names, for `report`, `diff` and `compare`.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

/// The format that has the extension of `output` as its name.
pub fn format_of<F: ValueEnum>(output: &Path) -> Option<F> {
    F::from_str(output.extension()?.to_str()?, true).ok()
}

/// Finds what is wrong with `output` before the work is done.
pub fn check<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let (name, existing) = (output.display(), output.canonicalize().ok());
    ensure!(
        existing.is_none() || inputs.into_iter().all(|file| file.canonicalize().ok() != existing),
        "--output would overwrite the run file {name}",
    );
    let folder = output.parent().filter(|folder| *folder != Path::new(""));
    ensure!(folder.is_none_or(Path::is_dir), "cannot write {name}: its folder does not exist");
    ensure!(!output.is_dir(), "cannot write {name}: it is a folder");
    Ok(())
}

/// For a page without `--output`. `example` is the file name to suggest.
pub fn refuse_terminal(example: &str) -> Result<()> {
    ensure!(
        !io::stdout().is_terminal(),
        "a page is of no use on a terminal. Add --output {example}"
    );
    Ok(())
}

/// Writes `text` without its colours.
pub fn write(output: &Path, text: &str) -> Result<()> {
    fs::write(output, anstream::adapter::strip_str(text).to_string())
        .with_context(|| format!("cannot write {}", output.display()))
}
