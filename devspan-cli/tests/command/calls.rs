//! The slowest calls, and those that were still open.

use std::sync::Arc;

use devspan::__raw::run_file::Header;
use devspan::__raw::{Measures, Name, RawCall, RawOpenCall};
use serde_json::json;

use crate::support::*;

const MS: u64 = 1_000_000;
/// 2026-09-21 14:13:20 UTC
const START: u64 = 1_790_000_000_000;

/// It ends as long after the start as it takes.
fn call(millis: u64, tag: Option<&str>) -> Measures {
    let (mut measures, tag) = (host(millis * MS), tag.map(|tag| Arc::new(tag.into())));
    measures.slowest.add(RawCall { length: millis * MS, ended_unix_ms: START + millis, tag });
    measures
}

fn open(mut line: Line, label: &'static str, millis: u64, tag: &str) -> Line {
    let (name, tag) = (Name { label: label.into(), key: None }, Some(Arc::new(tag.into())));
    let call = RawOpenCall { name, tag, age: millis * MS, unlisted: 0 };
    line.summary.open.push(devspan::OpenCall(call));
    line
}

/// The lines below `heading` in the section of `table` that starts with it, with single spaces.
fn section(table: &str, heading: &str) -> Vec<String> {
    let sections = table.split("\n\n").filter(|section| section.starts_with(heading));
    let lines = sections.flat_map(|section| section.lines().skip(1));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn job() -> Folder {
    let rank = |rank, lengths: [u64; 3]| {
        let lines = (0..).zip(lengths).map(|(at, millis)| {
            let request = call(millis, Some(&format!("r{millis}")));
            Line::window(at).span("request", request).child("parse", call(rank * 3 + at + 1, None))
        });
        file(Some(rank), lines)
    };
    let folder = Folder::with("job/0.jsonl", rank(0, [20, 900, 30]));
    folder.write("job/1.jsonl", rank(1, [500, 10, 700]));
    folder
}

#[test]
fn the_slowest_calls_of_all_lines_and_ranks_are_in_each_format() {
    let folder = job();
    let tagged = [900, 700, 500].map(|it| format!("request {it}ms 2026-09-21 14:13:20.{it} r{it}"));
    assert_eq!(section(&folder.stdout("report job"), "slowest"), tagged);

    let untagged = [6, 5, 4].map(|it| format!("parse {it}.00ms 2026-09-21 14:13:20.00{it}"));
    let all = section(&folder.stdout("report job --slowest"), "slowest");
    assert_eq!(all, [tagged, untagged.clone()].concat());
    assert_eq!(section(&folder.stdout("report job --slowest --filter parse"), "slowest"), untagged);

    assert_eq!(
        folder.csv("job", "slowest_1_ns slowest_1_ended_utc slowest_1_tag slowest_3_tag"),
        ["900000000 2026-09-21 14:13:20.900 r900 r500", "6000000 2026-09-21 14:13:20.006  "],
    );
    let expected = json!({
        "length_ns": 700 * MS,
        "ended_unix_ms": START + 700,
        "ended_utc": "2026-09-21 14:13:20.700",
        "tag": "r700",
    });
    assert_eq!(folder.json("report job")["profilers"][0]["rows"][0]["slowest"][1], expected);
    folder.assert_error("report job --slowest --format folded", "no single calls");
}

#[test]
fn a_range_has_only_its_own_slowest_calls() {
    let tags = "slowest_1_tag slowest_2_tag slowest_3_tag";
    assert_eq!(job().csv("job --iterations 2 --top 1", tags), ["r700 r30 "]);
}

#[test]
fn a_file_without_single_calls_says_so_only_when_asked() {
    let folder = Folder::with("run.jsonl", file(None, [Line::new(0).span("step", host(MS))]));
    let plain = folder.stdout("report run.jsonl");
    let expected = plain + "\nThe files list no single calls of these labels.\n";
    assert_eq!(folder.stdout("report run.jsonl --slowest"), expected);
}

#[test]
fn the_open_calls_are_those_at_the_end_of_the_range() {
    let line = |number| Line::new(number).span("step", host(MS));
    let last = open(open(line(2), "request", 25, "hung"), "flush", 4, "disk");
    // A device has held iteration 1 back.
    let lines = [open(line(0), "request", 5, "hung"), last, line(1)];
    let folder = Folder::with("run.jsonl", file(None, lines));
    let listed =
        |options| section(&folder.stdout(&format!("report run.jsonl{options}")), "still open");
    assert_eq!(listed(""), ["request 1 25.0ms hung", "flush 1 4.00ms disk"]);
    assert_eq!(listed(" --filter -request"), ["flush 1 4.00ms disk"]);
    assert_eq!(listed(" --iterations 0"), ["request 1 5.00ms hung"]);
    assert_eq!(listed(" --iterations ..2"), [""; 0]);

    let expected = json!([{
        "label": "flush", "key": null, "tag": "disk", "age_ns": 4 * MS, "unlisted": 0,
        "file": 0, "rank": null,
    }]);
    assert_eq!(folder.json("report run.jsonl --filter flush")["profilers"][0]["open"], expected);
}

#[test]
fn the_next_oldest_open_calls_are_named_too() {
    let run = |rank, calls: u64| {
        let hang = |line, at| open(line, "request", 90 - 10 * at, &format!("r{at}"));
        file(Some(rank), [(0..calls).fold(Line::window(0).span("step", host(MS)), hang)])
    };
    let folder = Folder::with("job/0.jsonl", run(0, 5));
    folder.write("job/1.jsonl", run(1, 2));
    assert_eq!(
        section(&folder.stdout("report job/0.jsonl"), "still open"),
        ["request 5 90.0ms r0 r1 (80.0ms), r2 (70.0ms), r3 (60.0ms), …"],
    );
    assert_eq!(
        section(&folder.stdout("report job"), "Still open, per rank")[2],
        "request 2 90.0ms rank 1 on node0 r0 r1 (80.0ms)",
    );
}

#[test]
fn a_run_that_hung_in_its_first_span_says_where() {
    let mut other = Line::new(0).span("step", host(MS));
    (other.summary.profiler, other.standing.profiler_id) = (Some("other".into()), 1);
    let hung = open(Line::new(0).unfinished(), "connect", 9, "db");
    let folder = Folder::with("run.jsonl", file(None, [hung, other]));
    for options in ["", " --filter connect"] {
        let output = folder.run(&format!("report run.jsonl{options}"));
        assert_eq!(section(&output.stdout, "still open"), ["connect 1 9.00ms db"]);
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn each_rank_has_its_open_calls_and_the_odd_one_comes_first() {
    let rank = |rank, label, millis| {
        file(Some(rank), [open(Line::window(0).span("step", host(MS)), label, millis, "7")])
    };
    let folder = Folder::with("job/0.jsonl", rank(0, "allreduce", 8));
    folder.write("job/1.jsonl", rank(1, "load", 5));
    folder.write("job/2.jsonl", rank(2, "allreduce", 9));
    assert_eq!(
        section(&folder.stdout("report job"), "Still open, per rank")[1..],
        [
            "load 1 5.00ms rank 1 on node0 7",
            "allreduce 1 9.00ms rank 2 on node1 7",
            "allreduce 1 8.00ms rank 0 on node0 7",
        ],
    );
    let oldest = &folder.json("report job")["profilers"][0]["open"][0];
    assert_eq!(json!([oldest["file"], oldest["rank"]]), json!([2, "rank 2 on node1"]));
}

#[test]
fn a_call_that_ended_in_the_next_file_of_its_process_is_not_open() {
    let process = process(None);
    let numbered = |number| Header { file_number: Some(number), ..process.clone() };
    let first = open(Line::window(0).span("step", host(MS)), "request", 5, "early");
    let second = open(Line::window(1).span("request", host(9 * MS)), "request", 2, "late");
    // The names are not in the order of writing.
    let folder = Folder::with("run/b.jsonl", file_of(&numbered(1), [first]));
    folder.write("run/a.jsonl", file_of(&numbered(2), [second]));
    assert_eq!(section(&folder.stdout("report run"), "still open"), ["request 1 2.00ms late"]);
}

#[test]
fn tags_stay_text() {
    const TAG: &str = "=1\u{1b}[2J\n\nslowest </script>";
    let rank =
        |rank| file(Some(rank), [open(Line::new(0).span("a", call(1, Some(TAG))), "b", 1, TAG)]);
    let folder = Folder::with("job/0.jsonl", rank(0));
    folder.write("job/1.jsonl", rank(1));
    let spelled_out = devspan::__raw::text::printable(TAG);
    for (files, times) in [("job", 4), ("job --slowest", 4), ("job/0.jsonl", 2)] {
        let table = folder.stdout(&format!("report {files}"));
        assert_eq!(table.matches(&spelled_out).count(), times, "{table}");
    }
    assert_eq!(folder.csv("job", "slowest_1_tag"), [format!("'{spelled_out}")]);
    let profiler = &folder.json("report job")["profilers"][0];
    assert_eq!([&profiler["rows"][0]["slowest"][0]["tag"], &profiler["open"][0]["tag"]], [TAG; 2]);
    assert_eq!(folder.stdout("report job --format html").matches("</script>").count(), 2);
}
