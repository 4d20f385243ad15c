//! Frames on a terminal of ratatui's own, and files that change while they are followed.

use std::fs;
use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use devspan::__raw::run_file::{self, Header};
use devspan::__raw::{bucket_of, text};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Color;
use serde_json::{Value, json};

use super::recent::Pace;
use super::tail::Tail;
use super::view::View;
use super::watch::{Snapshot, Watch};
use super::{frame, screen, tree};

const MS: u64 = 1_000_000;
const PACE: Pace = Pace { interval: Duration::from_secs(1), period: Duration::from_secs(3) };

fn stats(calls: u64, each: u64) -> Value {
    let histogram = json!([[bucket_of(each), calls]]);
    json!({"count": calls, "total": calls * each, "min": each, "max": each, "histogram": histogram})
}

/// One second with `calls` requests of `each_ms`, the slowest of which has the window's number as its tag.
fn window(number: u64, calls: u64, each_ms: u64) -> Value {
    let slowest = json!({"length": each_ms * MS, "ended_unix_ms": number * 1_000, "tag": format!("id{number}")});
    json!({
        "kind": "iteration", "iteration": number, "window": true, "wall": 1_000 * MS, "threads": 1,
        "paths": [{"label": "request"}, {"label": "lookup", "parent": 0}, {"label": "tick"}],
        "parts": [
            {"path": 0, "calls": calls, "host": stats(calls, each_ms * MS), "slowest": [slowest]},
            {"path": 1, "calls": calls, "host": stats(calls, MS), "asked": calls, "device": stats(calls, 2 * MS)},
            {"path": 2, "calls": 1_000, "host": stats(1_000, 1_000)},
        ],
    })
}

fn with(mut line: Value, field: &str, value: Value) -> Value {
    line[field] = value;
    line
}

fn header(pid: u64) -> Header {
    let command = vec!["/opt/server".into(), "--serve".into()];
    Header { command, host: "node".into(), pid, ..Header::default() }
}

fn snapshot(lines: impl IntoIterator<Item = Value>) -> Snapshot {
    let mut watch = Watch::new(PACE, header(7));
    for line in lines {
        watch.add(line.to_string().as_bytes(), Instant::now()).unwrap();
    }
    watch.snapshot().unwrap()
}

/// A slow request long ago, and one that hangs now.
fn server() -> Snapshot {
    let open = json!([
        {"label": "request", "age": 4_000 * MS, "tag": "hung"},
        {"label": "request", "age": 2 * MS, "tag": "new", "unlisted": 5},
    ]);
    let earlier = [window(0, 1, 900), window(1, 10, 12), window(2, 100, 12), window(3, 50, 12)];
    snapshot(earlier.into_iter().chain([with(window(4, 150, 12), "open", open)]))
}

fn buffer(
    snapshot: &Snapshot,
    view: &mut View,
    [width, height]: [u16; 2],
    has_colour: bool,
) -> Buffer {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| screen::draw(frame, snapshot, view, has_colour)).unwrap();
    terminal.backend().buffer().clone()
}

fn shown(snapshot: &Snapshot, view: &mut View, size: [u16; 2]) -> String {
    let buffer = buffer(snapshot, view, size, true);
    let line = |y| String::from_iter((0..size[0]).map(|x| buffer[(x, y)].symbol()));
    (0..size[1]).map(|y| format!("{}\n", line(y).trim_end())).collect()
}

/// The view after these keys.
fn after(keys: &str, snapshot: &Snapshot) -> View {
    let mut view = View::default();
    for key in keys.chars() {
        let code = match key {
            '\n' => KeyCode::Enter,
            '\x1b' => KeyCode::Esc,
            '\x08' => KeyCode::Backspace,
            '\t' => KeyCode::Tab,
            other => KeyCode::Char(other),
        };
        view.press(code.into(), &tree::figures(snapshot, &view));
    }
    view
}

fn shown_after(keys: &str) -> String {
    shown(&server(), &mut after(keys, &server()), [80, 24])
}

/// The words of each line that starts with `start`.
fn rows(frame: &str, start: &str) -> Vec<String> {
    let lines = frame.lines().filter(|line| line.starts_with(start));
    lines.map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

fn printed(snapshot: &Snapshot) -> String {
    frame::printed(snapshot, &View::default())
}

#[test]
fn all_fits_into_80_by_24_and_the_slow_call_outlasts_the_figures() {
    let expected = "\
process 7 on node: server --serve
the last 3.00s
label      calls/s   ▾host     p50     p99     max     gpu  trend
request        100   3.60s  12.0ms  12.0ms  12.0ms       -  ▅▁▆▃█
└─ lookup      100   300ms  1.00ms  1.00ms  1.00ms   600ms  ▁▁▆▃█
tick         1.00k  3.00ms  1.00us  1.00us  1.00us       -  █████

still open     age  tag   not listed
request      4.00s  hung
request     2.00ms  new   5 younger

slowest    host  ended (UTC)              tag
request   900ms  1970-01-01 00:00:00.000  id0
request  12.0ms  1970-01-01 00:00:01.000  id1
request  12.0ms  1970-01-01 00:00:02.000  id2
request  12.0ms  1970-01-01 00:00:03.000  id3
request  12.0ms  1970-01-01 00:00:04.000  id4






[1 all] 2 tree 3 open 4 slowest 5 kernels  s sort  / filter  p pause  q quit
";
    assert_eq!(shown_after(""), expected);
}

#[test]
fn a_printed_frame_has_all_tagged_calls_and_the_others_only_if_there_are_none() {
    let snapshot = snapshot((0..20).map(|number| {
        let mut line = window(number, 1, 12);
        line["parts"][2]["slowest"] = json!([{"length": 1_000, "ended_unix_ms": 0}]);
        line
    }));
    let listed = |frame: String, label| rows(frame.split_once("\nslowest").unwrap().1, label).len();
    assert_eq!(["request", "tick", "("].map(|it| listed(printed(&snapshot), it)), [20, 0, 0]);
    assert_eq!(listed(filtered(&snapshot, "tick"), "tick"), 3);
    assert_eq!(listed(shown(&snapshot, &mut after("4", &snapshot), [80, 40]), "tick"), 3);
}

#[test]
fn no_size_is_overrun_and_no_number_is_cut() {
    let snapshot = server();
    let whole = shown(&snapshot, &mut View::default(), [200, 50]);
    for (width, height) in (0..=90).flat_map(|width| [0, 1, 2, 3, 5, 9, 24].map(|it| (width, it))) {
        for keys in ["1", "2jjjj", "3", "4jj", "5", "/x"] {
            let lines = frame::on_screen(&snapshot, &mut after(keys, &snapshot), width, height);
            assert_eq!(lines.len(), height);
            assert!(lines.iter().all(|(_, line)| text::width(line) <= width), "{lines:?}");
        }
        let frame = shown(&snapshot, &mut View::default(), [width as u16, height as u16]);
        for word in
            frame.split_whitespace().filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        {
            assert!(whole.split_whitespace().any(|known| known == word), "{word} in\n{frame}");
        }
    }
}

#[test]
fn colour_can_be_left_out() {
    let has_colour = |is_wanted| {
        let buffer = buffer(&server(), &mut View::default(), [80, 24], is_wanted);
        buffer.content.iter().any(|cell| (cell.fg, cell.bg) != (Color::Reset, Color::Reset))
    };
    assert!(has_colour(true) && !has_colour(false));
}

#[test]
fn sorting_goes_round_the_columns_that_there_are() {
    let by_calls = shown_after("sssss");
    assert!(by_calls.contains("▾calls/s") && by_calls.lines().nth(3).unwrap().starts_with("tick"));
    assert_eq!(
        rows(&shown_after("sss"), "request ")[0],
        "request 100 3.60s 12.0ms 12.0ms 12.0ms - █▁▁▁▁"
    );
    assert_eq!(shown_after("ssssss"), shown_after(""));
}

#[test]
fn quantiles_can_be_of_gpu_time() {
    let frame = shown_after("c");
    assert!(frame.contains("gpu p50  gpu p99  gpu max"), "{frame}");
    assert_eq!(rows(&frame, "└─"), ["└─ lookup 100 300ms 2.00ms 2.00ms 2.00ms 600ms ▁▁▆▃█"]);
}

#[test]
fn a_filter_is_typed_applied_and_cleared() {
    let frame = shown_after("/lookq\x08*\n");
    assert!(frame.contains("filter look*") && !frame.contains("tick") && !frame.contains("hung"));
    assert_eq!(rows(&frame, "request"), ["request - - - - - -"]);
    assert!(shown_after("/nothing\n").contains("no label matches the filter"));
    assert!(shown_after("/-\n").contains("filter: -_  (a label must follow the -)"));
    assert_eq!(shown_after("/tick\x1b"), shown_after(""));
    assert_eq!(shown_after("/tick\n\x1b"), shown_after(""));
}

/// One second in which each key of `layer` has one call of so many milliseconds.
fn layers(number: u64, millis: &[u64]) -> Value {
    let path = |key: usize| json!({"label": "layer", "key": key.to_string()});
    let part = |at: usize| {
        let slowest = json!([{"length": millis[at] * MS, "ended_unix_ms": 0}]);
        json!({"path": at, "calls": 1, "host": stats(1, millis[at] * MS), "slowest": slowest})
    };
    let line = with(window(number, 1, 1), "paths", (0..millis.len()).map(path).collect());
    with(line, "parts", (0..millis.len()).map(part).collect())
}

fn filtered(snapshot: &Snapshot, filter: &str) -> String {
    frame::printed(snapshot, &after(&format!("/{filter}\n"), snapshot))
}

#[test]
fn the_keys_that_the_filter_leaves_are_added_up() {
    let snapshot = snapshot([layers(0, &[10]), layers(1, &[10, 20, 40])]);
    for filter in ["", "layer", "layer[*]"] {
        let sums = rows(&filtered(&snapshot, filter), "layer[*]");
        let [sum] = &sums[..] else { panic!("{filter}: {sums:?}") };
        assert!(sum.starts_with("layer[*] 2.00 80.0ms") && sum.ends_with("40.0ms ▂█"), "{sum}");
    }
    let frame = filtered(&snapshot, "-layer[2]");
    let sum = &rows(&frame, "layer[*]")[0];
    assert!(sum.starts_with("layer[*] 1.50 40.0ms") && sum.ends_with("20.0ms"), "{frame}");
    assert!(!frame.contains("40.0ms  1970"), "{frame}");
    assert!(!filtered(&snapshot, "layer[1]").contains("layer[*]"));
}

#[test]
fn each_printed_name_works_in_the_filter() {
    let names = ["a,b", "-x", "a*", r"two\nlines", "layer[a, b]", "upload (interval)"];
    let paths = json!([
        {"label": "a,b"}, {"label": "-x"}, {"label": "a*"}, {"label": "two\nlines"},
        {"label": "layer", "key": "a, b"}, {"label": "upload", "interval": true},
    ]);
    let open = json!([{"label": "hung", "key": "7", "age": MS}]);
    let snapshot = snapshot([with(with(layers(0, &[1; 6]), "paths", paths), "open", open)]);
    let all = || names.into_iter().chain(["hung[7]"]);
    for name in all() {
        let (only, without) = (filtered(&snapshot, name), filtered(&snapshot, &format!("-{name}")));
        for other in all() {
            assert_eq!(rows(&only, other).is_empty(), other != name, "{other} in\n{only}");
            assert_eq!(rows(&without, other).is_empty(), other == name, "{other} in\n{without}");
        }
    }
}

#[test]
fn keys_pause_scroll_and_quit() {
    let snapshot = server();
    assert!(shown_after("p").contains("PAUSED") && !shown_after("pp").contains("PAUSED"));
    assert!(shown_after("\t\t\t\t").contains("kernels are off"));
    let scrolled = shown(&snapshot, &mut after("4jjjjjjjjj", &snapshot), [80, 7]);
    assert!(scrolled.contains("id4\n(3 above)") && !scrolled.contains("id2"), "{scrolled}");
    assert!(after("q", &snapshot).is_closed && !after("/q", &snapshot).is_closed);
    let mut typing = after("/q", &snapshot);
    typing.press(KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL), &[]);
    assert!(typing.is_closed);
}

#[test]
fn users_text_cannot_steer_the_terminal_and_wide_text_stays_aligned() {
    let mut line =
        with(window(0, 1, 12), "open", json!([{"label": "a\nb", "age": 1, "tag": "\x1b[2J"}]));
    line["paths"][0] = json!({"label": "核心".repeat(40), "key": "\u{202e}"});
    line["paths"][2]["label"] = "\x07".into();
    let snapshot = snapshot([with(line, "profiler", "\r".into())]);
    let lines = frame::on_screen(&snapshot, &mut View::default(), 80, 24);
    let frame = String::from_iter(lines.iter().map(|(_, line)| line.as_str()));
    for frame in [frame, printed(&snapshot).replace('\n', "")] {
        assert!(!frame.chars().any(text::steers_a_terminal), "{frame:?}");
        assert!(frame.contains(r"a\nb") && frame.contains(r"\u{1b}[2J"));
    }
    assert!(lines[2..6].iter().all(|(_, line)| text::width(line) == 80), "{lines:#?}");
}

#[test]
fn an_unfinished_line_counts_until_it_is_replaced() {
    let unfinished = |number, calls| with(window(number, calls, 12), "kind", "unfinished".into());
    let rate_and_slowest = |lines: &[Value]| {
        let snapshot = snapshot(lines.to_vec());
        (
            rows(&printed(&snapshot), "request")[0].split(' ').nth(1).unwrap().to_owned(),
            snapshot.slowest.len(),
        )
    };
    assert_eq!(rate_and_slowest(&[unfinished(0, 10), unfinished(0, 20)]), ("20.0".into(), 1));
    let replaced = [unfinished(0, 10), unfinished(1, 50), window(0, 30, 12)];
    assert_eq!(rate_and_slowest(&replaced), ("40.0".into(), 2));
    let never_replaced =
        [unfinished(0, 900)].into_iter().chain((1..6).map(|at| window(at, 30, 12)));
    assert_eq!(rate_and_slowest(&Vec::from_iter(never_replaced)).0, "30.0");
}

#[test]
fn short_iterations_are_added_up_into_steps() {
    let short = |at| with(window(at, 1 + at / 100, 1), "wall", (10 * MS).into());
    let frame = printed(&snapshot((0..160).map(short)));
    assert!(frame.contains("the last 1.60s"), "{frame}");
    assert_eq!(rows(&frame, "request")[0], "request 138 220ms 1.00ms 1.00ms 1.00ms - ▅█");
}

#[test]
fn profilers_of_one_name_keep_their_own_rates() {
    let of = |id: u64, calls| {
        with(with(window(0, calls, 12), "profiler_id", id.into()), "profiler", "shard".into())
    };
    let frame = printed(&snapshot([window(0, 5, 12), of(1, 10), of(2, 30)]));
    let starts = frame.lines().skip(3).step_by(4).take(3);
    let expected =
        ["(global): the last 1.00s", "shard #1: the last 1.00s", "shard #2: the last 1.00s"];
    assert_eq!(Vec::from_iter(starts), expected, "{frame}");
    let rates = rows(&frame, "request").into_iter().map(|row| row[8..12].to_owned());
    assert_eq!(Vec::from_iter(rates.take(3)), ["5.00", "10.0", "30.0"]);

    let many = snapshot((1..=100).map(|id| of(id, 1)));
    assert!(printed(&many).contains("left out: 68 older profilers"));
    assert_eq!((many.profiles.len(), many.slowest.len()), (32, 100));
}

#[test]
fn kernels_and_findings_show_and_lost_records_are_marked() {
    let frame = |lost: u64| {
        let mut line = window(0, 10, 12);
        let work = json!({"kernels": 10, "active": 900 * MS, "idle": 100 * MS, "lost": lost});
        let kernels = json!([{"name": "void nn::gemm<float>(float*)", "time": stats(10, 90 * MS)}]);
        line["activity"] =
            with(with(work.clone(), "devices", 1.into()), "watched_time", (1_000 * MS).into());
        line["parts"][0]["activity"] =
            with(with(work, "watched", 10.into()), "own_kernels", kernels);
        shown(&snapshot([line]), &mut View::default(), [100, 24])
    };
    let (whole, partial) = (frame(0), frame(3));
    assert!(
        whole.contains("GPU active 900ms (90.0%)\n") && whole.contains("900ms   10.0%"),
        "{whole}"
    );
    assert_eq!(rows(&whole, "gemm"), ["gemm<float> request 10 900ms 90.0ms 90.0ms"]);
    assert!(whole.contains("\n1. request: one kernel dominates"), "{whole}");
    assert!(partial.contains("GPU active >=900ms (90.0%), 3 lost"), "{partial}");
    assert!(
        rows(&partial, "request")[0].contains(">=900ms") && !partial.contains("idle"),
        "{partial}"
    );
}

#[test]
fn the_slowest_are_bounded_and_keep_the_longest() {
    let snapshot =
        snapshot((0..5_000).map(|at| window(at, 1, if at == 3 { 900 } else { 12 + at % 7 })));
    assert_eq!((snapshot.slowest.len(), snapshot.slowest[0].call.tag()), (100, Some("id3")));
}

#[test]
fn a_silence_is_told_unless_the_file_is_complete() {
    let mut watch = Watch::new(PACE, header(7));
    let long_ago = Instant::now() - Duration::from_secs(10);
    watch.add(window(0, 1, 12).to_string().as_bytes(), long_ago).unwrap();
    for (line, fact) in [
        ("", "the last 1.00s, then nothing for "),
        (run_file::END, "the file is complete; the last 1.00s\n"),
        (run_file::RESUMED, "\nthe last 1.00s, then nothing for "),
    ] {
        watch.add(line.as_bytes(), long_ago).unwrap();
        assert!(printed(&watch.snapshot().unwrap()).contains(fact), "{fact}");
    }
}

struct Followed {
    folder: tempfile::TempDir,
    tail: Tail,
    watch: Mutex<Watch>,
}

fn run_of(pid: u64, lines: impl IntoIterator<Item = Value>) -> String {
    let mut text = String::new();
    run_file::write_header(&mut text, &header(pid));
    text + &String::from_iter(lines.into_iter().map(|line| format!("{line}\n")))
}

impl Followed {
    fn new(text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("run"), text).unwrap();
        let tail = Tail::open(&folder.path().join("run")).unwrap();
        Self { folder, watch: Mutex::new(Watch::new(PACE, tail.header.clone())), tail }
    }

    fn path(&self) -> std::path::PathBuf {
        self.folder.path().join("run")
    }

    fn append(&self, text: &str) {
        fs::File::options()
            .append(true)
            .open(self.path())
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    fn frame(&mut self) -> String {
        self.tail.catch_up(&self.watch).unwrap();
        printed(&self.watch.lock().unwrap().snapshot().unwrap())
    }
}

#[test]
fn a_line_counts_once_it_has_ended() {
    let mut file = Followed::new(&run_of(1, []));
    let line = format!("{}\n", window(0, 10, 12));
    for piece in [&line[..30], &line[30..line.len() - 1]] {
        file.append(piece);
        assert!(file.frame().contains("nothing has come yet"));
    }
    file.append("\n");
    assert!(file.frame().contains("id0") && file.frame().contains("the last 1.00s"));
}

#[test]
fn a_new_run_of_that_name_is_followed_afresh() {
    let mut file = Followed::new(&run_of(1, [window(5, 10, 12)]));
    fs::rename(file.path(), file.folder.path().join("run.old-1")).unwrap();
    assert!(file.frame().contains("id5"));
    fs::write(file.path(), "").unwrap();
    assert!(file.frame().contains("id5"));
    for pid in [2, 3] {
        fs::write(file.path(), run_of(pid, (0..pid).map(|at| window(10 * pid + at, 10, 12))))
            .unwrap();
        let frame = file.frame();
        assert!(frame.starts_with(&format!("process {pid} ")), "{frame}");
        assert_eq!(frame.matches(" id").count() as u64, pid, "{frame}");
    }
}

#[test]
fn only_the_end_of_a_long_file_is_read() {
    let blanks = format!("{}\n", " ".repeat(1 << 20)).repeat(9);
    let mut file = Followed::new(&run_of(1, []));
    file.append(&format!("damaged\n{blanks}{}\n", window(1, 10, 900)));
    let frame = file.frame();
    assert!(frame.contains("left out: earlier parts of this long file") && frame.contains("id1"));

    // So too when the writer is far ahead, and the slowest calls stay.
    file.append(&format!("damaged\n{blanks}{}\n", window(9, 10, 12)));
    let frame = file.frame();
    assert!(frame.contains("the last 1.00s") && frame.contains("id1") && frame.contains("id9"));
}
