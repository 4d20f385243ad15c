//! Embeds each line of a text file, and prints one line of JSON for each.
//!
//! With `--features profile`, stderr also gets the times of each batch and a table of totals.

mod device;
mod hub;
mod input;
mod model;
mod model_files;
mod output;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use devspan::{Stream, span};

use crate::input::{Line, Lines};
use crate::model::Model;
use crate::model_files::ModelFiles;

/// Embeds each line of a text file, and prints one line of JSON for each.
#[derive(Parser)]
struct Args {
    /// UTF-8 text with one sentence or paragraph on each line
    file: PathBuf,

    /// A model's name on the Hugging Face hub, or a folder that holds its files
    #[arg(long, default_value = "sentence-transformers/all-MiniLM-L6-v2")]
    model: String,

    /// How many lines go through the model together
    #[arg(long, default_value = "32")]
    batch_size: NonZeroUsize,
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // Not `eprintln!`, which panics when stderr is a closed pipe.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<()> {
    // The input comes first, so that a wrong file costs no download.
    let mut lines = Lines::open(&args.file)?.peekable();
    ensure!(lines.peek().is_some(), "{} has no text", args.file.display());
    let files = ModelFiles::find(&args.model)?;

    let (device, stream) = device::open()?;
    let _current = stream.as_ref().map(Stream::make_current);
    let flush = devspan::flush_on_drop();

    // candle builds its spans while it loads a model, so this comes first.
    devspan::tracing::init()?;

    // Loading is an iteration of its own, or it would be charged to the first batch.
    let model = Model::load(&files, device)?;
    devspan::log_summary_with("[LOAD]");

    while lines.peek().is_some() {
        let batch: Vec<Line> = span!("read", host, {
            let batch = lines.by_ref().take(args.batch_size.get());
            batch.collect::<Result<_>>()?
        });
        let texts = batch.iter().map(|line| line.text.as_str()).collect();
        let embeddings = model.embed(texts)?;
        match output::write(io::stdout().lock(), &batch, &embeddings) {
            // The reader has all that it wants, as with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            written => written.context("cannot write the embeddings")?,
        }
        devspan::log_summary();
    }

    // Waits for the last GPU times, so that the table has them.
    drop(flush);
    let totals = devspan::totals();
    if !totals.is_empty() {
        let _ = writeln!(io::stderr(), "\n{totals}");
    }
    Ok(())
}
