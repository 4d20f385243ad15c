//! The *gate* is what `diff` and `compare` have in common: their options, output and exit status.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use super::comparison::{Comparison, Limits, Verdict};
use super::recording::{self, Recording};
use super::shift::Design;
use super::sides::Sides;
use super::{judge, markdown, page, table};
use crate::selection::Selection;
use crate::{console, destination, json};

/// By how much two single runs of one build are taken to differ, unless `--drift` says.
const USUAL_DRIFT: f64 = 0.07;

#[derive(clap::Args)]
pub struct Gate {
    /// Exit with 1 if a label or the iteration is slower by more than this, and beyond the noise
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_over: Option<f64>,

    /// Never fail on a label that takes less than this share of the largest label's time
    #[arg(long, value_name = "PERCENT", value_parser = percent, default_value = "1%")]
    min_share: f64,

    /// [default: by the extension of --output, or else table]
    #[arg(short, long)]
    format: Option<Format>,

    /// Write to this file, and print the table. diff.html is a flame graph coloured by change
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

impl Gate {
    fn format(&self) -> Format {
        let of_name = || destination::format_of(self.output.as_ref()?);
        self.format.or_else(of_name).unwrap_or(Format::Table)
    }

    /// Finds what is wrong with `--output` before the work is done.
    pub fn check_destination<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        match &self.output {
            Some(output) => destination::check(output, inputs),
            None if self.format() == Format::Html => destination::refuse_terminal("diff.html"),
            None => Ok(()),
        }
    }

    /// `risk` is the chance that any interval misses the truth.
    pub fn judge<'a>(
        &self,
        builds: [&'a [Recording]; 2],
        design: Design,
        drift: Option<f64>,
        risk: f64,
    ) -> Result<Comparison<'a>> {
        recording::ensure_alike(builds.into_iter().flatten())?;
        let Self { fail_over, min_share, .. } = *self;
        let limits = Limits { fail_over, drift: drift.unwrap_or(USUAL_DRIFT), min_share };
        let comparison = judge::compare(builds, design, limits, risk);
        // A gate that could not look must not pass.
        ensure!(
            fail_over.is_none() || comparison.rows().any(|row| row.verdict != Verdict::Unknown),
            "nothing can be judged: no label has a time in two or more {} of both builds. \
             If the program has no loop to call end_iteration() in, compare repeated runs",
            comparison.periods(),
        );
        Ok(comparison)
    }

    /// Prints or writes the comparison, and gives the exit status.
    pub fn conclude(
        &self,
        comparison: &Comparison<'_>,
        builds: [&[Recording]; 2],
    ) -> Result<ExitCode> {
        let room = console::terminal_width();
        let text = match self.format() {
            Format::Table => table::render(comparison, room.filter(|_| self.output.is_none())),
            Format::Json => json::document(comparison)?,
            Format::Markdown => markdown::render(comparison),
            Format::Html => page::render(comparison, &Sides::of_each_profiler(builds)),
        };
        match &self.output {
            Some(path) => {
                destination::write(path, &text)?;
                console::print(&table::render(comparison, room))?;
            }
            None => console::print(&text)?,
        }
        Ok(ExitCode::from(u8::from(comparison.count(Verdict::Regression) > 0)))
    }
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    // A bare 0.05 could mean 5% as well as 0.05%.
    let number = text.strip_suffix('%').or((text == "0").then_some(text));
    let number = number.and_then(|number| number.trim().parse::<f64>().ok());
    let number = number.filter(|number| (0.0..f64::INFINITY).contains(number));
    number.map(|number| number / 100.0).ok_or("expected a percentage with its sign, such as 5%")
}
