use devspan::__raw::NO_SPAN;
use serde_json::{Value, json};

use super::*;

const GATE: &str = "diff base new --fail-over 5%";

fn pair(base: impl Fn(u64) -> Line, new: impl Fn(u64) -> Line) -> Folder {
    let folder = Folder::with("base", file(None, (0..32).map(base)));
    folder.write("new", file(None, (0..32).map(new)));
    folder
}

fn forward(at: u64, micros: u64, launches: u64) -> Line {
    let work = edited(kernel("k", micros * 1_000), |it| it.kernels = launches);
    watched(Line::new(at).span("forward", call(MS, work)).span("log", call(MS / 2, nothing())))
}

fn active_change(folder: &Folder) -> Value {
    let changes = folder.json(GATE)["profilers"][0]["changes"].clone();
    changes.as_array().unwrap().iter().find(|it| it["clock"] == "active").unwrap().clone()
}

#[test]
fn slower_kernels_fail_the_gate_with_their_launches_beside_them() {
    let folder = pair(|at| forward(at, 5_000, 12), |at| forward(at, 6_000, 40 + at % 2));
    let expected = "\
label        clock   of     base     new  change      95% interval  calls   launches  verdict
forward      active  p10  5.00ms  6.00ms  +20.0%  +12.1% to +28.4%      1  12 → 40.5  REGRESSION
forward      host    p10  1.00ms  1.00ms   +0.0%    -6.5% to +7.0%      1          -  too noisy
";
    let output = folder.run(GATE);
    assert!(output.code == 1 && output.stdout.contains(expected), "{}", output.stdout);
    assert_eq!(active_change(&folder)["launches"], json!({"base": 12.0, "new": 40.5}));
}

#[test]
fn more_launches_alone_fail_nothing() {
    let folder = pair(|at| forward(at, 5_000, 1), |at| forward(at, 5_000, 100));
    assert!(folder.stdout(GATE).contains("1 → 100"));
}

#[test]
fn more_launches_confirm_a_host_time_that_is_too_unsteady_to_tell() {
    let unsteady = |launches| {
        move |at| {
            let mut line = forward(at, 5_000, launches);
            line.summary.parts[0].measures.host = host(if at < 8 { 3 * MS } else { MS }).host;
            line
        }
    };
    let calm = |at| forward(at, 5_000, 10);
    assert_eq!(pair(calm, unsteady(10)).run(GATE).code, 0);
    let output = pair(calm, unsteady(30)).run(GATE);
    assert!(output.code == 1 && output.stdout.contains("more launches confirm it"), "{output:#?}");
}

#[test]
fn iterations_with_partial_activity_are_not_judged() {
    // Half of the work is missing in every other iteration of the base.
    let lossy = |at| with_whole(forward(at, 2_500, 6), |whole| whole.sums.lost = 6);
    let folder = pair(
        |at| if at % 2 == 0 { lossy(at) } else { forward(at, 5_000, 12) },
        |at| forward(at, 5_000, 12),
    );
    let change = active_change(&folder);
    assert_eq!([&change["estimate"]["base_ns"], &change["estimate"]["new_ns"]], [5 * MS; 2]);
    assert_eq!(change["launches"], json!({"base": 12.0, "new": 12.0}));

    let table = pair(lossy, |at| forward(at, 5_000, 12)).stdout(GATE);
    assert!(
        table.contains("not compared: the base side has no iteration with complete"),
        "{table}"
    );
    assert!(!table.contains("  active  "), "{table}");
}

#[test]
fn a_label_with_calls_that_were_not_watched_is_unknown() {
    let twice = |at| {
        let mut line = forward(at, 2_500, 6);
        line.summary.parts[0].measures.merge(&host(0));
        line
    };
    let change = active_change(&pair(twice, |at| forward(at, 5_000, 12)));
    assert!(change["verdict"] == "unknown" && change["launches"].is_null(), "{change}");
}

#[test]
fn iterations_in_which_kernels_were_off_do_not_count_as_idle() {
    let stray = |at| watched(Line::new(at).span(NO_SPAN, without_calls(kernel("k", MS))));
    let folder = pair(|at| if at < 16 { Line::new(at) } else { stray(at) }, stray);
    let change = active_change(&folder);
    assert!(change["estimate"]["change"] == 0.0 && change["verdict"] == "within_noise", "{change}");
}

#[test]
fn a_run_without_activity_is_compared_on_its_other_clocks() {
    let folder =
        pair(|at| forward(at, 5_000, 12), |at| Line::new(at).span("forward", host(2 * MS)));
    let output = folder.run(GATE);
    assert!(output.code == 1 && !output.stdout.contains("  active  "), "{output:?}");
    assert_eq!(folder.json(GATE)["profilers"][0]["without_activity"], "new");
}

#[test]
fn an_open_span_with_activity_takes_no_host_time_from_its_label() {
    let line = |at| watched(forward(at, 5_000, 1).child("log", without_calls(nothing())));
    let table = pair(line, line).stdout(GATE);
    assert!(table.contains("log          host    p10   500us"), "{table}");
}

#[test]
fn keys_that_ran_side_by_side_are_active_no_longer_than_all_work() {
    let line = |at| {
        let layer = || call(MS, kernel("k", 4 * MS));
        let mut line = Line::new(at).span("layer", layer()).span("layer", layer());
        for (key, path) in line.summary.paths.iter_mut().enumerate() {
            path.name.key = Some(key.to_string().into());
        }
        with_whole(watched(line), |whole| whole.sums.active = 5 * MS)
    };
    let folder = Folder::with("run", file(None, (0..4).map(line)));
    let sum = &folder.json("diff run run")["profilers"][0]["changes"][0];
    assert!(sum["is_sum_of_keys"] == true && sum["clock"] == "active", "{sum}");
    assert_eq!(sum["estimate"]["base_ns"], 5 * MS);
}
