//! A clock for each thread, and ways to look into a summary.

use std::cell::Cell;
use std::time::Duration;

use devspan::{Node, Profiler, Stats, Summary};

thread_local! {
    static NOW: Cell<u64> = const { Cell::new(1 << 40) };
}

/// Lets time pass on this thread.
pub fn work(nanos: u64) {
    NOW.set(NOW.get() + nanos);
}

pub fn step_back(nanos: u64) {
    NOW.set(NOW.get() - nanos);
}

pub fn profiler() -> Profiler {
    Profiler::with_clock("test", || NOW.get())
}

/// The one iteration of `program`.
pub fn summary_of(program: impl FnOnce()) -> Summary {
    let _entered = profiler().enter();
    program();
    devspan::take_summary()
}

/// Runs `program` in a process of its own, without a CUDA driver, and returns its stderr.
#[track_caller]
pub fn stderr_of(variables: &[(&str, &str)], program: impl FnOnce()) -> String {
    let child = rig::child().driver(rig::Driver::None);
    let child = variables.iter().fold(child, |child, (name, value)| child.env(name, value));
    child.run(program).expect("these tests need Linux").stderr
}

pub fn nanos(duration: Duration) -> u64 {
    duration.as_nanos() as u64
}

#[track_caller]
pub fn host<'a>(summary: &'a Summary, label: &str) -> &'a Stats {
    summary
        .get(label)
        .and_then(|row| row.host())
        .unwrap_or_else(|| panic!("no {label} in {summary}"))
}

/// The count, total and self time of a label.
#[track_caller]
pub fn sums(summary: &Summary, label: &str) -> (u64, u64, u64) {
    let host = host(summary, label);
    (summary.get(label).unwrap().count(), nanos(host.total()), nanos(host.self_time()))
}

/// `a×2(b×1 c×4)`, with siblings in order of label.
pub fn shape(summary: &Summary) -> String {
    fn of(nodes: &[Node]) -> String {
        let one = |node: &Node| {
            let children = if node.children().is_empty() {
                String::new()
            } else {
                format!("({})", of(node.children()))
            };
            format!("{}×{}{children}", node.row().label(), node.row().count())
        };
        let mut all: Vec<_> = nodes.iter().map(one).collect();
        all.sort();
        all.join(" ")
    }
    of(&summary.tree())
}

/// Opens a span whose row is chosen at run time, among five.
pub fn in_span(label: usize, body: impl FnOnce()) {
    match label {
        0 => devspan::span!("a", { body() }),
        1 => devspan::span!("b", { body() }),
        2 => devspan::span!("c", { body() }),
        3 => devspan::span!("d", items = 1, { body() }),
        4 => devspan::span!("e", key = 1, { body() }),
        _ => devspan::span!("a", host, { body() }),
    }
}
