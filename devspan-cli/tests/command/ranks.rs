use std::ops::Range;

use devspan::__raw::run_file::Header;
use serde_json::json;

use crate::support::*;

/// Every rank takes 4 ms: those that are done wait for the slowest.
fn job(compute_micros: &[u64]) -> Folder {
    let folder = Folder::with("job/notes.txt", "not a run file");
    for (rank, micros) in (0..).zip(compute_micros) {
        let line = |at| {
            Line::new(at)
                .span("compute", host(micros * 1_000))
                .span("allreduce", host((4_000 - micros) * 1_000))
        };
        folder.write(&format!("job/{}.jsonl", 9 - rank), file(Some(rank), (0..10).map(line)));
    }
    folder
}

#[test]
fn the_straggler_is_the_rank_that_the_others_wait_for() {
    let folder = job(&[1_000, 1_100, 3_900, 1_200]);
    let expected = "\
Totals per rank
label      clock  ranks     min  median     max  slowest
allreduce  host       4  1.00ms  28.5ms  30.0ms  rank 0 on node0
compute    host       4  10.0ms  11.5ms  39.0ms  rank 2 on node1

Straggler: rank 2 on node1, with 39.0ms of host time in compute, where the median is 11.5ms.
";
    let table = folder.stdout("report job");
    assert!(table.starts_with("Sum over 4 ranks.") && table.ends_with(expected), "{table}");

    let columns =
        "host_total_ns host_rank_min_ns host_rank_median_ns host_rank_max_ns host_slowest_rank";
    let row = folder.csv("job --filter compute", columns);
    assert_eq!(row, ["72000000 10000000 11500000 39000000 rank 2 on node1"]);
    assert_eq!(folder.json("report job")["profilers"][0]["straggler"]["name"], "rank 2 on node1");
}

#[test]
fn work_that_only_one_rank_does_makes_it_the_straggler() {
    let folder = job(&[2_000, 2_000, 2_000]);
    let line = |at| Line::new(at).span("compute", host(2_000_000)).span("save", host(2_000_000));
    folder.write("job/saver.jsonl", file(Some(3), (0..10).map(line)));
    let table = folder.stdout("report job");
    assert!(
        table.contains("Straggler: rank 3 on node1, with 20.0ms of host time in save"),
        "{table}"
    );
    assert_eq!(folder.csv("job --filter save", "host_ranks host_rank_median_ns"), ["4 0"]);
}

#[test]
fn the_stages_of_a_pipeline_are_held_against_each_other() {
    let report = |stages: &[u64]| {
        let folder = Folder::with("job/notes.txt", "");
        for (rank, &nanos) in (0..).zip(stages) {
            let line = Line::new(0).span(&format!("stage{rank}"), host(nanos));
            folder.write(&format!("job/{rank}.jsonl"), file(Some(rank), [line]));
        }
        folder.stdout("report job")
    };
    assert!(report(&[500, 510]).ends_with("No rank stands out.\n"));
    assert!(report(&[500, 510, 490]).ends_with("No rank stands out.\n"));
    assert!(report(&[500, 900, 490]).contains("Straggler: rank 1"));
}

#[test]
fn an_even_job_has_no_straggler() {
    assert!(job(&[2_000, 2_050, 1_990]).stdout("report job").ends_with("No rank stands out.\n"));
}

#[test]
fn a_rank_that_ended_early_gets_a_warning() {
    let folder = job(&[2_000, 2_000]);
    folder.write("job/short.jsonl", file(Some(2), [Line::new(0).span("compute", host(1))]));
    assert!(folder.run("report job").stderr.contains("from 1 to 10 iterations"));
    assert_eq!(folder.run("report job --iterations 0").stderr, "");
}

#[test]
fn files_without_ranks_go_by_their_names_and_partial_totals_take_no_part() {
    let of = |times: [Option<u64>; 2]| {
        file(None, (0..).zip(times).map(|(at, time)| Line::new(at).span("kernel", launch(time))))
    };
    let folder = Folder::with("a.jsonl", of([Some(5), Some(5)]));
    folder.write("b.jsonl", of([Some(1), None]));
    folder.write("c.jsonl", of([Some(9), Some(9)]));
    let expected =
        json!({ "ranks": 2, "min_ns": 10, "median_ns": 14, "max_ns": 18, "slowest": "c.jsonl" });
    let report = folder.json("report a.jsonl b.jsonl c.jsonl");
    assert_eq!(report["profilers"][0]["rows"][0]["ranks"]["device"], expected);
}

const HOUR: u64 = 3_600;

/// A rank that began at this second. Two ranks share a host.
fn launched(rank: u64, world_size: Option<u64>, second: u64) -> Header {
    let file_number = world_size.map(|_| 1);
    Header { world_size, file_number, start_unix_ms: second * 1_000, ..process(Some(rank)) }
}

/// Each iteration takes 10 ms.
fn steps(header: &Header, iterations: Range<u64>) -> String {
    file_of(header, iterations.map(|at| Line::new(at).span("step", host(1_000))))
}

/// `job/0.jsonl` and so on, with ten iterations each.
fn folder_of(headers: impl IntoIterator<Item = Header>) -> Folder {
    let folder = Folder::with("job/notes.txt", "");
    for (at, header) in headers.into_iter().enumerate() {
        folder.write(&format!("job/{at}.jsonl"), steps(&header, 0..10));
    }
    folder
}

#[track_caller]
fn assert_refused(folder: &Folder, message: &str) {
    for format in ["table", "csv", "json", "folded", "html"] {
        folder.assert_error(&format!("report job --format {format}"), message);
    }
    folder.assert_error("diff job job", message);
}

/// An empty `warning` stands for none.
#[track_caller]
fn assert_added_up(folder: &Folder, ranks: usize, warning: &str) {
    assert!(folder.stdout("report job").starts_with(&format!("Sum over {ranks} ranks.")));
    for command in ["report job", "diff job job"] {
        let Output { code, stderr, .. } = folder.run(command);
        let is_right = stderr.contains(warning) && stderr.is_empty() == warning.is_empty();
        assert!(code == 0 && is_right, "{command}: {stderr}");
    }
}

#[test]
fn the_leftovers_of_another_job_are_refused() {
    let with_leftovers = |size| {
        let (new, old) = (|rank| launched(rank, Some(2), 2), |rank| launched(rank, size, 0));
        folder_of([new(0), new(1), old(2), old(3)])
    };
    assert_refused(
        &with_leftovers(Some(4)),
        "a job of 4 ranks wrote job/2.jsonl, job/3.jsonl, and then a job of 2 ranks wrote job/0",
    );
    assert_refused(&with_leftovers(None), "the rank in job/2.jsonl, job/3.jsonl is too high");

    let of = |rank, job: &str| Header { job: Some(job.into()), ..launched(rank, Some(2), rank) };
    assert_refused(&folder_of([of(0, "7"), of(1, "8")]), "job 7 wrote job/0.jsonl, and then job 8");
}

#[test]
fn a_copy_is_refused_however_it_was_saved() {
    for size in [Some(1), None] {
        let original = steps(&launched(0, size, 0), 0..10);
        let (cut, windows) = (&original[..original.len() / 2], original.replace('\n', "\r\n"));
        for copy in [&original, cut, &format!("\u{feff}{windows}")] {
            let folder = Folder::with("job/a.jsonl", &original);
            folder.write("job/b.jsonl", copy);
            assert_refused(&folder, "job/a.jsonl and job/b.jsonl are copies of one file");
        }
    }
}

#[test]
fn two_processes_of_one_rank_are_two_jobs_unless_they_ran_together() {
    let report =
        |second| folder_of([0, second].map(|it| launched(0, Some(1), it))).run("report job");
    let (apart, together) = (report(1), report(0));
    assert!(
        apart.code == 2 && apart.stderr.contains("job/0.jsonl, job/1.jsonl have the same rank")
    );
    assert!(together.code == 0 && together.stderr.contains("may be of different jobs"));
}

#[test]
fn missing_ranks_are_named() {
    let of = |size| folder_of([0, 2].map(|rank| launched(rank, Some(size), 0)));
    assert_added_up(&of(4), 2, "the job had 4 ranks, and the figures lack rank 1, rank 3");
    assert_added_up(&of(u64::MAX), 2, "rank 9 and 18446744073709551605 more");
}

#[test]
fn late_ranks_and_skewed_clocks_are_one_job() {
    for size in [Some(4), None] {
        let starts = [0, 20, 2 * HOUR, 2 * HOUR + 5];
        let ranks = (0..).zip(starts).map(|(rank, second)| launched(rank, size, second));
        assert_added_up(&folder_of(ranks), 4, "");
    }
    // On one clock, a long run covers a late start.
    let folder = folder_of([launched(1, None, 50)]);
    folder.write("job/long.jsonl", steps(&launched(0, None, 0), 0..4_000));
    assert_eq!(folder.run("report job --iterations 0").stderr, "");
}

#[test]
fn files_that_may_be_of_another_job_get_a_warning() {
    let earlier = "job/1.jsonl ended 3599 seconds before job/0.jsonl began";
    for size in [Some(2), None] {
        assert_added_up(&folder_of([launched(0, size, HOUR), launched(1, size, 0)]), 2, earlier);
    }
    let elsewhere = |second| folder_of([launched(0, None, second), launched(2, None, 0)]);
    assert_added_up(&elsewhere(48 * HOUR), 2, "may be of an earlier job");
    let folder = elsewhere(HOUR);
    folder.write("job/1.jsonl", steps(&launched(2, None, 0), 0..4_000));
    assert_added_up(&folder, 2, "may be of an earlier job");

    let alone_then_a_rank = folder_of([process(None), launched(1, None, 0)]);
    assert_added_up(&alone_then_a_rank, 2, "job/0.jsonl may be of another job than job/1.jsonl");
}

#[test]
fn the_files_of_one_process_are_one_rank() {
    for size in [Some(2), None] {
        let (folder, rotating) = (folder_of([launched(0, size, 0)]), launched(1, size, 0));
        for (number, name, iterations) in [(1, "c", 0..2), (2, "b", 2..9), (3, "a", 9..10)] {
            let header = Header { file_number: size.map(|_| number), ..rotating.clone() };
            folder.write(&format!("job/{name}.jsonl"), steps(&header, iterations));
        }
        assert_added_up(&folder, 2, "");
        assert_eq!(
            folder.csv("job", "host_ranks host_rank_min_ns host_total_ns"),
            ["2 10000 20000"]
        );
        assert!(!folder.stdout("report job/a.jsonl job/b.jsonl").contains("rank"));
    }
}

#[test]
fn repeated_runs_stay_apart_even_with_one_process_id() {
    for size in [Some(2), None] {
        let run = |at| [0, 1].map(|rank| Header { pid: 1, ..launched(rank, size, at * HOUR) });
        let folder = folder_of((0..3).flat_map(run));
        assert_eq!(folder.run("diff job job").stderr, "");
        assert_eq!(folder.json("diff job job")["base_runs"], 3);
        folder.assert_error("report job", "have the same rank");
    }
}

#[test]
fn repeated_runs_are_matched_by_job_before_name() {
    let of = |(rank, job): (u64, u64)| Header {
        job: Some(job.to_string()),
        ..launched(rank, Some(2), 0)
    };
    let folder = folder_of([(0, 7), (0, 8), (0, 9), (1, 9), (1, 7), (1, 8)].map(of));
    assert_eq!(folder.json("diff job job")["base_runs"], 3);
}

#[test]
fn files_without_ranks_are_runs_or_if_they_overlap_processes() {
    let started = |starts: [u64; 2]| {
        folder_of(starts.map(|start_unix_ms| Header { start_unix_ms, ..process(None) }))
    };
    for (starts, one, many) in [([0, 3_600_000], "run", "runs"), ([0, 5], "process", "processes")] {
        let Output { stdout, stderr, .. } = started(starts).run("report job");
        assert!(stdout.starts_with(&format!("Sum over 2 {many}.")), "{stdout}");
        assert!(stdout.ends_with(&format!("No {one} stands out.\n")), "{stdout}");
        assert!(!stdout.contains("rank") && stderr.is_empty(), "{stdout}{stderr}");
        assert_eq!(started(starts).json("report job")["files_are"], many);
    }
}
