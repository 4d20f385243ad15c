//! `diff` and `compare`.

#[cfg(unix)]
mod compare;
mod formats;
mod meaning;
mod noise;

use std::time::Duration;

use devspan::__raw::{CpuTime, Measures};

use crate::support::*;

const GATE: &str = "diff base new --fail-over 5%";
const MS: u64 = 1_000_000;

/// Five exact runs a side. `line` is told whether it is of the new build.
fn builds(line: impl Fn(u64, bool) -> Line) -> Folder {
    let folder = Folder::with("notes.txt", "");
    for (side, is_new) in [("base", false), ("new", true)] {
        for run in 0..5 {
            let lines = (0..20).map(|at| line(at, is_new));
            folder.write(&format!("{side}/{run}.jsonl"), file(None, lines));
        }
    }
    folder
}

fn lasting(mut line: Line, nanos: u64) -> Line {
    line.summary.wall = Duration::from_nanos(nanos);
    line
}

fn keyed(line: Line, label: &str, key: impl ToString, measures: Measures) -> Line {
    let mut line = line.span(label, measures);
    line.summary.paths.last_mut().unwrap().name.key = Some(key.to_string().into());
    line
}

fn calls(count: u64, nanos_each: u64) -> Measures {
    let mut all = Measures::default();
    for _ in 0..count {
        all.merge(&host(nanos_each));
    }
    all
}

fn with_cpu(mut measures: Measures, nanos: u64) -> Measures {
    measures.details.cpu = CpuTime { calls: measures.calls, time: nanos.into(), passed_over: 0 };
    measures
}

/// The name and clock of each row that fails the gate, which must agree with the status.
#[track_caller]
fn failing(output: &Output) -> Vec<String> {
    let rows = output.stdout.lines().filter(|line| line.ends_with("REGRESSION"));
    let start = |row: &str| row.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
    let rows: Vec<_> = rows.map(start).collect();
    assert_eq!(output.code, i32::from(!rows.is_empty()), "{output:#?}");
    rows
}
