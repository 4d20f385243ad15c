//! What a child process left behind.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

const VIOLATION: &str = "simcuda violation: ";

#[derive(Clone, Debug)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub status: ExitStatus,
}

impl Output {
    /// The illegal driver calls that the simulator reported, those during exit included.
    pub fn violations(&self) -> Vec<&str> {
        let lines = self.stderr.lines();
        let found = lines.filter_map(|line| Some(line.split_once(VIOLATION)?.1));
        found.collect()
    }

    /// Panics unless the process succeeded without a violation.
    #[track_caller]
    pub fn assert_clean(&self) {
        self.check(self.status.success(), "failed");
        self.check(self.violations().is_empty(), "made illegal driver calls");
    }

    #[track_caller]
    pub(crate) fn check(&self, ok: bool, problem: &str) {
        let Self { stdout, stderr, status } = self;
        assert!(
            ok,
            "the child {problem} ({status})\n--- its stdout\n{stdout}\n--- its stderr\n{stderr}"
        );
    }

    pub(crate) fn save(&self, stem: &Path) {
        let status = self.status.into_raw().to_string();
        fs::write(stem.with_extension("stdout"), &self.stdout).unwrap();
        fs::write(stem.with_extension("stderr"), &self.stderr).unwrap();
        fs::write(stem.with_extension("status"), status).unwrap();
    }

    pub(crate) fn load(stem: &Path) -> Option<Self> {
        let read = |extension| fs::read_to_string(stem.with_extension(extension)).ok();
        Some(Self {
            stdout: read("stdout")?,
            stderr: read("stderr")?,
            status: ExitStatus::from_raw(read("status")?.parse().ok()?),
        })
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            status: output.status,
        }
    }
}
