//! Run files, through `devspan report` and `devspan diff`. Each header in the input starts a file.
#![no_main]

#[path = "../../../../devspan-cli/src/destination.rs"]
mod destination;
#[allow(dead_code, reason = "some is for `compare`")]
#[path = "../../../../devspan-cli/src/diff/mod.rs"]
mod diff;
#[allow(unused_imports, reason = "some are for the live view")]
#[path = "../../../../devspan-cli/src/file/mod.rs"]
mod file;
#[path = "../../../../devspan-cli/src/filter.rs"]
mod filter;
#[path = "../../../../devspan-cli/src/json.rs"]
mod json;
#[path = "../../../../devspan-cli/src/markdown.rs"]
mod markdown;
#[allow(dead_code)]
#[path = "../../../../devspan-cli/src/console.rs"]
mod real_console;
#[path = "../../../../devspan-cli/src/report/mod.rs"]
mod report;
#[path = "../../../../devspan-cli/src/run/mod.rs"]
mod run;
#[path = "../../../../devspan-cli/src/selection.rs"]
mod selection;

mod console;
mod mutation;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use clap::Parser;
use devspan::__raw::text::steers_a_terminal;

const MOST_FILES: usize = 8;

#[derive(Parser)]
enum Command {
    Report(report::Options),
    Diff(diff::Options),
}

/// `all` has every file, and `even` and `odd` have every second one.
const COMMANDS: [&str; 20] = [
    "report all --with-warmup",
    "report all --with-warmup --format html",
    "report all --with-warmup --format json",
    "report all --format csv",
    "report all --format folded",
    "report all --format folded --clock device",
    "report all --format folded --clock active",
    "report all --iterations 1",
    "report all --iterations 1..4 --filter -s* --format json --sort active",
    "report all --sort p99 --clock device --top 3",
    "report all --sort max",
    "report all --sort self --clock active --format csv",
    "report all --width 40 --slowest",
    "report all --format markdown --filter *[*]",
    "diff all all",
    "diff even odd --fail-over 5%",
    "diff odd even --format json --with-warmup",
    "diff even odd --fail-over 0 --format markdown",
    "diff odd even --format html",
    "diff even odd --drift 0 --min-share 0 --iterations 1..",
];

static PARSED: LazyLock<[Command; 20]> = LazyLock::new(|| {
    COMMANDS.map(|line| Command::parse_from(["devspan"].into_iter().chain(line.split(' '))))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let before = env::current_dir().unwrap();
    env::set_current_dir(&folder).unwrap();
    write_files(input);
    for (line, command) in COMMANDS.iter().zip(&*PARSED) {
        let outcome = match command {
            Command::Report(options) => report::run(options),
            Command::Diff(options) => diff::run(options).map(drop),
        };
        let printed = console::take();
        match outcome.map_err(|error| format!("{error:#}")) {
            Ok(()) => check(line, &printed),
            // Every other command would stop at the same line.
            Err(message) if *line == COMMANDS[0] && message.contains("damaged") => break,
            Err(message) => assert!(printed.is_empty(), "{line}: output before {message}"),
        }
    }
    env::set_current_dir(before).unwrap();
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, room: usize, seed: u32| {
    match mutation::of_json(&data[..size], seed).filter(|new| new.len() <= room) {
        Some(new) => {
            data[..new.len()].copy_from_slice(&new);
            new.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, room),
    }
});

fn write_files(input: &[u8]) {
    let mut files = Vec::<Vec<u8>>::new();
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        let starts_one = line.starts_with(br#"{"kind":"header""#) && files.len() < MOST_FILES;
        match files.last_mut() {
            Some(file) if !starts_one => file.extend(line),
            _ => files.push(line.into()),
        }
    }
    for (at, contents) in files.iter().enumerate() {
        for folder in ["all", ["even", "odd"][at % 2]] {
            fs::create_dir_all(folder).unwrap();
            fs::write(Path::new(folder).join(format!("{at}.jsonl")), contents).unwrap();
        }
    }
}

fn check(command: &str, printed: &str) {
    let plain = console::without_own_styles(printed);
    if command.contains("json") {
        serde_json::from_str::<serde::de::IgnoredAny>(&plain).expect(command);
    } else if command.contains("csv") {
        csv::Reader::from_reader(plain.as_bytes()).records().for_each(|it| _ = it.expect(command));
    }
    if !command.contains("html") {
        let steering = plain.chars().find(|&c| c != '\n' && steers_a_terminal(c));
        assert_eq!(steering, None, "{command}: {plain:?}");
    }
}
