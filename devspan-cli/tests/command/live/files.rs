use std::time::Duration;

use devspan::__raw::{Measures, Weight};

use crate::support::*;

/// The words of the first line that has `label`.
fn row<'a>(table: &'a str, label: &str) -> Vec<&'a str> {
    let line = table.lines().find(|line| line.split(' ').any(|word| word == label)).expect(table);
    line.split_whitespace().skip_while(|&word| word != label).collect()
}

#[test]
fn marks_and_omissions_are_those_of_the_report() {
    let folder = Folder::with("run", include_str!("../../../../tests/files/version-1.jsonl"));
    let frame = folder.stdout("top run --once");
    let expected =
        ["layer[3]", "412k", "~3.00us", "1.00us", "1.00us", "1.00us", ">=6.00us", "queued"];
    assert_eq!(row(&frame, "layer[3]")[..8], expected);
    assert!(frame.contains("left out: 2 lines that the program dropped"), "{frame}");
    assert!(frame.contains(r#"load "a"\n (interval)"#), "{frame}");
}

#[test]
fn samples_are_scaled_up_once_for_all_lines_as_in_the_report() {
    let line = |at: u64| {
        // Only each eighth line has a timed call.
        let is_timed = at.is_multiple_of(8);
        let mut measures = if is_timed { host(1_000 + 10 * at) } else { Measures::default() };
        measures.calls = 8;
        measures.details.weight = Weight { passed_over: 8 - u64::from(is_timed), recursive: 0 };
        let mut line = Line::new(at).span("rare", measures);
        (line.summary.threads, line.summary.paths[0].stride) = (1, 64);
        line.summary.wall = Duration::from_millis(300);
        line
    };
    let folder = Folder::with("run", file(None, (0..24).map(line)));
    let (frame, report) = (folder.stdout("top run"), folder.stdout("report run"));
    assert_eq!(row(&frame, "rare")[1..3], ["26.7", "~207us"]);
    assert_eq!(row(&report, "rare")[1..3], ["192", "~207us"]);
}

#[test]
fn options_choose_the_period_the_order_and_the_labels() {
    let line = |at| Line::new(at).span("long", host(9_000)).span("gpu", launch(Some(50_000)));
    let folder = Folder::with("run", file(None, (0..100).map(line)));
    let labels = |options: &str| {
        let frame = folder.stdout(&format!("top run {options}"));
        let tree = frame.lines().skip(4).take_while(|line| !line.is_empty());
        Vec::from_iter(tree.map(|line| line.split(' ').next().unwrap().to_owned()))
    };
    assert_eq!(labels("--once"), ["long", "gpu"]);
    assert_eq!(labels("--sort gpu"), ["gpu", "long"]);
    assert_eq!(labels("--filter -gpu"), ["long"]);
    assert!(folder.stdout("top run --interval 50ms --last 200ms").contains("the last 200ms"));
    assert!(!folder.stdout("top run --color always").contains('\x1b'));
}

#[test]
fn bad_files_and_options_are_errors() {
    let folder = Folder::with("run", header(None));
    folder.write("empty", "");
    folder.write("other", "a,b\n");
    folder.write("damaged", header(None) + "{\"kind\":\"iteration\",\n");
    for (arguments, message) in [
        ("top missing", "cannot open missing"),
        ("top .", "no regular file"),
        ("top empty", "the file is empty"),
        ("top other", "other:1: not a devspan run file"),
        ("top damaged", "damaged, the line at byte "),
        ("top run --kernels", "--kernels needs a PID"),
        ("top run --interval 10ms", "expected a time from 50ms to 1h"),
        ("top run --filter -", "labels separated by commas"),
        ("top 99999999999", "there is no process 99999999999"),
        ("record 1 --for 10 -o out", "with its unit"),
        ("record 1 -o missing/out", "cannot write missing/out"),
        ("record 1 -o out --trace ./out", "name the same file"),
    ] {
        folder.assert_error(arguments, message);
    }
    assert!(!folder.path("out").exists());
}
