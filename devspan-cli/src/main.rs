//! The `devspan` command. It reads run files and records nothing.
#![forbid(unsafe_code)]

// Imports run one way: each group uses only those before it.
mod console;
mod file;
mod json;
mod selection;

mod run;

mod diff;
mod report;

use std::process::ExitCode;

use clap::{ColorChoice, Parser, Subcommand};

/// Reads the run files that a program writes under DEVSPAN_OUT=run.jsonl.
#[derive(Parser)]
#[command(name = "devspan", version, max_term_width = 100, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// When to colour the output. `auto` honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 100)]
    color: ColorChoice,
}

#[derive(Subcommand)]
enum Command {
    /// Show where the time of a run went
    Report(report::Options),
    /// Show what changed between two builds, and fail on a regression
    Diff(diff::Options),
}

const EXAMPLES: &str = "\
Examples:
  devspan report run.jsonl                    the call tree with its totals
  devspan report run.jsonl --iterations 4012  what happened in one iteration
  devspan report run.jsonl -o report.html     a page to look at
  devspan report rank-*.jsonl                 which rank holds the others back
  devspan diff base.jsonl new.jsonl --fail-over 5%

Exit status: 0 for success, 1 for a regression under --fail-over, 2 for an error.";

fn main() -> ExitCode {
    let Arguments { command, color } = Arguments::parse();
    console::set_colour(color);
    let outcome = match command {
        Command::Report(options) => report::run(&options).map(|()| ExitCode::SUCCESS),
        Command::Diff(options) => diff::run(&options),
    };
    outcome.unwrap_or_else(|error| {
        console::error(&error);
        ExitCode::from(2)
    })
}
