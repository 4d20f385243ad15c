//! Run files with chosen times, and a folder to run the command in.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use devspan::__raw::run_file::{self, Header, Standing};
use devspan::__raw::{self as raw, Histogram, Measures, Name, Part, Path, RawStats, RawSummary};

pub struct Folder(tempfile::TempDir);

#[derive(Debug, PartialEq)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write(name, contents);
        folder
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_devspan"));
        command.current_dir(&self.0).args(arguments.split(' ')).env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Output { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn stdout(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert_eq!(output.code, 0, "{output:#?}");
        output.stdout
    }

    #[track_caller]
    pub fn assert_error(&self, arguments: &str, message: &str) {
        let output = self.run(arguments);
        assert!(output.code == 2 && output.stdout.is_empty(), "{output:#?}");
        assert!(output.stderr.contains(message), "no {message:?} in {output:#?}");
    }

    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{arguments} --format json")).stdout).unwrap()
    }

    /// For each row of the CSV report, these columns, joined by spaces.
    #[track_caller]
    pub fn csv(&self, arguments: &str, columns: &str) -> Vec<String> {
        let text = self.stdout(&format!("report {arguments} --format csv"));
        let pick = |row: BTreeMap<String, String>| {
            columns.split(' ').map(|column| row[column].as_str()).collect::<Vec<_>>().join(" ")
        };
        csv::Reader::from_reader(text.as_bytes())
            .deserialize()
            .map(|it| pick(it.unwrap()))
            .collect()
    }
}

/// A new process, with none of the optional fields but the rank.
pub fn process(rank: Option<u64>) -> Header {
    static NEXT_PID: AtomicU64 = AtomicU64::new(1);
    let host = format!("node{}", rank.unwrap_or(0) / 2);
    Header { host, pid: NEXT_PID.fetch_add(1, Relaxed), rank, ..Header::default() }
}

pub fn header(rank: Option<u64>) -> String {
    file(rank, [])
}

pub fn file(rank: Option<u64>, lines: impl IntoIterator<Item = Line>) -> String {
    file_of(&process(rank), lines)
}

pub fn file_of(header: &Header, lines: impl IntoIterator<Item = Line>) -> String {
    let mut file = String::new();
    run_file::write_header(&mut file, header);
    for Line { summary, standing } in lines {
        run_file::write_iteration(&mut file, &summary, standing).unwrap();
    }
    file
}

pub struct Line {
    pub summary: RawSummary,
    pub standing: Standing,
}

impl Line {
    pub fn new(iteration: u64) -> Self {
        let summary =
            RawSummary { iteration, wall: Duration::from_millis(10), ..Default::default() };
        Self { summary, standing: Standing::default() }
    }

    pub fn window(number: u64) -> Self {
        let mut line = Self::new(number);
        line.summary.is_window = true;
        line
    }

    pub fn unfinished(mut self) -> Self {
        self.standing.is_unfinished = true;
        self
    }

    pub fn span(self, label: &str, measures: Measures) -> Self {
        self.at(None, label, measures)
    }

    /// Under the first span.
    pub fn child(self, label: &str, measures: Measures) -> Self {
        self.at(Some(0), label, measures)
    }

    fn at(mut self, parent: Option<usize>, label: &str, measures: Measures) -> Self {
        let name = Name { label: label.to_owned().into(), key: None };
        self.summary.parts.push(Part { path: self.summary.paths.len(), stream: None, measures });
        self.summary.paths.push(Path { parent, name, is_interval: false, stride: 1 });
        self
    }
}

/// One call of this length.
pub fn host(nanos: u64) -> Measures {
    let mut histogram = Histogram::default();
    histogram.add(nanos);
    let stats = devspan::Stats(RawStats {
        count: 1,
        sum: nanos.into(),
        total: nanos.into(),
        self_time: nanos.into(),
        min: nanos,
        max: nanos,
        histogram,
        is_estimate: false,
        self_is_estimate: false,
    });
    Measures { calls: 1, host: Some(stats), ..Measures::default() }
}

/// One launch of 1us. Without a device time it is pending.
pub fn launch(device: Option<u64>) -> Measures {
    let device = device.and_then(|nanos| host(nanos).host);
    Measures {
        details: raw::Details { asked: 1, device, ..Default::default() }.into(),
        ..host(1_000)
    }
}
