//! The guide `docs/slow.md`: its programs earn their findings, and it quotes them truly.
#![cfg(feature = "profile")]

#[expect(dead_code, reason = "the tests call `run` in place of `main`")]
#[path = "../examples/slow.rs"]
mod example;

use devspan::FindingKind::{self, *};
use devspan::Summary;

const GUIDE: &str = include_str!("../docs/slow.md");
const SOURCE: &str = include_str!("../examples/slow/programs.rs");

fn run(arguments: &[&str]) -> Summary {
    example::run(&Vec::from_iter(arguments.iter().map(|&word| word.into()))).unwrap()
}

#[test]
fn each_slow_program_has_its_finding_and_the_mended_one_does_not() {
    let expected: [(_, FindingKind, _); example::PROGRAMS.len()] = [
        ("wait", StallingWait, "read_loss"),
        ("launches", LaunchBound, "layers"),
        ("host", HostBound, "load"),
        ("callback", HeldBack, "decode"),
        ("copies", PageableCopy, "upload"),
        ("kernel", DominantKernel, "attend"),
        ("reduce", ExposedCommunication, "reduce"),
    ];
    let with_kernels = || rig::child().cupti().env("DEVSPAN_KERNELS", "1");
    for (name, kind, label) in expected {
        with_kernels().run(|| {
            let totals = run(&[name]);
            let finding = totals.findings().iter().find(|it| it.kind() == kind);
            assert_eq!(finding.and_then(|it| it.label()), Some(label));
        });
        with_kernels().run(|| {
            let totals = run(&[name, "--mended"]);
            // Without all records, the finding could be absent for that reason alone.
            assert!(totals.activity().is_some_and(|it| it.kernels() > 0 && !it.is_partial()));
            assert!(totals.findings().iter().all(|it| it.kind() != kind));
            assert!(totals.findings().is_empty() || rig::on_hardware());
        });
    }
}

#[test]
fn the_guide_quotes_what_the_programs_print() {
    let mut commands = Vec::new();
    for block in blocks("console") {
        for session in block.split("$ ").skip(1) {
            let (command, quote) = session.split_once('\n').unwrap();
            check_quote(command, quote);
            commands.push(command);
        }
    }
    for program in example::PROGRAMS {
        for option in ["", " --mended"] {
            let command = format!("DEVSPAN_KERNELS=1 slow {}{option}", program.name);
            assert!(commands.contains(&&*command), "the guide does not show `{command}`");
        }
    }
}

fn check_quote(command: &str, quote: &str) {
    let (variables, arguments) = command.split_once("slow ").unwrap();
    let arguments = Vec::from_iter(arguments.split_whitespace());
    let mut child = rig::child().cupti().needs_simulator("its exact clock");
    for variable in variables.split_whitespace() {
        let (name, value) = variable.split_once('=').unwrap();
        child = child.env(name, value);
    }
    let Some(output) = child.run(|| drop(run(&arguments))) else { return };

    // The simulator gives a host function at least its real time, which a busy machine stretches.
    // Elsewhere only the driver calls of devspan's own thread move a figure, and by very little.
    let tolerance = if arguments == ["callback"] { f64::INFINITY } else { 0.02 };
    let mut printed = output.stderr.lines();
    for line in quote.lines().filter(|&line| line != "…") {
        let is_found = printed.any(|printed| is_alike(line, printed, tolerance));
        assert!(is_found, "`{command}` does not print\n{line}\nbut\n{}", output.stderr);
    }
}

/// Whether two lines have the same words, and figures that differ by at most that share.
fn is_alike(quoted: &str, printed: &str, tolerance: f64) -> bool {
    let (quoted, printed) = (pieces(quoted), pieces(printed));
    let is_close = |(quoted, printed): (&&str, &&str)| match (quoted.parse(), printed.parse()) {
        (Ok::<f64, _>(a), Ok::<f64, _>(b)) => a == b || (a - b).abs() <= a * tolerance,
        _ => quoted == printed,
    };
    quoted.len() == printed.len() && quoted.iter().zip(&printed).all(is_close)
}

/// Splits a line at spaces, and where a number begins or ends.
fn pieces(line: &str) -> Vec<&str> {
    let is_numeric = |letter: char| letter.is_ascii_digit() || letter == '.';
    let mut pieces = Vec::new();
    for mut word in line.split_whitespace() {
        while let Some(first) = word.chars().next() {
            let end = word.find(|letter| is_numeric(letter) != is_numeric(first));
            let (piece, rest) = word.split_at(end.unwrap_or(word.len()));
            pieces.push(piece);
            word = rest;
        }
    }
    pieces
}

#[test]
fn the_guide_shows_how_each_program_was_mended() {
    let diffs = blocks("diff");
    assert_eq!(diffs.len(), example::PROGRAMS.len());
    for (diff, program) in diffs.iter().zip(example::PROGRAMS) {
        let name = program.name;
        for (function, left_out) in [(name.into(), '+'), (format!("{name}_mended"), '-')] {
            let body = SOURCE.split_once(&format!("\nfn {function}(")).unwrap().1;
            let mut body = body.split_once("\n}").unwrap().0.lines().map(str::trim);
            for line in diff.lines().filter(|line| !line.starts_with(left_out)) {
                let line = line[1..].trim();
                assert!(body.any(|it| it == line), "`{function}` does not have\n{line}");
            }
        }
    }
}

/// The guide's fenced blocks in that language.
fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = GUIDE.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}
