//! `devspan compare`: runs the commands of two builds in turn, and judges their run files as `diff`
//! does. A *pair* is one run of each. It stops once the answer is clear, or at `--runs` pairs.

mod build;
mod looks;

use std::process::ExitCode;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::console;
use crate::diff::{Design, Gate, Recording};
use crate::signals::Signals;
use build::{Build, Failure};

#[derive(clap::Args)]
#[command(after_help = "\
Both commands run through the shell with DEVSPAN_OUT and DEVSPAN_CPU=1, in the order base, new, \
new, base, and so on. Their output is not shown unless they fail. Build both beforehand.

Exit status: 1 for a regression under --fail-over, 2 for an error, else 0.")]
pub struct Options {
    /// The command that runs the old build
    #[arg(value_name = "BASE COMMAND")]
    base: String,
    /// The command that runs the new build
    #[arg(value_name = "NEW COMMAND")]
    new: String,

    /// The most runs of each command. It stops sooner, from 10 on, once the answer is clear
    #[arg(long, value_name = "N", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=10_000))]
    runs: u16,

    #[command(flatten)]
    gate: Gate,
}

pub fn run(Options { base, new, runs, gate }: &Options) -> Result<ExitCode> {
    gate.check_destination([])?;
    let signals = &Signals::catch_interrupts_once()?;
    let builds =
        [("base", base), ("new", new)].map(|(side, command)| Build { side, command, signals });
    let most = usize::from(*runs);
    let design = if most == 1 { Design::Single } else { Design::Paired };
    let bar = progress_bar(2 * most);
    let mut recordings = [Vec::new(), Vec::new()];
    for look in looks::up_to(most) {
        for pair in recordings[0].len()..look.pairs {
            // Each build goes first as often as the other, so a trend of the machine favours neither.
            for side in [pair % 2, 1 - pair % 2] {
                bar.set_message(builds[side].side);
                match builds[side].run(&gate.selection) {
                    Ok(recording) => recordings[side].push(recording),
                    Err(Failure { error, stderr }) => {
                        bar.finish_and_clear();
                        signals.obey();
                        let status = console::error(&error);
                        console::quote("The end of the command's standard error:", &stderr);
                        return Ok(status);
                    }
                }
                bar.inc(1);
            }
        }
        let sides = recordings.each_ref().map(Vec::as_slice);
        let comparison = gate.judge(sides, design, None, look.risk)?;
        if comparison.is_clear() || look.pairs == most {
            bar.finish_and_clear();
            signals.obey();
            for runs in sides {
                warn_once(runs);
            }
            return gate.conclude(&comparison, sides);
        }
    }
    unreachable!("the last look is at the limit")
}

/// It shows only on a terminal.
fn progress_bar(runs: usize) -> ProgressBar {
    let template = "{msg:4} {wide_bar} {pos} of at most {len} runs, up to {eta} more";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::new(runs as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// The runs of one command mostly repeat each other's warnings.
fn warn_once(runs: &[Recording]) {
    if let Some(Recording { name, warnings, .. }) = runs.iter().find(|run| !run.warnings.is_empty())
    {
        for warning in warnings {
            console::warn(&format!("{name}: {warning}"));
        }
    }
}
