//! The `devspan` command. It reads run files, and attaches to running programs.
#![forbid(unsafe_code)]

// Imports run one way: each group uses only those before it.
mod console;
mod destination;
mod file;
mod filter;
mod json;
mod markdown;
mod signals;
mod whole_lines;

mod attach;
mod selection;

mod run;

mod diff;
mod record;
mod report;
mod top;

mod compare;

use std::process::ExitCode;

use clap::{ColorChoice, Parser, Subcommand};

/// Reads the run files that a program writes under DEVSPAN_OUT=run.jsonl, and attaches to one that
/// runs under DEVSPAN_LISTEN=1.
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
    /// Run two builds in turn until it is clear what changed, and fail on a regression
    Compare(compare::Options),
    /// Watch a running process, or a run file that is being written
    Top(top::Options),
    /// Write a run file, and a timeline, of a running process
    Record(record::Options),
}

const EXAMPLES: &str = "\
Examples:
  devspan report run.jsonl                    the call tree with its totals
  devspan report run.jsonl --iterations 4012  what happened in one iteration
  devspan report run.jsonl -o report.html     a page to look at
  devspan report rank-*.jsonl                 which rank holds the others back
  devspan diff base.jsonl new.jsonl --fail-over 5%
  devspan compare --fail-over 5% './old-build' './new-build'
  devspan top 4242                            what that process does now
  devspan record 4242 --for 10s -o run.jsonl --trace trace.json

Exit status: 0 for success, 1 for a regression under --fail-over, 2 for an error.";

fn main() -> ExitCode {
    let Arguments { command, color } = Arguments::parse();
    console::set_colour(color);
    let outcome = match command {
        Command::Report(options) => report::run(&options).map(|()| ExitCode::SUCCESS),
        Command::Diff(options) => diff::run(&options),
        Command::Compare(options) => compare::run(&options),
        Command::Top(options) => top::run(&options).map(|()| ExitCode::SUCCESS),
        Command::Record(options) => record::run(&options).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| console::error(&error))
}
