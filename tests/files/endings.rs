//! A busy program ends at a random moment, in each way that it can. Both files then open, hold all but
//! its last second, and say whether they are whole.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{process, thread};

use devspan::span;
use serde_json::Value;

use crate::folder::{Folder, limit_file_size};
use crate::{END, folder};

/// Each call sleeps for a millisecond, so these take over a second however slow the machine is.
const CALLS_OF_A_SECOND: u64 = 1_000;
const RUNS: u64 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Return,
    Exit,
    Panic,
    Signal(i32),
    FullDisk,
}

#[derive(Clone, Copy)]
struct Plan {
    way: Way,
    /// How many calls an iteration has. Without a number, it ends none.
    iteration: Option<u64>,
    /// Its calls do not sleep, so the timeline's writer is always at work.
    floods: bool,
    after: Duration,
    disk: u64,
}

impl Plan {
    fn new(way: Way, seed: u64) -> Self {
        let (mut random, floods) = (fastrand::Rng::with_seed(seed), seed.is_multiple_of(RUNS));
        let iteration = seed.is_multiple_of(2).then(|| random.u64(1..700));
        let after = Duration::from_micros(random.u64(if floods {
            100_000..250_000
        } else {
            300_000..1_900_000
        }));
        Self { way, iteration, floods, after, disk: random.u64(2_000..12_000) }
    }

    fn run(self, folder: &Folder) {
        static IS_OVER: AtomicBool = AtomicBool::new(false);
        let progress = File::create(folder.file("progress")).unwrap();
        if self.way == Way::FullDisk {
            limit_file_size(self.disk);
        }
        devspan::flush();
        thread::spawn(move || {
            thread::sleep(self.after);
            if let Way::Signal(signal) = self.way {
                // SAFETY: it takes no pointer.
                unsafe { libc::kill(libc::getpid(), signal) };
            }
            IS_OVER.store(true, Relaxed);
        });
        for call in 1u64.. {
            span!("call", { (!self.floods).then(|| thread::sleep(rig::ms(1))) });
            progress.write_all_at(&call.to_le_bytes(), 0).unwrap();
            if self.iteration.is_some_and(|calls| call.is_multiple_of(calls)) {
                devspan::end_iteration();
            }
            match self.way {
                Way::Signal(_) => {}
                _ if !IS_OVER.load(Relaxed) => {}
                Way::Exit => process::exit(3),
                Way::Panic => panic!("on purpose"),
                Way::Return | Way::FullDisk => return,
            }
        }
    }
}

/// The calls in a run file, by the rules for readers.
fn calls_in(text: &str) -> u64 {
    let mut by_iteration = std::collections::BTreeMap::new();
    for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        let line: Value = serde_json::from_str(line).unwrap();
        if let Some(number) = line["iteration"].as_u64() {
            by_iteration.insert(number, line["parts"][0]["calls"].as_u64().unwrap_or(0));
        }
    }
    by_iteration.values().sum()
}

fn check(way: Way, first_seed: u64) {
    let Some(folder) = folder() else { return };
    let [run_file, timeline] = ["run.jsonl", "trace.json"].map(|name| folder.file(name));
    for seed in first_seed..first_seed + RUNS {
        let plan = Plan::new(way, seed);
        let child = folder.child().env("DEVSPAN_OUT", &run_file).env("DEVSPAN_TRACE", &timeline);
        let Some(output) = child.allow_failure().run(|| plan.run(&folder)) else { return };
        // A later child passes here too, while the files are its own.
        if rig::is_a_child() {
            continue;
        }
        assert_eq!(
            output.status.success(),
            matches!(way, Way::Return | Way::FullDisk),
            "seed {seed}"
        );

        let made =
            u64::from_le_bytes(fs::read(folder.file("progress")).unwrap().try_into().unwrap());
        let [lines, trace] = [&run_file, &timeline].map(|path| fs::read_to_string(path).unwrap());
        let parsed: Value =
            serde_json::from_str(&trace).unwrap_or_else(|it| panic!("seed {seed}: {it}"));
        let drawn =
            parsed["traceEvents"].as_array().unwrap().iter().filter(|it| it["cat"] == "host");
        let held = [calls_in(&lines), drawn.count() as u64];
        let whole = [lines.ends_with(END), parsed["otherData"]["complete"] == true];
        let story = format!("seed {seed}: made {made}, held {held:?}, whole {whole:?}");
        match way {
            Way::Signal(_) => {
                assert_eq!(whole, [false; 2], "{story}");
                let lost = held.map(|held| made.saturating_sub(held));
                assert!(
                    plan.floods || lost.iter().all(|&lost| lost <= CALLS_OF_A_SECOND),
                    "{story}"
                );
                assert!(held.iter().all(|&held| held <= made + 1), "{story}");
            }
            Way::FullDisk => {
                // No further line or event would have fitted.
                let longest_line = lines.lines().map(str::len).max().unwrap().max(1_000) as u64;
                assert!(whole[0] || lines.len() as u64 + 2 * longest_line > plan.disk, "{story}");
                assert!(trace.len() as u64 + 500 > plan.disk && !whole[1], "{story}");
                assert!(!whole[0] || held[0] == made, "{story}");
            }
            _ => assert_eq!((held, whole), ([made; 2], [true; 2]), "{story}"),
        }
    }
}

#[test]
fn returning_loses_nothing() {
    check(Way::Return, 0);
}

#[test]
fn exit_loses_nothing() {
    check(Way::Exit, 10);
}

#[test]
fn a_panic_loses_nothing() {
    check(Way::Panic, 20);
}

#[test]
fn sigterm_loses_at_most_a_second() {
    check(Way::Signal(libc::SIGTERM), 30);
}

#[test]
fn sigkill_loses_at_most_a_second() {
    check(Way::Signal(libc::SIGKILL), 40);
}

#[test]
fn a_full_disk_keeps_what_fitted() {
    check(Way::FullDisk, 50);
}
