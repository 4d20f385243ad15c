//! The line and the table.

use devspan::span;

use crate::clock::{profiler, stderr_of, summary_of, work};
use crate::table::Table;

#[test]
fn the_line_lists_labels_largest_first() {
    let summary = summary_of(|| {
        span!("kernel", { work(41_200) });
        span!("commit", { work(45_600_000) });
    });
    assert_eq!(summary.line("[PROFILE]"), "[PROFILE] commit=45.6ms kernel=41.2us #0");
}

#[test]
fn the_line_has_every_label_but_only_its_largest_keys() {
    let summary = summary_of(|| {
        (0..999).for_each(|id| span!("request", key = id, { work(id + 1) }));
        (0..64).for_each(|id| span!("layer", key = id, { work(2) }));
        span!("small", { work(1) });
    });
    let line = summary.line("");
    assert!(line.starts_with("request[998]=999ns "), "{line}");
    assert!(line.contains(" request[935]=936ns layer[0]=2ns "), "{line}");
    assert!(line.ends_with(" small=1ns request[+935 more] #0"), "{line}");
    assert_eq!(line.matches("layer[").count(), 64);
}

#[test]
fn rates_have_three_digits_however_slow() {
    let summary = summary_of(|| {
        span!("epoch", bytes = 500_000_000_000, flops = 200, items = 1, { work(400_000_000_000) });
    });
    assert!(summary.to_string().ends_with("1.25GB/s  0.500FLOP/s  2.50e-3/s"), "{summary}");
}

#[test]
fn the_table_is_an_aligned_tree_with_shares() {
    let summary = summary_of(|| {
        span!("step", {
            span!("核心", { span!("load", { work(500_000_000) }) });
            (0..1_000).for_each(|_| span!("commit", { work(250_000) }));
            work(50_000_000);
        });
        span!("log", { work(800) });
        work(199_999_200);
    });
    let table = "\
Iteration 0 (test): 1.00s
label       calls   host  share    self   mean    p99    max
step            1  800ms  80.0%  50.0ms  800ms  800ms  800ms
├─ 核心         1  500ms  50.0%     0ns  500ms  500ms  500ms
│  └─ load      1  500ms  50.0%   500ms  500ms  500ms  500ms
└─ commit    1000  250ms  25.0%   250ms  250us  250us  250us
log             1  800ns   0.0%   800ns  800ns  800ns  800ns";
    assert_eq!(summary.to_string(), table, "\n{summary}");
}

#[test]
fn labels_cannot_steer_a_terminal_or_forge_a_line() {
    let summary = summary_of(|| {
        span!("a\n[PROFILE] \u{1b}[2J\0", { work(3) });
        span!("", { work(2) });
        span!("{} \"ü\"", { work(1) });
    });
    assert_eq!(summary.line(">"), r#"> a\n[PROFILE] \u{1b}[2J\0=3ns ""=2ns {} "ü"=1ns #0"#);
    assert_eq!(summary.to_string().lines().count(), 5);
    assert!(summary.get("a\n[PROFILE] \u{1b}[2J\0").is_some());
}

#[test]
fn log_summary_prints_a_line_for_each_iteration_with_spans() {
    let stderr = stderr_of(&[], || {
        let _entered = profiler().enter();
        span!("a", { work(1) });
        devspan::log_summary();
        devspan::log_summary();
        span!("b", { work(2) });
        devspan::log_summary_with("[decode]");
        devspan::flush();
    });
    assert_eq!(stderr, "[PROFILE] a=1ns #0\n[decode] b=2ns #2\n");
}

#[test]
fn a_row_that_is_mostly_overhead_is_flagged_with_the_remedy() {
    let _entered = devspan::Profiler::new("real").enter();
    // The shortest of many tries, since another process may take the core in any one.
    let try_once = |_| {
        (0..10).for_each(|_| span!("empty", {}));
        devspan::take_summary()
    };
    let summary = (0..100)
        .map(try_once)
        .min_by_key(|summary| summary.rows()[0].host().unwrap().total())
        .unwrap();
    assert!(!summary.overhead().is_zero());
    assert!(summary.to_string().contains("every = 64"), "{summary}");

    let sampled = |_| {
        (0..1_000).for_each(|_| span!("sampled", every = 64, {}));
        devspan::take_summary().to_string()
    };
    assert!((0..100).map(sampled).any(|table| table.contains("overhead")));

    span!("slow", { std::thread::sleep(std::time::Duration::from_millis(2)) });
    assert!(!devspan::take_summary().to_string().contains("overhead"));
}

#[test]
fn the_line_counts_the_calls_where_there_are_several() {
    let summary = summary_of(|| {
        (0..3).for_each(|_| span!("thrice", { work(2) }));
        span!("once", { work(1) });
    });
    assert_eq!(summary.line(""), "thrice=6ns/3 once=1ns #0");
}

#[test]
fn the_table_adds_up_a_labels_keys_with_each_moment_once() {
    let summary = summary_of(|| {
        span!("layer", key = 0, {
            work(10);
            span!("between", { span!("layer", key = 1, { work(20) }) });
        });
        span!("layer", key = 1, { work(40) });
        span!("layer", { work(100) });
        span!("single", key = 0, { work(1) });
    });
    let table = Table::of(&summary);
    let cells = ["calls", "host", "self", "max"].map(|title| table.cell("layer[*]", title));
    assert_eq!(cells, ["3", "70ns", "70ns", "40ns"].map(Some), "{summary}");
    assert!(!table.0.contains("single[*]") && summary.get_keyed("layer", "*").is_none());
}

fn wide_summary() -> devspan::Summary {
    summary_of(|| {
        span!("my_crate::pipeline::stages::decode", bytes = 1_000, items = 7, {
            (0..200).for_each(|_| span!("sampled", every = 8, { work(1_000) }));
        });
        span!("my_crate::pipeline::stages::encode", tag = "a tag that is rather long", { work(9) });
    })
}

#[test]
fn a_table_fits_any_width_and_keeps_its_marks() {
    let summary = wide_summary();
    for width in 30..130 {
        let text = format!("{summary:width$}");
        assert!(text.lines().all(|line| line.chars().count() <= width), "{width}\n{text}");
        assert!(text.contains(" ~200us") && text.contains(" timed"), "{text}");
        let table = Table::of(&text);
        assert_eq!(text.contains("No room for:"), !table.has_column("p99"), "{text}");
        let names = table.0.lines().filter(|line| line.contains("decode"));
        assert!(names.map(|it| it.contains('…')).eq([width < 42]), "{width}\n{text}");
    }
    assert_eq!(format!("{summary:500}"), summary.to_string());
}

#[test]
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn the_table_at_exit_fits_the_terminal() {
    use std::io::Read;
    use std::os::fd::FromRawFd;
    use std::ptr::{null, null_mut};

    let shown = stderr_of(&[], || {
        let size = libc::winsize { ws_row: 24, ws_col: 40, ws_xpixel: 0, ws_ypixel: 0 };
        let (mut screen, mut terminal) = (0, 0);
        // SAFETY: the pointers are valid, and no other test runs in this process.
        let stderr = unsafe {
            assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), &size), 0);
            let stderr = libc::dup(2);
            libc::dup2(terminal, 2);
            stderr
        };
        {
            let _entered = profiler().enter();
            span!("step", { work(5) });
        }
        // SAFETY: both descriptors are open, and nothing else owns them.
        let mut screen = unsafe {
            libc::write(terminal, b"$".as_ptr().cast(), 1);
            libc::dup2(stderr, 2);
            std::fs::File::from_raw_fd(screen)
        };
        let bytes = std::io::BufReader::new(&mut screen).bytes().map(Result::unwrap);
        eprint!("{}", String::from_iter(bytes.take_while(|&it| it != b'$').map(char::from)));
    });
    assert!(
        shown.starts_with("[PROFILE] Totals") && shown.contains("No room for: mean, p99."),
        "{shown}"
    );
}
