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
