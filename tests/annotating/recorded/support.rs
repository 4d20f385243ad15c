//! A clock that the tests move, and futures polled by hand.

use std::cell::Cell;
use std::fmt::Write;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use devspan::{Node, Profiler, Summary};

thread_local!(static NOW: Cell<u64> = const { Cell::new(0) });

/// Moves this thread's clock on.
pub fn pass(nanoseconds: u64) {
    NOW.set(NOW.get() + nanoseconds);
}

/// The totals of `program`.
pub fn record(program: impl FnOnce()) -> Summary {
    let profiler = Profiler::with_clock("test", || NOW.get());
    let _entered = profiler.enter();
    program();
    profiler.totals()
}

/// Runs `work` on a new thread, which has the same clock and has entered no profiler.
pub fn elsewhere<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let now = NOW.get();
    let work = move || {
        NOW.set(now);
        (work(), NOW.get())
    };
    let (value, now) = std::thread::scope(|threads| threads.spawn(work).join().unwrap());
    NOW.set(now);
    value
}

/// Says whether the future has completed.
pub fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

/// Polls to completion, with 100 ns between polls.
pub fn complete(future: impl Future) {
    let mut future = pin!(future);
    while !poll(future.as_mut()) {
        pass(100);
    }
}

/// Is pending once.
pub async fn pause() {
    let mut polls = [Poll::Pending, Poll::Ready(())].into_iter();
    std::future::poll_fn(|_| polls.next().unwrap()).await;
}

/// A line for each node: `path calls: total/self`, and `busy total/self` for futures.
pub fn outline(summary: &Summary) -> Vec<String> {
    fn add(lines: &mut Vec<String>, parent: &str, node: &Node) {
        let row = node.row();
        let path = format!("{parent}{}", row.label());
        let mut line = format!("{path} {}:", row.count());
        for (name, stats) in [("", row.host()), (" busy", row.busy())] {
            if let Some(stats) = stats {
                let [total, own] = [stats.total(), stats.self_time()].map(|time| time.as_nanos());
                write!(line, "{name} {total}/{own}").unwrap();
            }
        }
        lines.push(line);
        node.children().iter().for_each(|child| add(lines, &format!("{path}/"), child));
    }
    let mut lines = Vec::new();
    summary.tree().iter().for_each(|root| add(&mut lines, "", root));
    lines
}

/// What an NVTX tool sees of `program`, except for the naming of threads.
pub fn nvtx_calls(program: impl FnOnce()) -> Option<String> {
    let child = rig::child().driver(rig::Driver::None).env(nvtx_tool::VARIABLE, nvtx_tool::path());
    let output = child.run(program)?;
    let mut calls = nvtx_tool::calls(&output.stderr);
    calls.retain(|call| !call.starts_with("thread"));
    Some(calls.join(", ").replace('"', ""))
}
