//! Runs the program as a user does, with the real model. The first run downloads it (91 MB).

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde::Deserialize;

/// Six pairs of lines, each pair on one subject.
const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/sample.txt");

/// Other runs wait for this one, so the model is downloaded once.
static SAMPLE_RUN: LazyLock<Output> =
    LazyLock::new(|| run(embed(SAMPLE).args(["--batch-size", "5"])));

#[test]
fn related_lines_are_closer_than_unrelated_ones() {
    let records = records(&SAMPLE_RUN);
    assert_eq!(records.len(), 12);
    for (index, record) in records.iter().enumerate() {
        let partner = &records[index ^ 1];
        let others = records.iter().filter(|other| other.line != record.line);
        let nearest = others.max_by(|a, b| dot(record, a).total_cmp(&dot(record, b)));
        assert_eq!(nearest.unwrap().text, partner.text);
        assert!((dot(record, record) - 1.0).abs() < 1e-5);
    }
}

#[test]
fn batch_size_does_not_change_the_result() {
    let expected = records(&SAMPLE_RUN);
    for size in ["1", "100"] {
        let found = records(&run(embed(SAMPLE).args(["--batch-size", size])));
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            assert_close(&found.embedding, &expected.embedding);
        }
    }
}

#[test]
fn vectors_match_another_implementation() {
    // From the model's ONNX export, run with ONNX Runtime and pooled with NumPy.
    let expected = [0.012647, -0.005460, -0.002105, 0.001796];
    assert_close(&records(&SAMPLE_RUN)[0].embedding[..4], &expected);
}

#[test]
fn profile_gives_a_line_for_each_batch_and_a_table() {
    // A run of its own, because the first one also reports its downloads.
    let output = run_with_model(embed(SAMPLE).args(["--batch-size", "5"]));
    let stderr = stderr(&output);
    if !cfg!(feature = "profile") {
        assert_eq!(stderr, "");
        return;
    }
    let (lines, table) = stderr.split_once("\n\n").unwrap();
    let lines: Vec<_> = lines.lines().collect();
    assert_eq!(lines.len(), 4, "{stderr}");
    assert!(lines[0].starts_with("[LOAD] "), "{stderr}");
    for (batch, line) in (1..).zip(&lines[1..]) {
        assert!(line.starts_with("[PROFILE] "), "{line}");
        assert!(line.ends_with(&format!(" #{batch}")), "{line}");
        assert_eq!(line.contains("(gpu="), cfg!(feature = "cuda"), "{line}");
        for label in ["read", "tokenize", "forward", "pooling", "to_host", "write"] {
            assert!(line.contains(&format!(" {label}=")), "{line}");
            assert!(table.contains(label), "{table}");
        }
    }
}

#[test]
#[cfg(feature = "profile")]
fn the_table_shows_candles_own_spans() {
    let rows: Vec<Vec<&str>> = stderr(&SAMPLE_RUN)
        .lines()
        .map(|line| line.trim_start_matches([' ', '│', '├', '└', '─']))
        .map(|line| line.split_whitespace().take(2).collect())
        .collect();
    // Three batches go through six layers, and each has three projections in its attention.
    let calls = [["model", "3"], ["layer", "18"], ["self-attn", "18"], ["linear", "54"]];
    for row in calls {
        assert!(rows.contains(&row.to_vec()), "no {row:?} in {}", stderr(&SAMPLE_RUN));
    }
}

#[test]
fn long_lines_are_cut_after_256_tokens() {
    // 254 words and the model's two markers fill it exactly.
    let full = "rain ".repeat(254);
    let file = scratch("long", format!("{full}\n{full}{}\n", "bread ".repeat(999)));
    let [full, longer] = &records(&run_with_model(&mut embed(file)))[..] else {
        panic!("expected two records");
    };
    assert!(!full.truncated && longer.truncated);
    assert_close(&longer.embedding, &full.embedding);
}

#[test]
fn byte_order_mark_crlf_and_blank_lines_are_not_text() {
    let sample = records(&SAMPLE_RUN);
    let text = format!("\u{feff}{}\r\n\r\n \t\r\n{}", sample[0].text, sample[1].text);
    let found = records(&run(&mut embed(scratch("windows", text))));
    let lines: Vec<_> = found.iter().map(|r| (r.line, &r.text)).collect();
    assert_eq!(lines, [(1, &sample[0].text), (4, &sample[1].text)]);
    assert_close(&found[0].embedding, &sample[0].embedding);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = run_with_model(embed(scratch("pipe", "one\n")).stdout(writer));
    assert!(output.status.success(), "{}", stderr(&output));
}

#[test]
fn bad_files_are_named_with_the_cause() {
    let huge = "x".repeat(2 << 20);
    let cases: [(&str, &[u8], &str); 6] = [
        ("empty", b"", "empty.txt has no text"),
        ("blank", b"\n \r\n", "blank.txt has no text"),
        ("latin1", b"tea\ncaf\xe9\n", "latin1.txt, line 2: not UTF-8"),
        ("utf16", b"t\0e\0a\0", "utf16.txt, line 1: NUL"),
        ("cr", b"one\rtwo\r", "cr.txt, line 1: carriage return"),
        ("huge", huge.as_bytes(), "huge.txt, line 1: longer than"),
    ];
    for (name, content, message) in cases {
        assert_fails(&mut embed(scratch(name, content)), message);
    }
}

#[test]
fn bad_arguments_are_named_with_the_cause() {
    assert_fails(&mut embed("absent.txt"), "cannot open absent.txt");
    assert_fails(&mut embed("src"), "src is a folder");
    assert_fails(embed(SAMPLE).arg("--batch-size=0"), "'0' for '--batch-size");
    assert_fails(embed(SAMPLE).arg("--model=./absent"), "neither a folder");
    assert_fails(embed(SAMPLE).arg("--model=src"), "config.json is missing");
}

#[derive(Deserialize)]
struct Record {
    line: u64,
    text: String,
    truncated: bool,
    embedding: Vec<f32>,
}

fn embed(file: impl AsRef<Path>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_embed"));
    command.arg(file.as_ref());
    command
}

fn run(command: &mut Command) -> Output {
    command.output().unwrap()
}

fn run_with_model(command: &mut Command) -> Output {
    LazyLock::force(&SAMPLE_RUN);
    run(command)
}

fn scratch(name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.txt"));
    fs::write(&path, content).unwrap();
    path
}

fn records(output: &Output) -> Vec<Record> {
    assert!(output.status.success(), "{}", stderr(output));
    let lines = str::from_utf8(&output.stdout).unwrap().lines();
    lines.map(|l| serde_json::from_str(l).unwrap()).collect()
}

fn stderr(output: &Output) -> &str {
    str::from_utf8(&output.stderr).unwrap()
}

fn dot(a: &Record, b: &Record) -> f32 {
    let pairs = a.embedding.iter().zip(&b.embedding);
    pairs.map(|(a, b)| a * b).sum()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() < 1e-5, "{found} != {expected}");
    }
}

#[track_caller]
fn assert_fails(command: &mut Command, message: &str) {
    let output = run_with_model(command);
    assert!(!output.status.success());
    assert!(stderr(&output).contains(message), "{}", stderr(&output));
}
