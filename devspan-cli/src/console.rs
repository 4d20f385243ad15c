//! Results go to standard output. Messages and progress go to standard error.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use devspan::__raw::{text, units};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub const BOLD: Style = Style::new().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();

pub fn set_colour(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
        clap::ColorChoice::Always => anstream::ColorChoice::Always,
        clap::ColorChoice::Never => anstream::ColorChoice::Never,
    }
    .write_global();
}

/// The styles in it are taken out on the way to anything but a colour terminal.
pub fn styled(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Absent unless standard output is a terminal.
pub fn terminal_width() -> Option<usize> {
    let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let width = columns.or_else(|| Some(terminal_size::terminal_size_of(io::stdout())?.0.0.into()));
    width.filter(|&width| width > 0 && io::stdout().is_terminal())
}

pub fn warn(message: &str) {
    say(&styled(DOUBTFUL, "warning:"), message);
}

/// Prints `error`, and gives the exit status for it.
pub fn error(error: &anyhow::Error) -> ExitCode {
    say(&styled(BAD, "error:"), &format!("{error:#}"));
    ExitCode::from(2)
}

/// What another program said, if anything.
pub fn quote(title: &str, lines: &[String]) {
    if !lines.is_empty() {
        _ = writeln!(anstream::stderr(), "{title}");
        for line in lines {
            say("  |", line);
        }
    }
}

fn say(severity: &str, message: &str) {
    // If standard error fails, there is nowhere left to say so.
    _ = writeln!(anstream::stderr(), "{severity} {}", text::printable(message));
}

/// `1 file`, `2 files`.
pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub fn time(nanos: u64) -> String {
    units::time(Duration::from_nanos(nanos))
}

/// A bar that shows only on a terminal, and only once reading has taken a while.
pub struct Progress {
    started: Instant,
    read: u64,
    total: Option<u64>,
    bar: Option<ProgressBar>,
}

impl Progress {
    const PATIENCE: Duration = Duration::from_millis(300);

    /// A pipe has no `total` of bytes.
    pub fn new(total: Option<u64>) -> Self {
        Self { started: Instant::now(), read: 0, total, bar: None }
    }

    /// For reading while another bar is shown.
    pub fn hidden() -> Self {
        Self { bar: Some(ProgressBar::hidden()), ..Self::new(None) }
    }

    pub fn advance(&mut self, bytes: usize) {
        self.read += bytes as u64;
        if self.bar.is_none() && self.started.elapsed() > Self::PATIENCE {
            let (bar, template) = match self.total {
                Some(total) => (ProgressBar::new(total), "{wide_bar} {bytes}/{total_bytes} {eta}"),
                None => (ProgressBar::no_length(), "{bytes} read"),
            };
            let style = ProgressStyle::with_template(template).expect("both templates are valid");
            self.bar = Some(bar.with_style(style).with_finish(ProgressFinish::AndClear));
        }
        if let Some(bar) = &self.bar {
            bar.set_position(self.read);
        }
    }
}
