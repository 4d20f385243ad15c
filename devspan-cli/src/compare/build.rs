//! Runs one build's command, and reads what it recorded.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::console::Progress;
use crate::diff::Recording;
use crate::run::inputs;
use crate::selection::Selection;
use crate::signals::Signals;

/// How much of a failed command's standard error is shown.
const MOST_LINES: usize = 20;
const MOST_BYTES: u64 = 4_096;
/// How often it looks for a signal while a command runs.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

pub struct Build<'a> {
    /// `base` or `new`.
    pub side: &'static str,
    pub command: &'a str,
    pub signals: &'a Signals,
}

pub struct Failure {
    pub error: anyhow::Error,
    pub stderr: Vec<String>,
}

impl Build<'_> {
    /// All the files that the command's processes write are one run. A signal makes it fail
    /// early, and its temporary folder is gone by then.
    pub fn run(&self, selection: &Selection) -> Result<Recording, Failure> {
        let Self { side, command, .. } = self;
        let failure = |error: anyhow::Error, stderr| Failure {
            error: error.context(format!("the {side} command `{command}`")),
            stderr,
        };
        let (folder, mut stderr) = scratch().map_err(|error| failure(error, Vec::new()))?;
        self.record(folder.path(), &stderr, selection)
            .map_err(|error| failure(error, last_lines(&mut stderr).unwrap_or_default()))
    }

    fn record(&self, folder: &Path, stderr: &File, selection: &Selection) -> Result<Recording> {
        ensure!(!self.signals.has_come(), "it was interrupted");
        let name = folder.to_str().context("the name of the temporary folder is not UTF-8")?;
        // Ranks, children and programs that follow each other each get a file of their own.
        let out = PathBuf::from(name.replace('%', "%%")).join("%h.%p.jsonl");
        let child = shell(self.command)
            .env("DEVSPAN_OUT", out)
            .env("DEVSPAN_CPU", "1")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(stderr.try_clone()?)
            .spawn()
            .context("cannot start the shell")?;
        let status = wait(child, self.signals)?;
        ensure!(status.success(), "it failed with {status}");

        if fs::read_dir(folder)?.next().is_none() {
            bail!(
                "it recorded nothing: no run file was written. Build it with devspan's feature \
                 `profile`, and let it see DEVSPAN_OUT"
            );
        }
        let files = inputs::expand(&[folder.into()])?;
        let mut recording = Recording::load(&files, selection, &mut Progress::hidden())?;
        ensure!(
            recording.profilers.values().any(|recorded| !recorded.shown.is_empty()),
            "it recorded nothing: no span ended, or none is selected",
        );
        recording.name = format!("the {} command", self.side);
        Ok(recording)
    }
}

/// Gives up at a signal. Ctrl-C reaches the child too, which may take its time to end.
fn wait(mut child: Child, signals: &Signals) -> Result<ExitStatus> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    while !signals.has_come() {
        if let Ok(status) = receiver.recv_timeout(SIGNAL_CHECK) {
            return status.context("cannot wait for the shell");
        }
    }
    bail!("it was interrupted")
}

/// Standard error goes to a file, since a child that lives on would hold a pipe open.
fn scratch() -> Result<(tempfile::TempDir, File)> {
    let folder = tempfile::Builder::new().prefix("devspan-").tempdir();
    let both = folder.and_then(|folder| Ok((folder, tempfile::tempfile()?)));
    both.context("cannot make a temporary folder for its run files")
}

#[cfg(not(windows))]
fn shell(line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", line]);
    shell
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut shell = Command::new("cmd");
    // cmd does not know the escapes that `arg` would add.
    shell.raw_arg(format!("/S /C \"{line}\""));
    shell
}

fn last_lines(file: &mut File) -> io::Result<Vec<String>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST_BYTES)))?;
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
    let mut lines: Vec<_> =
        text.trim_end().lines().map(|line| line.replace('\t', "    ")).collect();
    Ok(lines.split_off(lines.len().saturating_sub(MOST_LINES)))
}
