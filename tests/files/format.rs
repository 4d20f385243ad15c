//! The writer against the specification in docs/files.md.

use std::collections::BTreeSet;
use std::time::Duration;

use devspan::__raw::run_file::{self, Header, LONGEST_LINE, Standing};
use devspan::__raw::{self as raw, Histogram, Measures, Name, Part, Path, RawSummary};
use devspan::Stats;
use serde_json::{Value, json};

fn stats(lengths: &[u64], edit: impl FnOnce(&mut raw::RawStats)) -> Option<Stats> {
    let mut histogram = Histogram::default();
    lengths.iter().for_each(|&length| histogram.add(length));
    let sum = lengths.iter().map(|&length| u128::from(length)).sum();
    let mut stats = raw::RawStats {
        count: lengths.len() as u64,
        sum,
        total: sum,
        self_time: sum,
        min: lengths[0],
        max: lengths[lengths.len() - 1],
        histogram,
        is_estimate: false,
        self_is_estimate: false,
    };
    edit(&mut stats);
    Some(devspan::Stats(stats))
}

fn root(label: impl Into<String>) -> Path {
    Path {
        parent: None,
        name: Name { label: label.into().into(), key: None },
        is_interval: false,
        stride: 1,
    }
}

fn of_one_label(label: &str, iteration: u64, wall: u64, lengths: &[u64]) -> RawSummary {
    let (calls, host) = (lengths.len() as u64, stats(lengths, |_| ()));
    let measures = Measures { calls, host, ..Measures::default() };
    let parts = vec![Part { path: 0, stream: None, measures }];
    let wall = Duration::from_nanos(wall);
    RawSummary { iteration, wall, paths: vec![root(label)], parts, ..RawSummary::default() }
}

fn with_every_field() -> RawSummary {
    let mut summary = of_one_label("step", 1, 9_000, &[4_000]);
    let step = &mut summary.parts[0].measures;
    step.host = stats(&[4_000], |host| host.self_time = 1_000);
    step.details.busy = stats(&[3_500], |busy| busy.self_time = 500);
    step.details.cancelled = 1;

    let name = Name { label: "layer".into(), key: Some("3".into()) };
    summary.paths.push(Path { parent: Some(0), name, is_interval: false, stride: 1 });
    let (votes, voted_time) = ([2, 0, 0], [6_000, 0, 0]);
    let host = stats(&[1_000; 2], |host| {
        (host.total, host.self_time) = (3_000, 3_000);
        (host.is_estimate, host.self_is_estimate) = (true, true);
    });
    let details = raw::Details {
        device: stats(&[2_000, 4_000], |_| ()),
        asked: 7,
        lost: [0, 1, 1, 1, 1],
        synchronised: 1,
        lag: raw::RawLag { calls: 2, at_start: 200_000, at_end: 204_000, votes, voted_time },
        work: [7_168, 1 << 65, 7],
        device_work: [2_048, 1_024, 2],
        ..Default::default()
    };
    let measures = Measures { calls: 7, host, details: details.into(), ..Measures::default() };
    summary.parts.push(Part { path: 1, stream: Some("cuda:0".into()), measures });

    summary.paths.push(Path { is_interval: true, ..root("load \"a\"\n") });
    summary.parts.push(Part { path: 2, ..of_one_label("", 0, 0, &[0]).parts.remove(0) });

    let (sum, max) = (f64::INFINITY, f64::INFINITY);
    let scalars =
        Some(devspan::Scalars(raw::RawScalars { count: 2, sum, min: 0.25, max, last: 0.25 }));
    let loss = raw::RawEvent { count: 2, durations: None, scalars };
    let retry = raw::RawEvent { count: 3, durations: stats(&[1_000], |_| ()), scalars: None };
    summary
        .events
        .0
        .extend([("loss".into(), devspan::Event(loss)), ("retry".into(), devspan::Event(retry))]);
    summary
}

fn line_of(summary: &RawSummary) -> String {
    let mut line = String::new();
    let _ = run_file::write_iteration(&mut line, summary, Standing::default());
    line
}

#[test]
fn the_writer_still_writes_the_sample_of_version_1() {
    let (mut text, plain) = (String::new(), Standing::default());
    let header = Header {
        command: ["train", "--steps", "2"].map(String::from).into(),
        host: "node7".into(),
        pid: 4242,
        rank: Some(3),
        world_size: None,
        job: None,
        file_number: None,
        start_unix_ms: 1_790_000_000_000,
        devices: vec!["cuda:0".into()],
        marks_end: false,
    };
    run_file::write_header(&mut text, &header);
    let mut first = of_one_label("step", 0, 5_000, &[4_000]);
    first.parts[0].measures.overhead = 25;
    run_file::write_iteration(&mut text, &first, Standing { is_warmup: true, ..plain }).unwrap();
    run_file::write_device(&mut text, "cuda:1");
    run_file::write_iteration(&mut text, &with_every_field(), plain).unwrap();
    run_file::write_dropped(&mut text, 2, run_file::Dropped::SlowDisk);
    let (profiler, wall) = (Some("eval".into()), Duration::from_nanos(700));
    let idle = RawSummary { profiler, wall, ..RawSummary::default() };
    run_file::write_iteration(&mut text, &idle, Standing { profiler_id: 1, ..plain }).unwrap();
    for (wall, lengths) in [(2_000, &[1_000][..]), (3_000, &[1_000; 2])] {
        let open = of_one_label("save", 4, wall, lengths);
        run_file::write_iteration(&mut text, &open, Standing { is_unfinished: true, ..plain })
            .unwrap();
    }
    assert_eq!(text, include_str!("version-1.jsonl"));
}

#[test]
fn activity_is_written_as_specified() {
    let mut raw = raw::RawActivity { devices: 1, peak: 900, ..Default::default() };
    raw.sums.fields().zip(1..).for_each(|((_, sum), value)| *sum = value);
    raw.waits.insert("cuStreamSynchronize".into(), 70);
    raw.own_kernels.insert("scale<float>".into(), stats(&[40], |_| ()).unwrap());
    let mut summary = of_one_label("step", 0, 100, &[90]);
    summary.parts[0].measures.details.activity = Some(Box::new(devspan::Activity(raw)));
    summary.activity = Some(Box::default());

    let line: Value = serde_json::from_str(&line_of(&summary)).unwrap();
    assert_eq!(line["activity"], json!({}), "it was on, and nothing ran");
    let activity = &line["parts"][0]["activity"];
    assert_eq!(activity["waits"], json!([{"call": "cuStreamSynchronize", "time": 70}]));
    let time =
        json!({"count": 1, "total": 40, "self": 40, "min": 40, "max": 40, "histogram": [[40, 1]]});
    assert_eq!(activity["own_kernels"], json!([{"name": "scale<float>", "time": time}]));

    let (_, section) = include_str!("../../docs/files.md").split_once("\n### Activity").unwrap();
    let (section, _) = section.split_once("\n### ").unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    let names = rows.flat_map(|cell| cell.split(", ")).map(|name| name.trim_matches('`'));
    let specified: BTreeSet<&str> = names.collect();
    let written = activity.as_object().unwrap().keys().map(String::as_str);
    assert_eq!(written.collect::<BTreeSet<_>>(), specified);
}

#[test]
fn any_label_stays_text_and_cannot_steer_a_terminal() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2_000 {
        let highest = random.choice(['\u{a0}', '\u{2100}', char::MAX]).unwrap();
        let label: String = (0..random.usize(..12)).map(|_| random.char(..=highest)).collect();
        let line = line_of(&of_one_label(&label, 0, 1, &[1]));
        assert!(!line.strip_suffix('\n').unwrap().contains(char::is_control), "{line:?}");
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["paths"][0]["label"], label);
    }
}

#[test]
fn buckets_follow_the_documented_rule() {
    let mut random = fastrand::Rng::with_seed(7);
    for length in (0..10_000).map(|_| random.u64(..) >> random.u32(..64)).chain([u64::MAX]) {
        let shift = if length < 64 { 0 } else { u64::from(length.ilog2()) - 5 };
        let bucket = 32 * shift + (length >> shift);
        assert_eq!(raw::bucket_of(length) as u64, bucket);
        let shift = (bucket / 32).saturating_sub(1);
        assert!(length - ((bucket - 32 * shift) << shift) < 1 << shift && bucket <= 1_919);
    }
}

#[test]
fn no_line_exceeds_the_stated_size() {
    let around = line_of(&of_one_label("", 0, 1, &[1])).trim_end().len();
    let of_length = |length| line_of(&of_one_label(&"x".repeat(length - around), 0, 1, &[1]));
    assert_eq!(of_length(LONGEST_LINE).len(), LONGEST_LINE + 1);
    assert_eq!(of_length(LONGEST_LINE + 1), "");

    let mut header = String::new();
    let command = vec!["train".into(), "x".repeat(LONGEST_LINE)];
    run_file::write_header(&mut header, &Header { command, ..Header::default() });
    assert_eq!(serde_json::from_str::<Value>(&header).unwrap()["command"], json!(["train"]));
}
