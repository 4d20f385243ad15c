//! The line and the table.

use devspan::span;

use crate::clock::{profiler, stderr_of, summary_of, work};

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
label       calls   host  share    self   mean    p99
step            1  800ms  80.0%  50.0ms  800ms  800ms
├─ 核心         1  500ms  50.0%     0ns  500ms  500ms
│  └─ load      1  500ms  50.0%   500ms  500ms  500ms
└─ commit    1000  250ms  25.0%   250ms  250us  250us
log             1  800ns   0.0%   800ns  800ns  800ns";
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
