use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use crate::support::*;

const GATE: &str = "diff base new --fail-over 5%";

/// 64 iterations of one label, whose time is given in milliseconds.
fn run(mut millis: impl FnMut(u64) -> f64) -> String {
    file(None, (0..64).map(|at| Line::new(at).span("work", host((millis(at) * 1e6) as u64))))
}

fn pair(base: String, new: String) -> Folder {
    let folder = Folder::with("base", base);
    folder.write("new", new);
    folder
}

#[test]
fn a_regression_fails_and_new_and_vanished_labels_are_named() {
    let of = |nanos, other| {
        let line = |at| Line::new(at).span("kernel", launch(Some(nanos))).span(other, host(9));
        file(None, (0..20).map(line))
    };
    let folder = pair(of(10_000_000, "old"), of(12_000_000, "fresh"));
    let stdout = "\
Time per iteration. Mean wall: 10.0ms → 10.0ms
label   clock  of       base     new  change      95% interval  verdict
kernel  gpu    floor  10.0ms  12.0ms  +20.0%  +12.1% to +28.4%  REGRESSION
kernel  host   floor  1.00us  1.00us   +0.0%    -6.5% to +7.0%  within noise
New: fresh
Vanished: old

floor: the time of the fastest iterations, which other programs disturb least.
One run a side: the intervals allow for 7% between runs (--drift), and for slow spells.
1 regression beyond both 5% and the noise.
";
    assert_eq!(folder.run(GATE), Output { code: 1, stdout: stdout.into(), stderr: String::new() });
    assert_eq!(folder.json(GATE)["profilers"][0]["changes"][0]["verdict"], "regression");
    for passing in
        ["diff base new", "diff base new --fail-over 25%", "diff new base --fail-over 5%"]
    {
        folder.stdout(passing);
    }
}

#[test]
fn a_change_must_exceed_the_noise_too() {
    // The machine was busy for a quarter of one run and for three eighths of the other.
    let busy_during = |busy: Range<u64>| run(|at| if busy.contains(&at) { 2.0 } else { 1.0 });
    let noisy = pair(busy_during(0..16), busy_during(32..56));
    let change = &noisy.json(GATE)["profilers"][0]["changes"][0];
    assert!(
        change["estimate"]["change"].as_f64().unwrap() > 0.05
            && change["verdict"] == "inconclusive",
        "{change}"
    );

    let steady = pair(run(|_| 1.0), run(|_| 1.03));
    assert_eq!(steady.run("diff base new --fail-over 1%").code, 0);
    assert_eq!(steady.run("diff base new --fail-over 1% --drift 0").code, 1);
}

#[test]
fn stalls_neither_raise_an_alarm_nor_hide_a_regression() {
    let stalled = |usual| run(|at| if at % 30 == 7 { 50.0 } else { usual });
    assert_eq!(pair(run(|_| 1.0), stalled(1.0)).run(GATE).code, 0);
    assert_eq!(pair(stalled(1.0), run(|_| 1.2)).run(GATE).code, 1);
}

#[test]
fn a_slowdown_in_every_fourth_iteration_is_caught() {
    let output = pair(run(|_| 1.0), run(|at| if at % 4 == 0 { 1.8 } else { 1.0 })).run(GATE);
    assert!(output.code == 1 && output.stdout.contains("mean  1.00ms  1.20ms"), "{output:#?}");
}

#[test]
fn stalls_that_move_from_one_label_to_another_are_no_regression() {
    let stalled_in = |victim| {
        let line = |at| {
            let stall = if at % 2 == 0 { 4_000_000 } else { 0 };
            let time = |label| host(1_000_000 + if label == victim { stall } else { 0 });
            let mut line = Line::new(at).span("a", time("a")).span("b", time("b"));
            line.summary.wall = Duration::from_nanos(2_000_000 + 2 * stall);
            line
        };
        file(None, (0..64).map(line))
    };
    assert_eq!(pair(stalled_in("a"), stalled_in("b")).run(GATE).code, 0);
}

/// 400 iterations of three labels, each of which takes 1 ms times `factor(label, iteration)`.
fn three_labels(mut factor: impl FnMut(&str, u64) -> f64) -> String {
    let line = |at| {
        let span = |line: Line, label| line.span(label, host((1e6 * factor(label, at)) as u64));
        ["a", "b", "c"].into_iter().fold(Line::new(at), span)
    };
    file(None, (0..400).map(line))
}

/// In order of label.
fn verdicts(base: String, new: String) -> String {
    let comparison = pair(base, new).json(GATE);
    let mut changes = comparison["profilers"][0]["changes"].as_array().unwrap().clone();
    changes.sort_by_key(|change| change["label"].to_string());
    changes.iter().map(|it| it["verdict"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// A spell in all but the first 75 iterations.
fn in_a_spell(at: u64) -> f64 {
    if at < 75 { 1.0 } else { 1.5 }
}

#[test]
fn a_slow_spell_is_inconclusive_and_hides_no_regression_of_a_steady_label() {
    let calm = || three_labels(|_, _| 1.0);
    let spell = |c| three_labels(|label, at| if label == "c" { c } else { in_a_spell(at) });
    assert_eq!(verdicts(calm(), spell(1.0)), "inconclusive inconclusive within_noise");
    assert_eq!(verdicts(calm(), spell(1.2)), "inconclusive inconclusive regression");
    assert_eq!(verdicts(spell(1.0), calm()), "within_noise within_noise within_noise");

    let stdout = pair(calm(), spell(1.0)).stdout(GATE);
    assert!(
        stdout.contains("Compare more runs") && stdout.ends_with("but 2 inconclusive.\n"),
        "{stdout}"
    );
}

#[test]
fn a_label_that_a_spell_barely_moves_gets_little_of_its_blame() {
    let base = three_labels(|label, at| if label == "c" && at < 200 { 1.1 } else { 1.0 });
    let new = three_labels(|label, at| if label == "c" { 1.23 } else { in_a_spell(at) });
    assert_eq!(verdicts(base, new), "inconclusive inconclusive regression");
}

#[test]
fn a_label_that_slows_for_a_stretch_is_not_excused_by_its_caller() {
    let of = |factor: fn(u64) -> f64| {
        let line = |at| {
            let time = || host((1e6 * factor(at)) as u64);
            Line::new(at).span("a", time()).child("b", time()).span("c", host(1_000_000))
        };
        file(None, (0..400).map(line))
    };
    assert_eq!(verdicts(of(|_| 1.0), of(in_a_spell)), "regression regression within_noise");
}

#[test]
fn a_slower_second_half_is_inconclusive_once_and_a_regression_when_it_repeats() {
    let of = |late| three_labels(|label, at| if label == "a" && at >= 200 { late } else { 1.0 });
    assert_eq!(verdicts(of(1.0), of(1.3)), "inconclusive within_noise within_noise");

    let folder = Folder::with("notes.txt", "");
    for at in 0..3 {
        folder.write(&format!("base/{at}.jsonl"), of(1.0 + 0.01 * f64::from(at)));
        folder.write(&format!("new/{at}.jsonl"), of(1.3 + 0.01 * f64::from(at)));
    }
    assert_eq!(folder.run(GATE).code, 1);
}

#[test]
fn a_first_iteration_that_is_mostly_start_up_hides_nothing() {
    let of = |usual| {
        let line = |at| Line::new(at).span("work", host(if at == 0 { 90_000 } else { usual }));
        file(None, (0..16).map(line))
    };
    assert_eq!(verdicts(of(1_000), of(1_200)), "regression");
}

#[test]
fn a_regression_of_all_labels_alike_is_caught_on_a_quiet_machine() {
    let all = "regression regression regression";
    let calm = || three_labels(|_, _| 1.0);
    assert_eq!(verdicts(calm(), three_labels(|_, _| 1.2)), all);
    assert_eq!(verdicts(calm(), three_labels(|_, at| if at % 4 == 0 { 1.8 } else { 1.0 })), all);

    // Inputs of random sizes move all labels together too, but are no spell.
    let mut random = Rng::with_seed(4);
    let mut of = |scale: f64| {
        let sizes: Vec<f64> = (0..400).map(|_| 0.75 + 0.5 * random.f64()).collect();
        three_labels(|_, at| scale * sizes[at as usize])
    };
    for _ in 0..5 {
        assert_eq!(verdicts(of(1.0), of(1.2)), all);
    }
}

#[test]
fn a_shorter_run_does_not_look_slower() {
    let mut random = Rng::with_seed(3);
    let mut of = |iterations| {
        let line = |at| Line::new(at).span("work", host(random.u64(1_000..9_000)));
        file(None, (0..iterations).map(line))
    };
    assert_eq!(pair(of(1_000), of(16)).run(GATE).code, 0);
}

#[test]
fn a_trend_that_both_runs_share_is_not_noise() {
    let converging = |scale: f64| run(|at| scale * 100.0 / (at + 1) as f64);
    assert_eq!(pair(converging(1.0), converging(1.2)).run(GATE).code, 1);
}

#[test]
fn the_same_work_in_fewer_iterations_is_no_regression() {
    let line =
        |at| if at % 4 == 0 { Line::new(at).span("work", host(4_000_000)) } else { Line::new(at) };
    assert_eq!(pair(run(|_| 1.0), file(None, (0..64).map(line))).run(GATE).code, 0);
}

#[test]
fn pending_device_times_are_not_zeros() {
    let of = |known: fn(u64) -> bool| {
        let line = |at| Line::new(at).span("kernel", launch(known(at).then_some(5_000_000)));
        file(None, (0..64).map(line))
    };
    assert_eq!(pair(of(|at| at % 2 == 0), of(|_| true)).run(GATE).code, 0);
    let change = &pair(of(|_| false), of(|_| true)).json(GATE)["profilers"][0]["changes"][0];
    assert!(
        change["verdict"] == "unknown" && change.get("estimate") == Some(&Value::Null),
        "{change}"
    );
}

#[test]
fn a_minor_label_fails_only_when_asked_to() {
    let of = |nanos| {
        file(
            None,
            (0..9).map(|at| Line::new(at).span("large", host(90_000)).span("tiny", host(nanos))),
        )
    };
    let folder = pair(of(100), of(200));
    assert!(folder.stdout(GATE).contains("slower, minor"));
    assert_eq!(folder.run(&format!("{GATE} --min-share 0")).code, 1);
}

#[test]
fn many_labels_that_wander_seldom_raise_an_alarm() {
    let mut random = Rng::with_seed(2);
    let mut wandering = || {
        let mut levels = [0.0; 12];
        let line = |at| {
            levels.iter_mut().enumerate().fold(Line::new(at), |line, (label, level)| {
                *level = 0.8 * *level + 0.5 * (random.f64() - 0.5);
                line.span(&label.to_string(), host((1e6 * level.exp()) as u64))
            })
        };
        file(None, (0..128).map(line))
    };
    let alarms = (0..20).filter(|_| pair(wandering(), wandering()).run(GATE).code != 0).count();
    assert!(alarms <= 1, "{alarms} of 20");
}

#[test]
fn repeated_runs_measure_how_much_runs_differ() {
    let gate = |base: &[f64], new: &[f64]| {
        let folder = Folder::with("notes.txt", "");
        for (side, runs) in [("base", base), ("new", new)] {
            for (at, &millis) in runs.iter().enumerate() {
                folder.write(&format!("{side}/{at}.jsonl"), run(|_| millis));
            }
        }
        folder.run("diff base new --fail-over 2%").code
    };
    assert_eq!(gate(&[1.0, 1.3, 0.8, 1.1, 0.9], &[1.2, 0.9, 1.4, 1.1, 1.0]), 0);
    assert_eq!(gate(&[1.0, 1.01, 0.99, 1.0, 1.0], &[1.04, 1.05, 1.03, 1.04, 1.04]), 1);
    assert_eq!(gate(&[1.0, 1.0], &[1.0]), 2);
}

#[test]
fn the_ranks_in_a_folder_are_one_run() {
    let folder = Folder::with("notes.txt", "");
    for (side, nanos) in [("base", 1_000), ("new", 1_200)] {
        for rank in 0..8 {
            let lines = (0..9).map(|at| Line::new(at).span("work", host(nanos)));
            folder.write(&format!("{side}/{rank}.jsonl"), file(Some(rank), lines));
        }
    }
    let comparison = folder.json(GATE);
    assert_eq!(comparison["base_runs"], 1);
    assert_eq!(comparison["profilers"][0]["changes"][0]["estimate"]["new_ns"], 1_200);

    folder.write("new/again.jsonl", file(Some(3), [Line::new(0).span("work", host(1))]));
    folder.assert_error(GATE, "new/again.jsonl would be a run that lacks");
}

#[test]
fn a_gate_that_cannot_judge_is_an_error() {
    let once = || file(None, [Line::new(0).span("work", host(5))]);
    let folder = pair(once(), once());
    assert!(folder.stdout("diff base new").contains("unknown"));
    folder.assert_error(GATE, "nothing can be judged");
    folder.assert_error("diff base nothing", "cannot open nothing");
    folder.assert_error("diff base new --fail-over 0.05", "such as 5%");
    pair(run(|_| 1.0), header(None)).assert_error(GATE, "nothing can be judged");
}
