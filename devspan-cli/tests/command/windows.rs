//! Files of windows, and of both windows and iterations.

use crate::support::*;
use crate::table::Table;

const MS: u64 = 1_000_000;

fn iteration(number: u64) -> Line {
    Line::new(number).span("request", host(MS))
}

fn window(number: u64) -> Line {
    Line::window(number).span("request", host(2 * MS))
}

fn title(folder: &Folder, arguments: &str) -> String {
    folder.stdout(&format!("report {arguments}")).lines().next().unwrap().into()
}

#[test]
fn windows_are_called_windows_and_are_picked_by_number() {
    let folder = Folder::with("run.jsonl", file(None, (0..5).map(window)));
    assert_eq!(title(&folder, "run.jsonl"), "Totals of 5 windows: 50.0ms");
    assert_eq!(
        title(&folder, "run.jsonl --iterations 1..3 --top 1"),
        "Totals of 2 windows: 20.0ms"
    );
    assert_eq!(title(&folder, "run.jsonl --iterations 3"), "Window 3: 10.0ms");
    folder.assert_error("report run.jsonl --iterations 9", "no window is selected: 5 outside");
    let profiler = &folder.json("report run.jsonl")["profilers"][0];
    assert_eq!([&profiler["iterations"], &profiler["windows"]], [0, 5]);
}

#[test]
fn warnings_speak_of_windows() {
    let dropped = "{\"kind\":\"dropped\",\"iterations\":2,\"reason\":\"slow_disk\"}\n";
    let folder = Folder::with("job/0.jsonl", file(Some(0), (0..3).map(window)) + dropped);
    folder.write("job/1.jsonl", file(Some(1), (0..5).map(window)));
    let Output { stdout, stderr, .. } = folder.run("report job");
    assert!(stdout.starts_with("Sum over 2 ranks. Totals of 8 windows: 80.0ms"), "{stdout}");
    assert!(stderr.contains("lack 2 windows that"), "{stderr}");
    assert!(stderr.contains("have from 3 to 5 windows, so"), "{stderr}");
}

#[test]
fn a_file_of_both_kinds_adds_up_and_says_what_it_has() {
    // The first window takes over the open iteration, and replaces its line.
    let lines = [iteration(0), iteration(1), iteration(2).unfinished()];
    let folder = Folder::with("run.jsonl", file(None, lines.into_iter().chain((2..5).map(window))));
    assert_eq!(title(&folder, "run.jsonl"), "Totals of 2 iterations and 3 windows: 50.0ms");
    assert_eq!(folder.csv("run.jsonl", "count host_total_ns"), ["5 8000000"]);
    assert_eq!(title(&folder, "run.jsonl --iterations ..2"), "Totals of 2 iterations: 20.0ms");
    assert_eq!(title(&folder, "run.jsonl --iterations 2.."), "Totals of 3 windows: 30.0ms");
    let profiler = &folder.json("report run.jsonl")["profilers"][0];
    assert_eq!([&profiler["iterations"], &profiler["windows"]], [2, 3]);
}

#[test]
fn the_rest_after_the_last_window_counts_although_it_has_a_windows_number() {
    let lines = [window(0), window(1), iteration(0).unfinished()].map(|mut line| {
        line.summary.profiler = Some("a: (b)".into());
        line
    });
    let table = Table(Folder::with("run.jsonl", file(None, lines)).stdout("report run.jsonl"));
    let expected = "Totals of part of an iteration and 2 windows (a: (b)): 30.0ms\n";
    assert!(table.0.starts_with(expected), "{}", table.0);
    assert_eq!(table.cell("request", "host"), Some("5.00ms"));
}

#[test]
fn diff_compares_windows_only_with_windows() {
    let folder = Folder::with("windows.jsonl", file(None, (0..40).map(window)));
    folder.write("iterations.jsonl", file(None, (0..40).map(iteration)));
    folder.write("both.jsonl", file(None, (0..9).map(iteration).chain((9..40).map(window))));

    let table = folder.stdout("diff windows.jsonl windows.jsonl");
    assert!(
        table.starts_with("Time per call, from windows\n") && !table.contains("iteration"),
        "{table}"
    );
    assert_eq!(folder.json("diff windows.jsonl windows.jsonl")["profilers"][0]["unit"], "window");
    folder.assert_error(
        "diff iterations.jsonl windows.jsonl",
        "cannot be compared with iterations: iterations.jsonl has iterations, and windows.jsonl has windows",
    );
    folder.assert_error("diff windows.jsonl both.jsonl", "the run of both.jsonl has both");
    assert!(
        folder.stdout("diff windows.jsonl both.jsonl --iterations 9..").contains("from windows")
    );
    folder.assert_error(
        "diff windows.jsonl windows.jsonl --iterations 3 --fail-over 5%",
        "two or more windows of both",
    );
}
