//! What counts as noise, and when the gate admits that it is blind.

use std::ops::Range;

use fastrand::Rng;
use serde_json::Value;

use super::*;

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
fn a_blind_gate_says_so_and_the_runs_that_it_asks_for_are_enough() {
    let of = |runs: usize| {
        let folder = Folder::with("notes.txt", "");
        for (side, first) in [("base", 0), ("new", 2)] {
            for at in 0..runs {
                let millis = [1.0, 1.06, 0.94, 1.03, 0.97][(first + at) % 5];
                folder.write(&format!("{side}/{at}.jsonl"), run(|_| millis));
            }
        }
        folder
    };
    let few = of(5);
    let spot = &few.json(GATE)["blind_spot"];
    let runs = spot["runs_needed"].as_u64().unwrap();
    let last_line = format!(
        "Too noisy to rule out 5%: the smallest change that could be seen in work (host) is +10.1%. \
         About {runs} runs a side would do.\n"
    );
    let table = few.stdout(GATE);
    assert!(table.ends_with(&last_line) && table.contains("too noisy\n"), "{table}");
    assert!(!table.contains("No regression"), "{table}");

    let clear = "No regression beyond both 5% and the noise.\n";
    assert!(of(runs as usize).stdout(GATE).ends_with(clear));
    assert!(few.stdout("diff base new --fail-over 15%").contains("No regression"));
    assert!(few.stdout("diff base new --fail-over 0").contains("No practical number of runs"));
}

#[test]
fn single_runs_are_blind_below_their_drift_unless_they_are_faster() {
    assert!(
        pair(run(|_| 1.0), run(|_| 1.0))
            .stdout(GATE)
            .contains("could be seen in (iteration) (host) is +7.0%")
    );
    let faster = |millis| {
        file(
            None,
            (0..20).map(|at| lasting(Line::new(at).span("work", host(millis * MS)), millis * MS)),
        )
    };
    assert!(pair(faster(2), faster(1)).stdout(GATE).contains("No regression"));
}

#[test]
fn a_long_run_keeps_its_figures() {
    let of =
        |nanos: u64| file(None, (0..3_000).map(|at| Line::new(at).span("work", calls(2, nanos))));
    let change = &pair(of(500), of(600)).json(GATE)["profilers"][0]["changes"][0];
    assert_eq!([&change["estimate"]["base_ns"], &change["estimate"]["new_ns"]], [1_000, 1_200]);
    assert_eq!(change["calls"]["new"], 2.0);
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
