//! The table's gpu shares and longest calls.

use std::time::Duration;

use crate::support::*;
use crate::table::Table;

const MS: u64 = 1_000_000;

#[test]
fn the_gpu_share_is_of_the_busiest_of_two_streams_over_the_whole_run() {
    // Each iteration takes 10 ms on the host. Older files do not say how long its streams took.
    for has_stream_time in [true, false] {
        let lines = (0..2).map(|iteration| {
            let line = Line::new(iteration).span("first", launch(Some(30 * MS)));
            let mut line =
                line.span("second", launch(Some(10 * MS))).span("copy", launch(Some(20 * MS)));
            for (part, stream) in line.summary.parts.iter_mut().zip(["main", "main", "copies"]) {
                part.stream = Some(stream.into());
            }
            line.summary.stream_time = Duration::from_millis(if has_stream_time { 40 } else { 0 });
            line
        });
        let table = Table(Folder::with("run.jsonl", file(None, lines)).stdout("report run.jsonl"));
        let expected = [("first", "75.0%"), ("copy", "50.0%"), ("second", "25.0%")];
        assert_eq!(table.column("gpu share"), expected, "{}", table.0);
    }
}

#[test]
fn the_longest_call_is_shown_when_p99_hides_it_or_when_rows_are_sorted_by_it() {
    let table = |longest, options| {
        let length = |iteration| if iteration == 9 { longest } else { MS };
        let lines = (0..300).map(|at| Line::new(at).span("kernel", launch(Some(length(at)))));
        let folder = Folder::with("run.jsonl", file(None, lines));
        Table(folder.stdout(&format!("report run.jsonl{options}")))
    };
    let columns = |table: Table| ["max", "gpu max"].map(|title| table.has_column(title));
    for options in ["", " --sort mean"] {
        assert_eq!(columns(table(MS, options)), [false, false]);
        assert_eq!(columns(table(2 * MS, options)), [false, true]);
    }
    assert_eq!(columns(table(MS, " --sort max")), [true, true]);
    assert_eq!(table(900 * MS, "").cell("kernel", "gpu max"), Some("900ms"));
}
