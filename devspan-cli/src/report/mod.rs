//! `devspan report`: adds up the files of one run, and shows them as a table, Markdown, CSV, JSON,
//! folded stacks or an HTML page.

mod activity;
mod call_tables;
mod calls;
mod csv;
mod figures;
mod folded;
mod frames;
mod gpu_table;
mod html;
mod order;
mod plots;
mod straggler;
mod table;
mod waiting;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::run::clock::Clock;
use crate::run::{Loader, inputs};
use crate::selection::Selection;
use crate::{console, destination, json, markdown};
use order::Order;

#[derive(clap::Args)]
pub struct Options {
    /// Run files, folders of them, or - for standard input. Several are added up, and compared
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// [default: the extension of --output, or else table]
    #[arg(short, long)]
    format: Option<Format>,

    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The clock of folded stacks, of the page as it opens, and of --sort self, mean, p99 and max
    #[arg(long, default_value = "host")]
    clock: Clock,

    /// In a table, list the three longest calls of each label, also those without a tag
    #[arg(long)]
    slowest: bool,

    /// Fit a table into this many columns. 0 leaves it whole [default: the terminal's, or COLUMNS]
    #[arg(long, value_name = "N")]
    width: Option<usize>,

    #[command(flatten)]
    order: Order,

    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    #[value(alias = "md")]
    Markdown,
    Csv,
    Json,
    Folded,
    Html,
}

pub fn run(options: &Options) -> Result<()> {
    let Options { output, clock, order, selection, .. } = options;
    let of_name = || destination::format_of(output.as_ref()?);
    let format = options.format.or_else(of_name).unwrap_or(Format::Table);
    ensure!(
        !order.is_chosen() || !matches!(format, Format::Folded | Format::Html),
        "--sort and --top are for a table, CSV or JSON. --filter picks labels in any format",
    );
    ensure!(
        *clock != Clock::Active || !order.is_by_single_calls(),
        "active time is known only in total, so it has no mean, p99 or max to sort by",
    );
    ensure!(
        !options.slowest || format != Format::Folded,
        "folded stacks have no single calls. --slowest is for a table, and the other formats \
         always have them",
    );
    ensure!(options.width.is_none() || format == Format::Table, "--width is for a table");
    let files = inputs::expand(&options.files)?;
    match output {
        Some(output) => destination::check(output, &files)?,
        None if format == Format::Html => destination::refuse_terminal("report.html")?,
        None => {}
    }

    let mut loader = match format {
        Format::Html => Loader::for_plots(selection),
        _ => Loader::new(selection),
    };
    let mut progress = inputs::progress_through(&files);
    for file in &files {
        loader.read(file, &mut progress)?;
    }
    drop(progress);
    let run = loader.finish()?;
    for warning in &run.warnings {
        console::warn(warning);
    }

    let sections = || table::sections(&run, order, *clock, options.slowest);
    let text = match format {
        Format::Table => table::render(sections(), room(options)),
        Format::Markdown => markdown::render(sections()),
        Format::Csv => csv::render(&run, order, *clock)?,
        Format::Json => json::document(&figures::Report::new(&run, order, *clock))?,
        Format::Folded => folded::render(&run, *clock)?,
        Format::Html => html::render(&run, *clock)?,
    };
    match output {
        Some(path) => destination::write(path, &text),
        None => console::print(&text),
    }
}

/// A file or a pipe gets the whole table, unless a width is asked for.
fn room(Options { width, output, .. }: &Options) -> Option<usize> {
    width
        .or_else(|| console::terminal_width().filter(|_| output.is_none()))
        .filter(|&room| room > 0)
}
