//! A clock for the process, and a folder that a test shares with its child.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs, thread};

use devspan::{Profiler, Summary};
use serde_json::Value;

/// With windows this long, only `flush()` cuts one.
pub const NEVER: Option<Duration> = Some(Duration::from_secs(86_400));

static NOW: AtomicU64 = AtomicU64::new(1 << 40);

pub fn work(nanos: u64) {
    NOW.fetch_add(nanos, Relaxed);
}

pub fn profiler() -> Profiler {
    Profiler::with_clock("test", || NOW.load(Relaxed))
}

/// Runs `program` in a process of its own, whose working directory is empty. Gives its stderr.
#[track_caller]
pub fn in_a_folder(variables: &[(&str, &str)], program: impl FnOnce()) -> String {
    let folder = (!rig::is_a_child()).then(|| tempfile::tempdir().unwrap());
    let child = rig::child().driver(rig::Driver::RealClock).cupti();
    let child = folder.iter().fold(child, |child, it| child.env("DEVSPAN_SOCKETS", it.path()));
    let child = variables.iter().fold(child, |child, (name, value)| child.env(name, value));
    let output = child.run(|| {
        env::set_current_dir(env::var("DEVSPAN_SOCKETS").unwrap()).unwrap();
        program();
    });
    output.map(|output| output.stderr).unwrap_or_default()
}

/// What summary listeners hear from now on.
pub fn listen() -> Arc<Mutex<Vec<Summary>>> {
    let heard = Arc::<Mutex<Vec<Summary>>>::default();
    let own = Arc::clone(&heard);
    devspan::monitoring::register_summary_listener(move |it| own.lock().unwrap().push(it.clone()));
    heard
}

/// `window 0: a×2 b×1`, with the labels in order.
pub fn outline(summary: &Summary) -> String {
    let mut rows: Vec<_> =
        summary.rows().iter().map(|it| format!(" {}×{}", it.label(), it.count())).collect();
    rows.sort();
    let kind = if summary.is_window() { "window" } else { "iteration" };
    format!("{kind} {}:{}", summary.iteration(), rows.concat())
}

/// The lines of a run file that have figures and have not been replaced.
pub fn figures_in(path: &str) -> Vec<Value> {
    let mut lines = Vec::<Value>::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        let id = |it: &Value| [it["iteration"].clone(), it["profiler_id"].clone()];
        lines.retain(|it| it["kind"] != "unfinished" || id(it) != id(&line));
        lines.extend(line["wall"].is_u64().then_some(line));
    }
    lines
}

pub fn calls_of(line: &Value) -> u64 {
    line["parts"].as_array().into_iter().flatten().filter_map(|part| part["calls"].as_u64()).sum()
}

/// The child's deadline ends a wait that is in vain.
pub fn until(mut holds: impl FnMut() -> bool) {
    while !holds() {
        thread::sleep(Duration::from_millis(2));
    }
}
