//! What the real Nsight Systems records. It needs no GPU for NVTX.
#![cfg(feature = "profile")]

use std::path::Path;
use std::process::Command;
use std::thread;

use devspan::{interval, span};

// The event types of the table `NVTX_EVENTS`.
const MARK: u32 = 34;
const PUSH_POP: u32 = 59;
const START_END: u32 = 60;

#[derive(Debug)]
struct Event {
    kind: u32,
    text: String,
    start: u64,
    /// A range that was never paired with its end is drawn to the end of the capture.
    end: u64,
    thread_name: String,
}

/// Runs `program` under `nsys profile` with `options`, and returns the events in order of start.
fn record(options: &str, program: impl FnOnce()) -> Option<Vec<Event>> {
    // nsys needs a program to start, so it gets this very test, with a variable set.
    const UNDER_NSYS: &str = "TEST_UNDER_NSYS";
    if std::env::var_os(UNDER_NSYS).is_some() {
        program();
        return None;
    }
    let (nsys, python) = (rig::find_tool("nsys", "NSYS")?, rig::find_tool("python3", "PYTHON")?);
    let folder = tempfile::tempdir().unwrap();
    let mut profile = Command::new(nsys);
    profile
        .args("profile -t nvtx -s none --cpuctxsw=none --export=sqlite -o report".split(' '))
        .args(options.split_whitespace())
        .arg(std::env::current_exe().unwrap())
        .args([thread::current().name().unwrap(), "--exact"])
        .env(UNDER_NSYS, "1");
    stdout_of(profile.current_dir(&folder));
    Some(read_events(&python, &folder.path().join("report.sqlite")))
}

fn read_events(python: &Path, report: &Path) -> Vec<Event> {
    const QUERY: &str = "
        SELECT eventType, text, start, ifnull(end, 0), ifnull(
            (SELECT text FROM NVTX_EVENTS WHERE eventType = 39 AND globalTid = event.globalTid), '')
        FROM NVTX_EVENTS AS event WHERE eventType IN (34, 59, 60) ORDER BY start";
    const SCRIPT: &str = "import json, sqlite3, sys
print(json.dumps(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchall()))";
    assert!(report.exists(), "nsys captured nothing");
    let rows = stdout_of(Command::new(python).args(["-c", SCRIPT]).arg(report).arg(QUERY));
    let event =
        |(kind, text, start, end, thread_name)| Event { kind, text, start, end, thread_name };
    serde_json::from_str::<Vec<_>>(&rows).unwrap().into_iter().map(event).collect()
}

fn stdout_of(command: &mut Command) -> String {
    let output = rig::Output::from(command.output().unwrap());
    output.assert_clean();
    output.stdout
}

fn outline(events: &[Event]) -> Vec<(u32, &str)> {
    events.iter().map(|event| (event.kind, event.text.as_str())).collect()
}

#[test]
fn threads_are_named_and_iterations_are_marked() {
    const NAMES: [&str; 2] = ["loader", "a decoder with a long name"];
    let Some(events) = record("", || {
        for name in NAMES {
            let thread = thread::Builder::new().name(name.into());
            thread.spawn(|| span!("核心", key = 7, {})).unwrap().join().unwrap();
            devspan::end_iteration();
        }
    }) else {
        return;
    };
    let range = (PUSH_POP, "核心[7]");
    let expected = [range, (MARK, "end of iteration 0"), range, (MARK, "end of iteration 1")];
    assert_eq!(outline(&events), expected);
    assert_eq!([&events[0].thread_name, &events[2].thread_name], NAMES);
}

/// The `nvtx` crate keeps only 32 bits of a range's ID.
#[test]
fn intervals_that_overlap_and_cross_threads_end_where_they_should() {
    const COUNT: usize = 300;
    let Some(events) = record("", || {
        let start = |number| thread::spawn(move || interval!("job", key = number)).join().unwrap();
        for interval in (0..COUNT).map(start).collect::<Vec<_>>() {
            span!("ending", { interval.end() });
        }
    }) else {
        return;
    };
    assert_eq!(events.len(), 2 * COUNT);
    let (jobs, endings) = events.split_at(COUNT);
    for (number, (job, ending)) in jobs.iter().zip(endings).enumerate() {
        assert_eq!((job.kind, &job.text), (START_END, &format!("job[{number}]")));
        assert!((ending.start..=ending.end).contains(&job.end), "{job:?} {ending:?}");
    }
}

#[test]
fn a_capture_starts_and_stops_at_a_label() {
    let options = "-c nvtx -p step[2] --capture-range-end=stop \
                   -e NSYS_NVTX_PROFILER_REGISTER_ONLY=0";
    let Some(events) = record(options, || {
        span!("load", {});
        for step in 0..4 {
            span!("step", key = step);
            span!("kernel", key = step);
        }
    }) else {
        return;
    };
    assert_eq!(outline(&events), [(PUSH_POP, "step[2]"), (PUSH_POP, "kernel[2]")]);
}
