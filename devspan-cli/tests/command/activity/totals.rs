//! Which activity goes into the sums.

use devspan::Summary;

use super::*;

const COLUMNS: &str = "label active_ns activity_is launches";

#[test]
fn one_iteration_gives_the_table_of_the_library() {
    let folder = Folder::with("run", file(None, (0..3).map(step)));
    let library = Summary::from_raw(step(1).summary);
    assert_eq!(library.findings().len(), 2);
    assert_eq!(folder.stdout("report run --iterations 1"), format!("{library}\n"));
}

#[test]
fn warm_up_ranges_and_unfinished_lines_count_as_for_other_times() {
    let mut lines = Vec::from_iter([0, 1, 2, 3, 3].map(step));
    lines[0].standing.is_warmup = true;
    for line in &mut lines[3..] {
        line.standing.is_unfinished = true;
    }
    let folder = Folder::with("run", file(None, lines));
    for (options, count) in [("", 3), (" --with-warmup", 4), (" --iterations 1..3", 2)] {
        let whole = &folder.json(&format!("report run{options}"))["profilers"][0]["activity"];
        assert_eq!([&whole["active_ns"], &whole["launches"]], [count * 5 * MS, count * 2]);
        assert_eq!(whole["active_share"], 0.5);
        let row = folder.csv(&format!("run{options} --filter forward"), COLUMNS);
        assert_eq!(row, [format!("forward {} measured {count}", count * 4 * MS)]);
    }
}

#[test]
fn a_moment_that_iterations_share_counts_once_and_a_short_range_is_a_lower_bound() {
    // Each kernel begins 1 ms before that of the iteration before has ended.
    let line = |at: u64| {
        let shared = at.min(1) * MS;
        let work = edited(kernel("k", 4 * MS), |it| {
            (it.in_other_iterations, it.in_either) = (shared, shared)
        });
        watched(Line::new(at).span("work", call(MS, work)))
    };
    let folder = Folder::with("job/0.jsonl", file(Some(0), (0..50).map(line)));
    folder.write("job/1.jsonl", file(Some(1), (0..50).map(line)));
    for (range, millis, is_partial) in
        [("0..", 151, false), ("2", 4, false), ("2..4", 6, true), ("2..", 144, false)]
    {
        for (files, ranks) in [("job/0.jsonl", 1), ("job", 2)] {
            let report = folder.json(&format!("report {files} --iterations {range}"));
            let profiler = &report["profilers"][0];
            for activity in [&profiler["activity"], &profiler["rows"][0]["activity"]] {
                assert_eq!(activity["active_ns"], ranks * millis * MS, "{files} {range}");
                assert_eq!(activity["is_partial"], is_partial, "{files} {range}");
            }
            assert_eq!(report["warnings"].to_string().contains("lower bound"), is_partial);
        }
    }
}

#[test]
fn a_filter_hides_findings_and_blames_no_other_label() {
    let folder = Folder::with("run", file(None, (0..3).map(step)));
    let load = "load: the GPU waits for host work, 9.60ms (32.0%";
    let gemm = "forward: one kernel dominates, 12.0ms (40.0%";
    let all = folder.stdout("report run");
    assert_eq!(findings(&all), [format!("1. {gemm}"), format!("2. {load}")]);

    let without_load = folder.stdout("report run --filter -load");
    assert_eq!(findings(&without_load), [format!("1. {gemm}")]);
    let only_load = folder.stdout("report run --filter load");
    assert_eq!(findings(&only_load), [format!("1. {load}")]);
    assert!(only_load.contains("GPU active 15.0ms (50.0%)") && !only_load.contains("gemm"));

    let stacks = folder.stdout("report run --filter step --format folded --clock active");
    assert_eq!(stacks, "step 0\n", "the time of hidden children is not their parent's own");
}

#[test]
fn calls_while_kernels_were_off_make_a_total_partial() {
    let lines = [step(0), Line::new(1).span("forward", host(MS))];
    let folder = Folder::with("run", file(None, lines));
    let rows = folder.csv("run --filter forward,sample --sort active", COLUMNS);
    assert_eq!(rows, ["forward 4000000 partial 1", "sample 1000000 measured 1"]);
    assert!(folder.stdout("report run").contains("50.0% in the 10.0ms that it was watched"));
}

#[test]
fn a_moment_that_the_iterations_in_a_window_share_counts_once_in_any_range() {
    let line = |at: u64| {
        let work =
            edited(kernel("k", 4 * MS), |it| (it.in_other_iterations, it.in_either) = (MS, MS));
        watched(Line::window(at).span("work", call(MS, work)))
    };
    let folder = Folder::with("run", file(None, (0..8).map(line)));
    let library = Summary::from_raw(line(2).summary);
    assert_eq!(folder.stdout("report run --iterations 2"), format!("{library}\n"));
    assert_eq!(folder.csv("run --iterations 2..4", COLUMNS), ["work 6000000 measured 2"]);
    let change = &folder.json("diff run run")["profilers"][0]["changes"][0];
    assert_eq!(change["clock"], "active");
    assert_eq!(change["estimate"]["base_ns"], 3 * MS);
}

#[test]
fn keys_that_ran_side_by_side_count_once_or_give_a_lower_bound() {
    // Two keys of 4 ms, beside other work. The step is active for less than their sum if they overlap.
    for (other, of_step, expected) in
        [(0, 8, "8.00ms"), (0, 5, "5.00ms"), (3, 11, "8.00ms"), (3, 9, ">=6.00ms")]
    {
        let layer = || call(MS, kernel("k", 4 * MS));
        let mut line = Line::new(0).span("step", call(10 * MS, nothing()));
        line = line.child("layer", layer()).child("layer", layer());
        line = line.child("other", call(MS, kernel("k", other * MS)));
        for (key, path) in line.summary.paths[1..3].iter_mut().enumerate() {
            path.name.key = Some(key.to_string().into());
        }
        line = with_whole(watched(line), |whole| whole.sums.active = 20 * MS);
        line.summary.parts[0].measures.details.activity.as_mut().unwrap().0.sums.active =
            of_step * MS;
        let folder = Folder::with("run", file(None, [line]));
        for command in ["report run", "report run --top 9", "top run --once"] {
            let table = folder.stdout(command);
            let sum = table.lines().find(|line| line.starts_with("layer[*]")).unwrap();
            assert!(sum.split(' ').any(|cell| cell == expected), "no {expected} in {table}");
        }
    }
}
