//! `devspan top`: what a running program does now.
//!
//! A `feed` reads the lines of a run file, from a process or a disk, into a `watch`, which keeps
//! the recent ones. `frame` turns a snapshot of it into text as the user's `view` says, and
//! `screen` draws that.

// Imports run one way: each group uses only those before it.
mod columns;
mod figure;
mod processes;
mod slowest;

mod recent;
mod section;
mod view;

mod watch;

mod tail;
mod tree;

mod feed;
mod lists;

mod frame;

mod screen;
#[cfg(test)]
mod tests;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::{attach, console};
use feed::Feed;
use figure::{Clock, Figure};
use recent::Pace;
use view::View;

#[derive(clap::Args)]
#[command(after_help = KEYS)]
pub struct Options {
    /// A process that runs with DEVSPAN_LISTEN=1, or a run file. Without it, lists such processes
    #[arg(value_name = "PID|FILE")]
    target: Option<PathBuf>,

    /// Print one frame as plain text. A process is watched for one interval
    #[arg(long)]
    once: bool,

    /// The time between frames, and that of each bar of a sparkline
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = attach::interval)]
    interval: Duration,

    /// How far back the figures reach
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = attach::length)]
    last: Duration,

    /// The figure that orders the tree, and that the sparklines show
    #[arg(long, value_name = "BY", default_value = "host")]
    sort: Figure,

    /// The clock of p50, p99 and max
    #[arg(long, default_value = "host")]
    clock: Clock,

    /// Only these labels, as they are printed or as for DEVSPAN_FILTER: 'attn*,-layer[0]'
    #[arg(long, value_name = "PATTERNS", allow_hyphen_values = true)]
    #[arg(value_parser = view::checked_filter)]
    filter: Option<String>,

    /// Also show what the GPU does. This loads CUPTI into the process for good
    #[arg(long, requires = "target")]
    kernels: bool,
}

const KEYS: &str = "\
Keys:
  1 to 5, Tab  all sections, or only one       s  sort by the next column
  Up, Down     scroll                          c  p50, p99 and max on the other clock
  /, Esc       set and clear the filter        p  pause          q  quit";

pub fn run(options: &Options) -> Result<()> {
    let &Options { interval, last, sort, clock, kernels, .. } = options;
    let Some(target) = &options.target else { return processes::print() };
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    let is_once = options.once || is_dumb || !io::stdout().is_terminal();
    let pace = Pace { interval, period: last };
    let mut feed = match pid(target)? {
        Some(pid) => Feed::of_process(pid, pace, kernels, is_once)?,
        None => {
            ensure!(!kernels, "--kernels needs a PID. A file has kernels under DEVSPAN_KERNELS=1");
            Feed::of_file(target, pace, is_once)?
        }
    };
    let filter = options.filter.clone().unwrap_or_default();
    let view = View { sort, clock, filter, ..View::default() };
    if is_once {
        feed.wait()?;
        return console::print(&frame::printed(&feed.snapshot()?, &view));
    }
    let has_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    screen::run(feed, view, interval, has_colour)
}

/// A file whose name is all digits is given as `./123`.
fn pid(target: &Path) -> Result<Option<u32>> {
    let is_number = |text: &&str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let parse =
        |text: &str| text.parse().ok().with_context(|| format!("there is no process {text}"));
    target.to_str().filter(is_number).map(parse).transpose()
}
