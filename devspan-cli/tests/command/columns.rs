//! The table's columns, and what becomes of them where room is short.

use std::time::Duration;

use devspan::__raw::{CpuTime, Jobs};
use serde_json::json;

use crate::support::*;
use crate::table::Table;

const MS: u64 = 1_000_000;

#[test]
fn the_gpu_share_is_of_the_busiest_of_two_streams_over_the_whole_run() {
    // Each iteration takes 10 ms on the host. Older files do not say how long its streams took.
    for has_stream_time in [true, false] {
        let lines = (0..2).map(|iteration| {
            let line = Line::new(iteration).span("first", launch(Some(30 * MS)));
            let mut line =
                line.span("second", launch(Some(10 * MS))).span("copy", launch(Some(20 * MS)));
            for (part, stream) in line.summary.parts.iter_mut().zip(["main", "main", "copies"]) {
                part.stream = Some(stream.into());
            }
            line.summary.stream_time = Duration::from_millis(if has_stream_time { 40 } else { 0 });
            line
        });
        let table = Table(Folder::with("run.jsonl", file(None, lines)).stdout("report run.jsonl"));
        let expected = [("first", "75.0%"), ("copy", "50.0%"), ("second", "25.0%")];
        assert_eq!(table.column("gpu share"), expected, "{}", table.0);
    }
}

#[test]
fn a_width_drops_columns_and_says_so_but_a_pipe_gets_them_all() {
    let line = |at| Line::new(at).span("kernel", launch((at != 1).then_some(9 * MS)));
    let folder = Folder::with("run.jsonl", file(None, (0..3).map(line)));
    let expected = "\
Totals of 3 iterations: 30.0ms
label   calls    host  share    self       gpu
kernel      3  3.00us   0.0%  3.00us  >=18.0ms
  (1 pending)
No room for: mean, p99, max, gpu share, gpu self,
   gpu mean, gpu p99, gpu max.
>=: only some of the calls have a gpu time.
pending: not finished when read. devspan::flush()
   waits for them.
";
    assert_eq!(folder.stdout("report run.jsonl --width 50"), expected);

    let piped = folder.command("report run.jsonl").env("COLUMNS", "50").output().unwrap();
    let piped = Table(String::from_utf8(piped.stdout).unwrap());
    assert_eq!(piped.cell("kernel", "gpu max"), Some("9.00ms"));
    assert_eq!(piped.0, folder.stdout("report run.jsonl --width 0"));
    folder.assert_error("report run.jsonl --width 50 -f csv", "--width is for a table");
}

#[test]
fn cpu_time_and_balance_are_in_csv_and_json_and_can_be_sorted_by() {
    let ran = |nanos, time| {
        let mut measures = host(nanos);
        measures.details.cpu = CpuTime { calls: 1, time, passed_over: 0 };
        measures
    };
    let mut pool = ran(900, 10);
    pool.details.jobs = Jobs(vec![(0, 800), (1, 400)]);
    let line = Line::new(0).span("pool", pool).span("plain", host(700)).span("work", ran(500, 490));
    let folder = Folder::with("run.jsonl", file(None, [line]));
    assert_eq!(
        folder
            .csv("run.jsonl --sort cpu", "label cpu_ns cpu_is threads busiest_thread_ns evenness"),
        ["work 490 measured   ", "pool 10 measured 2 800 0.7500", "plain     "],
    );
    let pool = &folder.json("report run.jsonl")["profilers"][0]["rows"][0];
    assert_eq!(pool["cpu"], json!({ "total_ns": 10, "is_estimate": false, "is_partial": false }));
    assert_eq!(pool["balance"], json!({ "threads": 2, "busiest_ns": 800, "evenness": 0.75 }));
}
