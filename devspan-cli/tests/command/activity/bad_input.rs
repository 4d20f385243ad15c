use super::*;

#[test]
fn damaged_activity_is_named_with_its_cause() {
    let good = file(None, [step(0)]);
    let a_kernel = r#"{"name":"argmax","time":{"count":1,"histogram":[]}},"#;
    for (from, to, cause) in [
        (r#""activity":{"#, r#""activity":7,"x":{"#, "expected an object"),
        (r#""active":"#, r#""active":-"#, "invalid value: integer `-5000000`"),
        (r#""active":"#, r#""active":1,"active":"#, "duplicate field `active`"),
        (r#""active":"#, r#""in_either":5000001,"active":"#, "an overlap is longer than"),
        (r#""active":"#, r#""communication_overlapped":1,"active":"#, "an overlap is longer than"),
        (r#""call":"#, r#""cal":"#, "missing field `call`"),
        (
            r#""waits":["#,
            r#""waits":[{"call":"cuStreamSynchronize","time":1},"#,
            "a wait is there twice",
        ),
        (
            r#"{"name":"argmax""#,
            &format!(r#"{a_kernel}{{"name":"argmax""#),
            "a kernel is there twice",
        ),
        (r#""time":{"count":1"#, r#""time":{"count":0"#, "statistics of no calls"),
    ] {
        let folder = Folder::with("run.jsonl", good.replacen(from, to, 1));
        folder.assert_error("report run.jsonl", "error: run.jsonl:2: damaged at column ");
        folder.assert_error("report run.jsonl", cause);
    }
}

#[test]
fn unknown_fields_of_activity_are_skipped() {
    let good = file(None, [step(0)]);
    let later = good.replace(r#""activity":{"#, r#""activity":{"later":[{"active":1}],"#);
    let [good, later] = [good, later].map(|it| Folder::with("run", it).stdout("report run"));
    assert_eq!(good, later);
}

#[test]
fn any_figures_give_a_report_and_a_comparison() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut any = || {
            let mut number = || random.choice([0, 1, MS, u64::MAX / 2, u64::MAX]).unwrap();
            let mut raw = waiting(kernel("k", number()), number());
            for (_, sum) in raw.sums.fields() {
                *sum = number();
            }
            (raw.devices, raw.peak) = (number(), number());
            edited(raw, |it| {
                (it.in_other_paths, it.in_other_iterations, it.in_either) = (0, 0, it.active / 2);
                it.communication_overlapped = 0;
                (it.lost, it.doubts) = (it.lost * (seed % 2), 0);
            })
        };
        let folder = Folder::with("job/notes.txt", "");
        for rank in 0..2 {
            let lines = (0..3).map(|at| {
                watched(Line::new(at).span("a", call(MS, any())).child("b", without_calls(any())))
            });
            folder.write(&format!("job/{rank}.jsonl"), file(Some(rank), lines));
        }
        for format in ["table", "csv", "json", "folded", "html"] {
            let report = folder.stdout(&format!("report job --clock active --format {format}"));
            assert!(format == "html" || !report.contains("NaN"), "seed {seed}: {report}");
        }
        assert!(!folder.stdout("diff job/0.jsonl job/1.jsonl").contains("NaN"), "seed {seed}");
    }
}
