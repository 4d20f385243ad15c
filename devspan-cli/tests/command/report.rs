use std::fs;
use std::process::Stdio;

use devspan::__raw::{self as raw, Measures};
use serde_json::{Value, json};

use crate::support::*;

fn training() -> Folder {
    let line = |at: u64| {
        Line::new(at)
            .span("step", host(2_000_000))
            .child("kernel", launch(Some(5_000_000)))
            .span("load", host(100_000 * (at + 1)))
    };
    Folder::with("run.jsonl", file(None, (0..4).map(line)))
}

fn page_data(folder: &Folder) -> Value {
    let page = folder.stdout("report run.jsonl --format html");
    let (_, data) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(data.split_once("</script").unwrap().0).unwrap()
}

#[test]
fn the_table_is_the_call_tree() {
    let expected = "\
Totals of 4 iterations: 40.0ms
label      calls    host  share    self    mean     p99     max     gpu  gpu share  gpu self  gpu mean  gpu p99  gpu max
step           4  8.00ms  20.0%  8.00ms  2.00ms  2.00ms  2.00ms       -          -         -         -        -        -
└─ kernel      4  4.00us   0.0%  4.00us  1.00us  1.00us  1.00us  20.0ms      50.0%    20.0ms    5.00ms   5.00ms   5.00ms
load           4  1.00ms   2.5%  1.00ms   250us   400us   400us       -          -         -         -        -        -
";
    assert_eq!(training().stdout("report run.jsonl"), expected);
    assert!(
        training().stdout("report run.jsonl --iterations 2").starts_with("Iteration 2: 10.0ms")
    );
}

#[test]
fn unknown_times_are_absent() {
    let folder = training();
    let rows = folder.csv("run.jsonl", "label count host_total_ns device_total_ns");
    assert_eq!(rows, ["kernel 4 4000 20000000", "step 4 8000000 ", "load 4 1000000 "]);
    let report = folder.json("report run.jsonl");
    assert_eq!(report["version"], 1);
    let step = &report["profilers"][0]["rows"][1];
    assert_eq!((&step["host"]["total_ns"], &step["device"]), (&json!(8_000_000), &Value::Null));
}

#[test]
fn folded_stacks_have_one_clock() {
    let folded = |clock| training().stdout(&format!("report run.jsonl -f folded --clock {clock}"));
    assert_eq!(folded("host"), "load 1000000\nstep 8000000\nstep;kernel 4000\n");
    assert_eq!(folded("device"), "step;kernel 20000000\n");
}

#[test]
fn rows_are_sorted_and_filtered() {
    let folder = training();
    let labels = |options: &str| folder.csv(&format!("run.jsonl {options}"), "label").join(" ");
    assert_eq!(labels("--sort host"), "step load kernel");
    assert_eq!(labels("--sort label"), "kernel load step");
    assert_eq!(labels("--sort max --clock device --top 1"), "kernel");
    assert_eq!(labels("--filter -k*"), "step load");
    assert!(!folder.stdout("report run.jsonl --sort host").contains("└─"));
    folder.assert_error("report run.jsonl --top 1 -f folded", "are for a table, CSV or JSON");
}

#[test]
fn ranges_read_as_in_rust() {
    let folder = training();
    for (range, micros) in [("1..3", 500), ("1..=3", 900), ("2..", 700), ("..2", 300), ("3", 400)] {
        let total =
            folder.csv(&format!("run.jsonl --filter load --iterations {range}"), "host_total_ns");
        assert_eq!(total, [format!("{micros}000")], "{range}");
    }
    folder.assert_error("report run.jsonl --iterations 3..3", "this range is empty");
    folder.assert_error("report run.jsonl --iterations 1-3", "expected 7, 10..20");
    folder.assert_error("report run.jsonl --iterations 9", "4 outside --iterations");
}

#[test]
fn warm_up_is_left_out_and_an_unfinished_iteration_counts_once() {
    let line = |at, nanos, is_unfinished| {
        let mut line = Line::new(at).span("work", host(nanos));
        (line.standing.is_warmup, line.standing.is_unfinished) = (at == 0, is_unfinished);
        line
    };
    let lines = [
        line(0, 1, false),
        line(1, 7, true),
        line(1, 20, false),
        line(2, 7, true),
        line(2, 300, true),
    ];
    let folder = Folder::with("run.jsonl", file(None, lines));
    assert_eq!(folder.csv("run.jsonl", "host_total_ns"), ["320"]);
    assert_eq!(folder.csv("run.jsonl --with-warmup", "host_total_ns"), ["321"]);
    let profiler = &page_data(&folder)["profilers"][0];
    assert_eq!(profiler["iterations"], 1);
    assert_eq!(profiler["rows"][0]["timelines"]["host"]["points"], json!([[1, 20]]));
}

#[test]
fn profilers_stay_apart() {
    let mut named = Line::new(0).span("work", host(5));
    (named.summary.profiler, named.standing.profiler_id) = (Some("eval".into()), 1);
    let folder = Folder::with("run.jsonl", file(None, [named, Line::new(0).span("work", host(7))]));
    assert_eq!(folder.csv("run.jsonl", "host_total_ns profiler"), ["7 ", "5 eval"]);
    assert_eq!(folder.csv("run.jsonl --profiler eval", "host_total_ns"), ["5"]);
    assert_eq!(folder.stdout("report run.jsonl -f folded"), "eval;work 5\nwork 7\n");
}

#[test]
fn a_partial_device_total_says_so() {
    let line = |at| Line::new(at).span("kernel", launch((at != 1).then_some(500)));
    let folder = Folder::with("run.jsonl", file(None, (0..3).map(line)));
    assert!(folder.stdout("report run.jsonl").contains(">=1.00us"));
    assert_eq!(folder.csv("run.jsonl", "device_total_ns device_total_is"), ["1000 partial"]);
    assert!(folder.run("report run.jsonl -f folded --clock gpu").stderr.contains("too narrow"));
    let timeline = &page_data(&folder)["profilers"][0]["rows"][0]["timelines"]["device"];
    assert_eq!(timeline["points"], json!([[0, 500], [1, null], [2, 500]]));
}

#[test]
fn iterations_in_which_sampling_timed_nothing_are_estimated() {
    let line = |at| {
        let inner = if at == 0 { host(100) } else { Measures { calls: 1, ..Measures::default() } };
        Line::new(at).span("outer", host(1_000)).child("inner", inner)
    };
    let folder = Folder::with("run.jsonl", file(None, (0..4).map(line)));
    let rows = folder.csv("run.jsonl", "label host_total_ns host_total_is host_self_ns");
    assert_eq!(rows, ["outer 4000 measured 3700", "inner 400 estimate 400"]);
}

#[test]
fn an_estimate_for_such_iterations_fits_into_its_parent() {
    let line = |at| {
        let inner = if at == 0 { host(900) } else { Measures { calls: 1, ..Measures::default() } };
        let outer = if at == 0 { host(1_000) } else { host(100) };
        let stats = raw::RawStats { self_time: 100, ..outer.host.as_ref().unwrap().0.clone() };
        Line::new(at)
            .span("outer", Measures { host: Some(devspan::Stats(stats)), ..outer })
            .child("inner", inner)
    };
    let folder = Folder::with("run.jsonl", file(None, (0..4).map(line)));
    assert_eq!(folder.csv("run.jsonl", "label host_total_ns"), ["inner 1300", "outer 1300"]);
}

#[test]
fn the_page_marks_a_stall_and_nothing_else() {
    let line =
        |at| Line::new(at).span("work", host(if at == 4_012 { 9_000 } else { 1_000 + at % 50 }));
    let folder = Folder::with("run.jsonl", file(None, (0..5_000).map(line)));
    let timeline = &page_data(&folder)["profilers"][0]["rows"][0]["timelines"]["host"];
    assert_eq!(timeline["outliers"], json!([{ "iteration": 4_012, "file": 0, "nanos": 9_000 }]));
}

#[test]
fn labels_stay_text() {
    let of =
        |label: &str| Folder::with("run.jsonl", file(None, [Line::new(0).span(label, host(5))]));

    let label = "</script><!--{script}\u{1b}[2J\u{9b}\n\"a\",b";
    let folder = of(label);
    assert_eq!(folder.json("report run.jsonl")["profilers"][0]["rows"][0]["label"], label);
    assert_eq!(page_data(&folder)["profilers"][0]["rows"][0]["label"], label);
    assert!(folder.stdout("report run.jsonl").contains(r"{script}\u{1b}[2J\u{9b}\n"));
    assert_eq!(
        folder.csv("run.jsonl", "label"),
        [r#"</script><!--{script}\u{1b}[2J\u{9b}\n"a",b"#]
    );

    for formula in ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1"] {
        assert_eq!(of(formula).csv("run.jsonl", "label"), [format!("'{formula}")]);
    }
    for (label, frame) in [
        ("a;b", r"a\u{3b}b"),
        ("layer 3", r"layer\u{20}3"),
        ("# of calls", r"\u{23} of calls"),
        ("load_[k]", r"load\u{5f}[k]"),
        ("two words", "two words"),
    ] {
        assert_eq!(of(label).stdout("report run.jsonl -f folded"), format!("{frame} 5\n"));
    }
}

#[test]
fn the_output_file_picks_the_format_and_is_never_the_input() {
    let folder = training();
    assert_eq!(folder.stdout("report run.jsonl -o page.html"), "");
    assert!(fs::read_to_string(folder.path("page.html")).unwrap().starts_with("<!doctype html>"));
    folder.stdout("report run.jsonl -o table.txt");
    let table = fs::read_to_string(folder.path("table.txt")).unwrap();
    assert_eq!(table, folder.stdout("report run.jsonl"));
    folder.assert_error("report run.jsonl -o ./run.jsonl", "would overwrite the run file");
    folder.assert_error("report run.jsonl -o no/such.csv", "cannot write no/such.csv");
}

#[test]
fn it_works_in_a_pipe() {
    let folder = training();
    let input = fs::File::open(folder.path("run.jsonl")).unwrap();
    let piped = folder.command("report -").stdin(input).output().unwrap();
    assert_eq!(piped.stdout, folder.stdout("report run.jsonl").into_bytes());
    assert!(folder.stdout("report run.jsonl --color always").contains("\u{1b}[1m"));

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let unread = folder.command("report run.jsonl").stdout(Stdio::from(writer)).output().unwrap();
    assert!(unread.status.success() && unread.stderr.is_empty(), "{unread:?}");
}
