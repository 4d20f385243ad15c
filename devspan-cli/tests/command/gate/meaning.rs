//! What is compared, on exact clocks.

use serde_json::json;

use super::*;

const BYTES: usize = 0;
const FLOPS: usize = 1;
const ITEMS: usize = 2;
const NOTHING: [&str; 0] = [];

fn doing(mut measures: Measures, kind: usize, amount: u64) -> Measures {
    measures.details.work[kind] = amount.into();
    measures
}

#[track_caller]
fn gate<T: Copy>([base, new]: [T; 2], line: impl Fn(u64, T) -> Line) -> Vec<String> {
    failing(&builds(|at, is_new| line(at, if is_new { new } else { base })).run(GATE))
}

#[test]
fn declared_work_is_compared_by_the_unit() {
    for kind in [BYTES, FLOPS, ITEMS] {
        let line = |at, (amount, millis): (u64, u64)| {
            lasting(Line::new(at).span("work", doing(host(millis * MS), kind, amount)), millis * MS)
        };
        assert_eq!(gate([(100, 4), (200, 6)], line), NOTHING);
        assert_eq!(gate([(100, 4), (50, 2)], line), NOTHING);
        assert_eq!(gate([(100, 4), (50, 3)], line), ["work host", "(iteration) host"]);
        assert_eq!(gate([(100, 4), (200, 10)], line), ["work host", "(iteration) host"]);
    }
}

#[test]
fn more_flops_for_the_same_items_excuse_nothing() {
    let line = |at, scale| {
        Line::new(at).span("work", doing(doing(host(scale * MS), ITEMS, 8), FLOPS, scale << 30))
    };
    assert_eq!(gate([1, 2], line), ["work host"]);
}

#[test]
fn json_has_the_time_per_iteration_beside_that_per_unit() {
    let folder = builds(|at, is_new| {
        let (bytes, nanos) = if is_new { (40 * MS, 6 * MS) } else { (20 * MS, 4 * MS) };
        Line::new(at).span("copy", doing(host(nanos), BYTES, bytes))
    });
    let change = &folder.json(GATE)["profilers"][0]["changes"][0];
    let estimate = &change["estimate"];
    assert_eq!([&estimate["base_ns"], &estimate["new_ns"]], [4 * MS, 6 * MS]);
    assert_eq!([&estimate["per"], &change["verdict"]], ["byte", "faster"]);
    assert_eq!(change["work"], json!({"base": 2e7, "new": 4e7}));
    let table = folder.stdout(GATE);
    assert!(table.contains("p10/byte   200ps   150ps  -25.0%"), "{table}");
}

#[test]
fn declared_work_explains_the_spans_around_it_and_inside_it() {
    let around = |at, (items, millis, own): (u64, u64, u64)| {
        let line = Line::new(at).span("step", host((millis + own) * MS));
        lasting(line.child("work", doing(host(millis * MS), ITEMS, items)), (millis + own) * MS)
    };
    assert_eq!(gate([(100, 4, 1), (200, 8, 2)], around), NOTHING);
    assert_eq!(gate([(100, 4, 1), (50, 2, 1)], around), NOTHING);
    assert_eq!(gate([(100, 4, 1), (200, 6, 9)], around), ["step host", "(iteration) host"]);

    let inside = |at, (items, millis): (u64, u64)| {
        let line = Line::new(at).span("batch", doing(host(items * MS), ITEMS, items));
        line.child("forward", host(millis * MS))
    };
    assert_eq!(gate([(4, 2), (8, 4)], inside), NOTHING);
    assert_eq!(gate([(4, 2), (8, 6)], inside), ["forward host"]);
}

#[test]
fn the_work_of_a_small_label_explains_only_its_own_time() {
    let line = |at, (items, outside): (u64, u64)| {
        let line = Line::new(at).span("log", doing(host(items * MS), ITEMS, items));
        lasting(line, (items + outside) * MS)
    };
    assert_eq!(gate([(1, 9), (4, 9)], line), NOTHING);
    assert_eq!(gate([(1, 9), (4, 20)], line), ["(iteration) host"]);
}

#[test]
fn windows_are_compared_by_the_call() {
    let line = |at, (count, millis)| Line::window(at).span("request", calls(count, millis * MS));
    assert_eq!(gate([(12, 2), (6, 4)], line), ["request host"]);
    assert_eq!(gate([(12, 2), (2, 3)], line), ["request host"]);
    assert_eq!(gate([(3, 2), (12, 2)], line), NOTHING);
}

#[test]
fn another_mix_of_requests_is_no_regression() {
    let line = |at, (chats, millis)| {
        let line = keyed(Line::window(at), "request", "chat", calls(chats, millis * MS));
        keyed(line, "request", "health", calls(10, MS))
    };
    assert_eq!(gate([(2, 10), (20, 10)], line), NOTHING);
    assert_eq!(gate([(20, 10), (2, 20)], line), ["request[*] host", "request[chat] host"]);
}

#[test]
fn fewer_longer_calls_fail_unless_they_gain_or_items_explain_them() {
    let line = |at, (count, micros, items): (u64, u64, u64)| {
        Line::new(at).span("request", doing(calls(count, micros * 1_000), ITEMS, items))
    };
    assert_eq!(gate([(12, 2_000, 0), (6, 4_000, 0)], line), ["request host"]);
    assert_eq!(gate([(12, 2_000, 12), (6, 4_000, 12)], line), NOTHING);
    assert_eq!(gate([(12, 2_000, 0), (6, 3_000, 0)], line), NOTHING);
    assert_eq!(gate([(6, 4_000, 0), (12, 2_000, 0)], line), NOTHING);
    assert_eq!(gate([(6, 2_000, 0), (12, 2_000, 0)], line), ["request host"]);

    let folder = builds(|at, is_new| line(at, if is_new { (6, 4_000, 0) } else { (12, 2_000, 0) }));
    let table = folder.run(GATE).stdout;
    assert!(table.contains("12 → 6  REGRESSION"), "{table}");
    assert!(table.contains("request: fewer, longer calls") && table.contains("`items`"), "{table}");
}

#[test]
fn the_keys_of_a_label_are_judged_together() {
    let line = |at, (first_key, micros): (u64, u64)| {
        let add = |line, key| keyed(line, "layer", key, host(micros * 1_000));
        (first_key..first_key + 150).fold(Line::new(at).span("io", host(5 * MS)), add)
    };
    assert_eq!(gate([(0, 20), (0, 40)], line), ["layer[*] host"]);
    assert_eq!(gate([(0, 20), (500, 40)], line), ["layer[*] host"]);
    assert_eq!(gate([(0, 20), (500, 20)], line), NOTHING);

    let folder = builds(|at, is_new| line(at, (0, if is_new { 40 } else { 20 })));
    assert!(!folder.run(GATE).stdout.contains("layer[7]"));
    assert_eq!(failing(&folder.run(&format!("{GATE} --filter layer[*]")))[0], "layer[*] host");
    assert_eq!(failing(&folder.run(&format!("{GATE} --filter layer[7]"))), ["layer[7] host"]);
    let changes = &folder.json(GATE)["profilers"][0]["changes"];
    assert_eq!((&changes[0]["key"], &changes[0]["is_sum_of_keys"]), (&json!("*"), &json!(true)));
    assert_eq!(changes.as_array().unwrap().len(), 152);
}

#[test]
fn a_label_that_gains_keys_is_still_compared() {
    let line = |at, is_keyed| match is_keyed {
        true => (0..4).fold(Line::new(at), |line, key| keyed(line, "layer", key, host(MS))),
        false => Line::new(at).span("layer", calls(4, MS / 2)),
    };
    assert_eq!(gate([false, true], line), ["layer[*] host"]);
}

#[test]
fn time_outside_every_span_or_under_a_new_label_fails_and_a_new_name_does_not() {
    let line = |at, (label, millis, wall): (&str, u64, u64)| {
        lasting(Line::new(at).span(label, host(millis * MS)), wall * MS)
    };
    assert_eq!(gate([("work", 2, 2), ("work", 2, 8)], line), ["(iteration) host"]);
    assert_eq!(gate([("work", 2, 2), ("toil", 3, 3)], line), ["(iteration) host"]);
    assert_eq!(gate([("work", 2, 2), ("toil", 2, 2)], line), NOTHING);
}

#[test]
fn a_label_that_the_filter_hides_does_not_fail_through_the_wall_time() {
    let folder = builds(|at, is_new| {
        let io = if is_new { 9 * MS } else { MS };
        lasting(Line::new(at).span("work", host(MS)).span("io", host(io)), MS + io)
    });
    assert_eq!(failing(&folder.run(GATE)), ["io host", "(iteration) host"]);
    assert_eq!(failing(&folder.run(&format!("{GATE} --filter -io"))), NOTHING);
}

#[test]
fn cpu_time_is_judged_beside_host_time() {
    let line =
        |at, (all, cpu): (u64, u64)| Line::new(at).span("load", with_cpu(host(all * MS), cpu * MS));
    assert_eq!(gate([(4, 2), (8, 2)], line), ["load host"]);
    assert_eq!(gate([(4, 2), (4, 3)], line), ["load cpu"]);

    let one_sided = builds(|at, is_new| match is_new {
        true => line(at, (4, 2)),
        false => Line::new(at).span("load", host(4 * MS)),
    });
    assert!(!one_sided.stdout(GATE).contains("cpu"));
}

#[test]
fn the_same_time_spread_more_evenly_is_no_regression() {
    let line =
        |at: u64, millis: [u64; 2]| Line::new(at).span("work", host(millis[at as usize % 2] * MS));
    assert_eq!(gate([[1, 3], [2, 2]], line), NOTHING);
}
