use crate::support::*;

fn good() -> String {
    file(None, (0..3).map(|at| Line::new(at).span("核", host(100 + at))))
}

fn report(contents: impl AsRef<[u8]>) -> Output {
    Folder::with("run.jsonl", contents).run("report run.jsonl")
}

#[track_caller]
fn assert_refused(contents: impl AsRef<[u8]>, message: &str) {
    Folder::with("run.jsonl", contents).assert_error("report run.jsonl", message);
}

#[test]
fn other_ways_to_save_a_file_give_the_same_result() {
    let sorted_keys = |line| serde_json::from_str::<serde_json::Value>(line).unwrap().to_string();
    let good = good();
    let expected = report(&good);
    assert_eq!((expected.code, &*expected.stderr), (0, ""));
    for variant in [
        format!("\u{feff}{good}"),
        good.replace('\n', "\r\n"),
        format!("\n{}", good.replace('\n', "\n\n \r\n")),
        good.trim_end().into(),
        good.lines().map(|line| sorted_keys(line) + "\n").collect(),
        good.replace(r#""calls""#, r#""later":{"field":[1]},"calls""#),
    ] {
        assert_eq!(report(&variant), expected, "{variant}");
    }
}

#[test]
fn a_cut_last_line_gives_the_same_result_and_a_warning() {
    let output = report(good() + r#"{"kind":"iteration","iteration":3,"wa"#);
    let stderr = "warning: run.jsonl:5: the last line is cut, and is left out\n".into();
    assert_eq!(output, Output { stderr, ..report(good()) });
}

#[test]
fn lines_of_an_unknown_kind_are_skipped_with_one_warning() {
    let output = report(good() + &"{\"kind\":\"later\"}\n".repeat(2));
    let stderr = "warning: run.jsonl:5: lines of unknown kinds, such as `later`, are left out\n";
    assert_eq!(output, Output { stderr: stderr.into(), ..report(good()) });
}

#[test]
fn missing_iterations_get_a_warning() {
    let output =
        report(good() + "{\"kind\":\"dropped\",\"iterations\":2,\"reason\":\"slow_disk\"}\n");
    assert!(
        output.stderr.contains("lack 2 iterations that the disk was too slow for"),
        "{output:?}"
    );
    assert!(report(header(None)).stderr.contains("no span or event to show"));
}

#[test]
fn a_damaged_line_is_named_with_its_cause() {
    for (from, to, cause) in [
        (r#""wall":"#, r#""wall""#, "damaged at column 41: expected `:`"),
        (r#""wall":"#, r#""wal":"#, "missing field `wall`"),
        (r#""total":"#, r#""total":-"#, "invalid value: integer `-100`"),
        (r#""count":1"#, r#""count":0"#, "statistics of no calls"),
        (r#""min":"#, r#""min":9"#, "the shortest call is longer than the longest"),
        (r#""path":0"#, r#""path":1"#, "there is no path 1"),
        (r#""label""#, r#""parent":0,"label""#, "the parent of path 0 does not come before it"),
        ("]]", "],[1920,1]]", "there is no bucket 1920"),
        ("]]", "],[3,1]]", "buckets are out of order"),
    ] {
        assert_refused(good().replacen(from, to, 1), "error: run.jsonl:2: ");
        assert_refused(good().replacen(from, to, 1), cause);
    }
    assert_refused(
        [good().as_bytes(), b"\xff\n"].concat(),
        "run.jsonl:5: damaged at column 1: not UTF-8",
    );
    assert_refused(good().repeat(2), "run.jsonl:5: a second header");
}

#[test]
fn other_files_are_refused() {
    let newer = "{\"kind\":\"header\",\"format\":\"devspan-run\",\"version\":2}\n";
    assert_refused(newer, "run.jsonl:1: the file has format version 2");
    assert_refused("", "run.jsonl:1: the file is empty");
    assert_refused("label,count\n", "run.jsonl:1: not a devspan run file");
    assert_refused("{\"traceEvents\":[\n", "run.jsonl:1: not a devspan run file");
    assert_refused(b"\x1f\x8b\x08", "it is compressed");
    assert_refused(b"\xff\xfe{\0", "it is UTF-16");
    assert_refused(good().split_once('\n').unwrap().1, "the header, is missing");

    let folder = Folder::with("run.jsonl", good());
    folder.assert_error("report nothing.jsonl", "cannot open nothing.jsonl");
    folder.assert_error("report run.jsonl ./run.jsonl", "given twice");
}

#[test]
fn a_line_may_have_16_mib_and_no_more() {
    let padded = |bytes: usize| good() + &" ".repeat(bytes - 12) + "{\"kind\":\"x\"}\r\n";
    assert_eq!(report(padded(16 << 20)).code, 0);
    assert_refused(padded((16 << 20) + 1), "run.jsonl:5: the line is longer than 16 MiB");
}

#[test]
fn the_deepest_tree_is_shown_and_a_deeper_one_refused() {
    let nested = |depth: usize| {
        let mut line = (0..depth).fold(Line::new(0), |line, _| line.span("f", host(1)));
        for at in 0..depth {
            line.summary.paths[at].parent = at.checked_sub(1);
        }
        file(None, [line])
    };
    let folder = Folder::with("run.jsonl", nested(1_001));
    for format in ["table", "folded", "html"] {
        folder.stdout(&format!("report run.jsonl --format {format}"));
    }
    assert_refused(nested(50_000), "run.jsonl:2: damaged: the call tree is over");
}
