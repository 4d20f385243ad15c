//! Each file in `errors/` gives the messages in the `.stderr` beside it, in both modes.
//!
//! `BLESS=1` rewrites those.

use std::{env, fs};

use crate::rustc::{BOTH_MODES, Compilation, Mode, folder};

fn assert_snapshot(name: &str, modes: &[Mode]) {
    let file = format!("errors/{name}.rs");
    let snapshot = folder().join(&file).with_extension("stderr");
    if env::var_os("BLESS").is_some() {
        fs::write(&snapshot, Compilation::of(&file, modes[0]).messages()).unwrap();
    }
    let expected = fs::read_to_string(snapshot).unwrap();
    for &mode in modes {
        let messages = Compilation::of(&file, mode).messages();
        assert!(messages == expected, "{file}, {mode:?}:\n{messages}\nexpected:\n{expected}");
    }

    // So that no snapshot can be blessed with a message too many or too few.
    let source = fs::read_to_string(folder().join(&file)).unwrap();
    let marked = (1..).zip(source.lines()).filter(|(_, line)| line.ends_with("//~"));
    let line_of = |message: &str| message.split(':').nth(1).and_then(|line| line.parse().ok());
    let mut reported: Vec<Option<u32>> = expected.lines().map(line_of).collect();
    reported.sort_unstable();
    assert_eq!(reported, Vec::from_iter(marked.map(|(line, _)| Some(line))), "{file}");
}

#[test]
fn wrong_arguments() {
    assert_snapshot("arguments", &BOTH_MODES);
}

#[test]
fn wrong_places() {
    assert_snapshot("places", &BOTH_MODES);
}

#[test]
fn wrong_types() {
    assert_snapshot("types", &BOTH_MODES);
}

#[test]
fn annotations_that_would_measure_nothing() {
    assert_snapshot("nothing_measured", &BOTH_MODES);
}

#[test]
fn a_span_across_await_is_not_send() {
    assert_snapshot("across_await", &BOTH_MODES);
    for mode in BOTH_MODES {
        let stderr = Compilation::of("errors/across_await.rs", mode).run().stderr;
        assert!(String::from_utf8_lossy(&stderr).contains("UseTheFutureMacroAcrossAwait"));
    }
}

#[test]
fn errors_in_a_body_stay_in_place() {
    assert_snapshot("bodies", &BOTH_MODES);
}

#[test]
fn warnings_in_a_body_stay_in_place() {
    assert_snapshot("warnings", &BOTH_MODES);
}

#[test]
fn wrong_arguments_without_the_procedural_macro() {
    assert_snapshot("bare", &[Mode::Bare]);
}
