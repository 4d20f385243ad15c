//! Settings and the patterns of file names. Each line is a variable, as `NAME=value`. No file is opened.
#![no_main]

extern crate alloc;

#[allow(dead_code)]
#[path = "../../../../devspan/src/attach.rs"]
mod attach;
#[path = "../../../../devspan/src/default_stream.rs"]
mod default_stream;
#[allow(dead_code)]
#[path = "../../../../devspan/src/engine/output/destination.rs"]
mod destination;
#[path = "../../../../devspan/src/filter.rs"]
mod filter;
#[allow(dead_code)]
#[path = "../../../../devspan/src/sys/settings.rs"]
mod settings;

mod environment;
mod stand_ins;

use std::path::{self, PathBuf};
use std::{env, process};

use default_stream::DefaultStream;
use destination::Destination;
use environment::{Environment, afresh};
use stand_ins::{archive, os, stderr, sys};

libfuzzer_sys::fuzz_target!(|lines: &[u8]| {
    let _environment = Environment::of(lines);
    check_devspans_own();
    check_services();
    check_request(&String::from_utf8_lossy(lines));
    check_files();
    check_other_programs();
});

/// A value is absent, off, taken, or refused with one warning. `meaning` is of the trimmed text.
#[track_caller]
fn expect<T>(name: &str, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
    let warnings = stderr::take(&format!("ignoring {name}="));
    let value = env::var_os(name).unwrap_or_default();
    let text = value.to_str().map(str::trim);
    let is_off = value.is_empty() || text.is_some_and(|text| is_any(text, ["0", "off", "false"]));
    let meant = text.filter(|_| !is_off).and_then(meaning);
    assert_eq!(warnings, usize::from(!is_off && meant.is_none()), "{name}={value:?}");
    meant
}

fn is_any(text: &str, words: [&str; 3]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn on(text: &str) -> Option<()> {
    is_any(text, ["1", "on", "true"]).then_some(())
}

fn number(text: &str) -> Option<u64> {
    let digits = Some(text.strip_prefix('+').unwrap_or(text)).filter(|it| !it.is_empty())?;
    digits
        .chars()
        .try_fold(0_u64, |sum, c| sum.checked_mul(10)?.checked_add(c.to_digit(10)?.into()))
}

fn check_devspans_own() {
    let is_off = env::var("DEVSPAN").is_ok_and(|it| is_any(it.trim(), ["0", "off", "false"]));
    assert_eq!(*afresh(&settings::STARTS_ON), !is_off);
    expect("DEVSPAN", on);
    assert_eq!(*afresh(&settings::WARMUP), expect("DEVSPAN_WARMUP", number).unwrap_or(0));
    assert_eq!(settings::kernels(), expect("DEVSPAN_KERNELS", on).is_some());

    let stream = |text: &str| match &*text.to_ascii_uppercase() {
        "LEGACY" => Some(DefaultStream::Legacy),
        "PER-THREAD" => Some(DefaultStream::PerThread),
        _ => None,
    };
    assert_eq!(settings::default_stream(), expect("DEVSPAN_STREAM", stream));

    let filter = settings::filter();
    let expected = expect("DEVSPAN_FILTER", filter::Filter::parse).unwrap_or_default();
    assert_eq!(filter.allows("step"), expected.allows("step"));
}

fn check_services() {
    assert_eq!(settings::listens(), expect("DEVSPAN_LISTEN", on).is_some());
    let window = settings::window();
    assert_eq!(window, expect("DEVSPAN_WINDOW", |_| window));
    assert!(window.is_none_or(|window| settings::WINDOWS.contains(&window)));
    let budget = settings::budget();
    assert_eq!(budget, expect("DEVSPAN_BUDGET", |text| budget.filter(|_| text.ends_with('%'))));
    assert!(budget.is_none_or(|share| share > 0.0 && share <= 1.0));
}

/// What a client of the socket sends is understood, or refused in one short line.
fn check_request(line: &str) {
    match attach::Request::parse(line) {
        Ok(request) => assert_eq!(attach::Request::parse(&request.line()), Ok(request)),
        Err(reason) => {
            let answer = attach::answer(Err(&reason));
            assert!(answer.len() <= attach::LONGEST_LINE && answer.lines().count() == 1);
            assert_eq!(attach::parse_answer(&answer), Err(reason));
        }
    }
}

fn check_files() {
    let run_file = settings::run_file(Destination::ACCEPTED, Destination::parse);
    assert_eq!(run_file.map(|it| it.path), expect("DEVSPAN_OUT", path_of));

    let (timeline, slowest) = settings::timeline(Destination::ACCEPTED, Destination::parse);
    let idle = stderr::take("DEVSPAN_TRACE_SLOWEST has no effect");
    assert_eq!(idle, usize::from(timeline.is_none() && slowest.is_some()));
    assert_eq!(timeline.map(|it| it.path), expect("DEVSPAN_TRACE", path_of));
    let in_range = |text: &str| number(text).filter(|it| (1..=1_000).contains(it));
    assert_eq!(slowest.map(|it| it as u64), expect("DEVSPAN_TRACE_SLOWEST", in_range));
}

fn path_of(pattern: &str) -> Option<PathBuf> {
    let host =
        String::from_iter(os::host_name().chars().map(|c| if "/\\".contains(c) { '_' } else { c }));
    let (rank, pid) = (sys::rank().unwrap_or(0).to_string(), process::id().to_string());
    let fill = |piece: &str| {
        let mut fields = piece.split('%');
        let start = fields.next()?.to_owned();
        fields.try_fold(start, |name, field| {
            let values = [("r", &rank), ("p", &pid), ("h", &host)];
            values
                .iter()
                .find_map(|(letter, it)| Some(format!("{name}{it}{}", field.strip_prefix(letter)?)))
        })
    };
    let name = pattern.split("%%").map(fill).collect::<Option<Vec<_>>>()?.join("%");
    path::absolute(name).ok().filter(|_| on(pattern).is_none())
}

/// Their variables are not devspan's to complain of.
fn check_other_programs() {
    if let Some(launcher) = &*afresh(&settings::LAUNCHER) {
        let is_rank = |value: &str| number(value.trim()) == Some(launcher.rank);
        assert!(env::vars_os().any(|(_, value)| value.to_str().is_some_and(is_rank)));
    }
    assert!((256..=4_096).contains(&*afresh(&settings::CUDA_LAUNCH_SLOTS)));
    let connections = env::var("CUDA_DEVICE_MAX_CONNECTIONS").ok().and_then(|it| number(it.trim()));
    assert_eq!(*afresh(&settings::CUDA_HAS_ONE_CONNECTION), connections == Some(1));
    assert_eq!(stderr::take(""), 0);
}
