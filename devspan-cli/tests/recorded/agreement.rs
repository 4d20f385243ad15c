//! The files of a run, rotated or not, add up to the program's own totals.

use std::cell::Cell;

use devspan::{Profiler, Row, interval, span};

use crate::program::{Figures, Mix, exact_profiler, figures};
use crate::recorder::{can_record, record};
use crate::support::Folder;

fn reported(folder: &Folder) -> Figures {
    let report = folder.stdout("report run --format json");
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let of_row = |row: &serde_json::Value| {
        let label = row["label"].as_str().unwrap();
        let name = row["key"].as_str().map_or(label.into(), |key| format!("{label}[{key}]"));
        let figures = [&row["count"], &row["host"]["total_ns"], &row["host"]["self_ns"]];
        (name, figures.map(|figure| figure.as_u64().unwrap_or(0)))
    };
    report["profilers"][0]["rows"].as_array().unwrap().iter().map(of_row).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    Exact,
    Real,
}

fn assert_agreement(clock: Clock, sampling: bool, rotates: bool) {
    if !can_record() {
        return;
    }
    let profiler = if clock == Clock::Exact { exact_profiler } else { || Profiler::new("real") };
    let mut differences = Vec::new();
    for seed in (0..32).map(|at| 96 + at * 5) {
        let (totals, folder) = record(profiler, |rotate| {
            let interruption = rotates.then_some(rotate);
            let mix = Mix { sampling, interruption, ..Mix::numbered(seed) };
            let program = || {
                mix.run(seed);
                // Some of the run lies after the warm-up.
                for _ in 0..mix.warmup {
                    _ = devspan::end_iteration();
                }
                span!("last", {});
            };
            // Estimates at the root are cut to fit into the wall time, which on the real clock goes
            // on between the last file's end and `totals()`.
            if clock == Clock::Real { span!("all", { program() }) } else { program() }
        });
        let (library, command) = (figures(&totals, Row::host), reported(&folder));
        if library != command {
            differences.push(format!("seed {seed}\nlibrary {library:?}\ncommand {command:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn one_file_gives_the_estimates_of_the_totals() {
    assert_agreement(Clock::Exact, true, false);
}

#[test]
fn rotated_files_give_the_totals() {
    assert_agreement(Clock::Exact, false, true);
}

#[test]
fn rotated_files_give_the_estimates_of_the_totals() {
    assert_agreement(Clock::Exact, true, true);
}

#[test]
fn rotated_files_give_the_totals_on_the_real_clock() {
    assert_agreement(Clock::Real, false, true);
}

#[test]
fn rotated_files_give_the_estimates_of_the_totals_on_the_real_clock() {
    assert_agreement(Clock::Real, true, true);
}

#[test]
fn sums_past_64_bits_come_through_a_file() {
    thread_local!(static NOW: Cell<u64> = const { Cell::new(0) });
    if !can_record() {
        return;
    }
    let profiler = || Profiler::with_clock("test", || NOW.get());
    let (_, folder) = record(profiler, |_| {
        // The first line is past 64 bits by itself, and the others together.
        for at_once in [100, 50, 50] {
            let open = Vec::from_iter((0..at_once).map(|_| interval!("session")));
            NOW.set(NOW.get() + (1 << 58));
            drop(open);
            devspan::end_iteration();
        }
    });
    let (total, mean) = (200_u128 << 58, 1_u64 << 58);
    let found = folder.csv("run", "count host_total_ns host_self_ns host_mean_ns");
    assert_eq!(found, [format!("200 {total} {total} {mean}")]);
    assert!(folder.stdout("report run --format json").contains(&total.to_string()));
}

#[test]
fn a_switch_of_files_before_any_span_has_ended_loses_no_wall_time() {
    thread_local!(static NOW: Cell<u64> = const { Cell::new(0) });
    if !can_record() {
        return;
    }
    let profiler = || Profiler::with_clock("test", || NOW.get());
    let (_, folder) = record(profiler, |rotate| {
        span!("step", {
            NOW.set(100_000_000);
            rotate();
            NOW.set(110_000_000);
        });
        devspan::end_iteration();
    });
    let table = folder.stdout("report run");
    assert!(table.contains("100.0%") && !table.contains("earlier"), "{table}");
    assert!(table.lines().any(|line| line.ends_with(": 110ms")), "{table}");
}
