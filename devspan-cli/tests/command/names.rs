//! Printed names in `--filter`, and the rows that add up a label's keys.

use devspan::__raw::{ActivitySums, CpuTime, Measures, RawActivity};

use crate::support::*;
use crate::table::Table;

const NAMES: [(&str, Option<&str>); 13] = [
    ("request", Some("chat")),
    ("request", Some("a, b")),
    ("request", Some("(overflow)")),
    ("(overflow)", None),
    ("x", None),
    ("-x", None),
    ("x,y", None),
    ("y", None),
    ("x*", None),
    ("two\nlines", None),
    ("", None),
    ("Vec<[u8]>", None),
    ("upload", None),
];

fn folder() -> Folder {
    let line = |number| {
        let mut line = Line::new(number);
        for (at, (label, key)) in (0..).zip(NAMES) {
            line = line.span(label, host(1_000 * (100 - at)));
            let path = line.summary.paths.last_mut().unwrap();
            (path.name.key, path.is_interval) = (key.map(Into::into), label == "upload");
        }
        line
    };
    Folder::with("run.jsonl", file(None, (0..40).map(line)))
}

fn printed(folder: &Folder, filter: &str) -> Vec<String> {
    let output = folder.command("report run.jsonl --filter").arg(filter).output().unwrap();
    let table = Table(String::from_utf8(output.stdout).unwrap());
    table.column("host").into_iter().map(|(name, _)| name.into()).collect()
}

#[test]
fn each_printed_name_picks_its_row_and_can_be_left_out() {
    let folder = folder();
    let mut all = printed(&folder, "*");
    assert_eq!(all.pop().unwrap(), "request[*]");
    assert_eq!(all.len(), NAMES.len());
    for name in &all {
        assert_eq!(printed(&folder, name), [&**name]);
        // `-x` is a label here.
        if name != "x" {
            let others = printed(&folder, &format!("-{name}"));
            assert!(others.len() == all.len() && !others.contains(name), "{name}: {others:?}");
        }
    }
}

#[test]
fn patterns_see_keys_only_if_they_have_a_bracket() {
    let folder = folder();
    let keys = ["request[chat]", "request[a, b]", "request[(overflow)]", "request[*]"];
    for filter in ["request", "request[*]", "req*", "*t[*]"] {
        assert_eq!(printed(&folder, filter), keys, "{filter}");
    }
    assert_eq!(printed(&folder, "y,request[c*],x,y"), ["request[chat]", "x,y", "y"]);
    assert_eq!(printed(&folder, "req…hat]"), ["request[chat]"]);
    assert_eq!(printed(&folder, "*chat*"), [""; 0]);
    folder.assert_error("report run.jsonl --filter x,-", "expected labels separated by commas");
}

#[test]
fn diff_takes_the_same_names() {
    let table = folder().stdout("diff run.jsonl run.jsonl --filter request[chat]");
    assert!(table.contains("request[chat]") && !table.contains("overflow"), "{table}");
}

#[test]
fn a_list_has_the_sum_of_keys_in_its_place_and_programs_do_not_get_it() {
    let folder = folder();
    let table = Table(folder.stdout("report run.jsonl --top 2"));
    assert_eq!(table.column("host"), [("request[*]", "11.9ms"), ("request[chat]", "4.00ms")]);
    assert_eq!(folder.csv("run.jsonl --filter request", "key"), ["chat", "a, b", "(overflow)"]);
}

#[test]
fn a_key_inside_another_counts_once_on_each_clock_unless_the_outer_is_left_out() {
    let layer = |nanos: u64| {
        let mut measures = Measures { host: host(nanos).host, ..launch(Some(nanos)) };
        let sums = ActivitySums { watched: 1, kernels: 1, active: nanos, ..Default::default() };
        let activity = devspan::Activity(RawActivity { sums, ..Default::default() });
        measures.details.activity = Some(activity.into());
        measures.details.cpu = CpuTime { calls: 1, time: (nanos / 2).into(), passed_over: 0 };
        measures
    };
    let mut outer = layer(800);
    outer.host.as_mut().unwrap().0.self_time = 200;
    outer.details.device.as_mut().unwrap().0.self_time = 200;
    let mut line = Line::new(0).span("layer", outer);
    line = line.child("layer", layer(400)).child("layer", layer(200));
    for (key, path) in line.summary.paths.iter_mut().enumerate() {
        path.name.key = Some(key.to_string().into());
    }
    let folder = Folder::with("run.jsonl", file(None, [line]));
    for (filter, sums) in [("*", ["800ns", "400ns"]), ("-layer[0]", ["600ns", "300ns"])] {
        let table = Table(folder.stdout(&format!("report run.jsonl --filter {filter}")));
        let cells = ["host", "gpu", "active", "cpu"].map(|title| table.cell("layer[*]", title));
        assert_eq!(cells, [sums[0], sums[0], sums[0], sums[1]].map(Some), "{}", table.0);
    }
}
