//! `devspan record`: writes the windows and the timeline of a running process to files.

mod output;
mod trace;

use std::io::{IsTerminal, Read, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use devspan::__raw::run_file::END;
use devspan::__raw::{text, units};

use crate::console::{self, counted};
use crate::signals::Signals;
use crate::whole_lines::WholeLines;
use crate::{attach, file};
use output::Output;

#[derive(clap::Args)]
pub struct Options {
    /// A process that runs with DEVSPAN_LISTEN=1. `devspan top` lists them
    pid: u32,

    /// How long to record, such as 10s or 5m. Without it, until Ctrl-C
    #[arg(long = "for", value_name = "TIME", value_parser = attach::length)]
    length: Option<Duration>,

    /// The run file to write, for `devspan report` and `devspan diff`
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Also write a timeline, which opens in Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Also record what the GPU did. This loads CUPTI into the process for good
    #[arg(long)]
    kernels: bool,

    /// The length of each window in the run file
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = attach::interval)]
    interval: Duration,
}

/// What is known once every attachment has been made.
struct Start {
    time: Instant,
    signals: Signals,
}

pub fn run(options: &Options) -> Result<()> {
    let &Options { pid, length, kernels, interval, .. } = options;
    let run_file = Output::check(&options.output)?;
    let trace_file = options.trace.as_deref().map(Output::check).transpose()?;
    let trace_path = trace_file.as_ref().and_then(|it| it.real_path.as_ref());
    ensure!(
        trace_path.is_none() || trace_path != run_file.real_path.as_ref(),
        "--output and --trace name the same file"
    );

    // Signals are caught only once there are files to complete.
    let start = OnceLock::<Start>::new();
    // When one of the two copies ends, the other attachment leaves too.
    let one_has_ended = AtomicBool::new(false);
    let is_over = |start: &Start| {
        start.signals.has_come() || length.is_some_and(|length| start.time.elapsed() >= length)
    };
    let mut windows = attach::windows(pid, interval, kernels, || {
        start.get().is_some_and(is_over) || one_has_ended.load(SeqCst)
    })?;
    // The timeline leaves second, so that it has every call that the windows name.
    let attach_timeline =
        |file| attach::timeline(pid, || one_has_ended.load(SeqCst)).map(|it| (it, file));
    let timeline = trace_file.map(attach_timeline).transpose()?;
    let signals = Signals::catch_once()?;
    let start = start.get_or_init(|| Start { time: Instant::now(), signals });
    if std::io::stderr().is_terminal() {
        let how_long = length.map(|it| format!(" for {}", humantime::format_duration(it)));
        say(&format!("Recording process {pid}{}. Ctrl-C ends it.", how_long.unwrap_or_default()));
    }

    let (has_end, dropped, took) = thread::scope(|scope| {
        let copy_trace = |(input, file)| {
            let dropped = trace::copy(input, file, pid);
            one_has_ended.store(true, SeqCst);
            dropped
        };
        let tracer = timeline.map(|timeline| scope.spawn(move || copy_trace(timeline)));
        let has_end = copy_windows(&mut windows, run_file);
        let took = start.time.elapsed();
        one_has_ended.store(true, SeqCst);
        (has_end, tracer.map(|it| it.join().expect("the copy does not panic")), took)
    });
    let (has_end, dropped, took) = (has_end?, dropped.transpose()?.flatten(), units::time(took));

    let (mut whole, mut cut) = (Vec::new(), Vec::new());
    let trace = options.trace.iter().map(|path| (path, dropped.is_some()));
    for (path, is_whole) in [(&options.output, has_end)].into_iter().chain(trace) {
        let names = if is_whole { &mut whole } else { &mut cut };
        names.push(path.display().to_string());
    }
    ensure!(
        cut.is_empty(),
        "the recording in {} is incomplete, and has what came in {took}. Process {pid} was \
         killed, or has dropped this command for taking nothing for 5s",
        cut.join(" and "),
    );
    if let Some(dropped @ 1..) = dropped {
        console::warn(&format!(
            "the timeline lacks {}, which the process made faster than it could send them",
            counted(dropped, "record")
        ));
    }
    if !windows.has_left() || !is_over(start) {
        console::warn(&format!("process {pid} ended after {took}"));
    }
    say(&format!("Wrote {took} of process {pid} to {}.", whole.join(" and ")));
    Ok(())
}

/// Returns whether the last line is the `end` line.
fn copy_windows(input: impl Read, mut output: Output) -> Result<bool> {
    let (mut lines, mut has_end) = (WholeLines::new(input), false);
    while let Some(line) = lines.next().context("the run file is incomplete")? {
        if !output.is_begun() {
            file::header(line).context("the process sent no run file")?;
        }
        output.append(line, b"")?;
        has_end = line == END.as_bytes();
    }
    ensure!(output.is_begun(), "the process sent no run file");
    Ok(has_end)
}

/// On standard error, since a file may be standard output.
fn say(message: &str) {
    _ = std::io::stderr().write_all((text::printable(message) + "\n").as_bytes());
}
