//! Windows and single calls, as the library writes them.

use std::cell::Cell;
use std::time::Duration;

use devspan::{Profiler, span};
use serde_json::json;

use crate::recorder::{can_record, record};
use crate::table::Table;

thread_local!(static MILLIS: Cell<u64> = const { Cell::new(0) });

fn profiler() -> Profiler {
    Profiler::with_clock("test", || MILLIS.get() * 1_000_000)
}

fn request(millis: u64) {
    span!("request", tag = millis, { MILLIS.set(MILLIS.get() + millis) });
}

#[test]
fn a_run_that_switches_windows_on_and_off_adds_up_to_its_totals() {
    if !can_record() {
        return;
    }
    let (totals, folder) = record(profiler, |rotate| {
        request(10);
        devspan::end_iteration();
        request(20);
        devspan::flush();
        // No timer is that patient, so each flush ends a window.
        devspan::set_window(Some(Duration::from_secs(3_600)));
        span!("batch", tag = "b", {
            request(900);
            devspan::flush();
            rotate();
            request(30);
            devspan::end_iteration();
            request(1);
            devspan::flush();
        });
        devspan::set_window(None);
        request(39);
        devspan::end_iteration();
    });
    let table = Table(folder.stdout("report run"));
    assert!(
        table.0.starts_with("Totals of 2 iterations and 3 windows (test): 1.00s"),
        "{}",
        table.0
    );
    assert_eq!(table.cell("batch", "share"), Some("93.1%"), "{}", table.0);

    let profiler = &folder.json("report run")["profilers"][0];
    let (row, own) = (&profiler["rows"][0], totals.get("request").unwrap());
    let expected = json!([own.count(), own.host().unwrap().total().as_nanos()]);
    assert_eq!(json!([row["count"], row["host"]["total_ns"]]), expected);
    assert_eq!([0, 1, 2].map(|at| &row["slowest"][at]["tag"]), ["900", "39", "30"]);
    assert_eq!(profiler["open"], json!([]));

    let open = &folder.json("report run --iterations 1")["profilers"][0]["open"][0];
    assert_eq!(
        json!([open["label"], open["tag"], open["age_ns"]]),
        json!(["batch", "b", 900_000_000])
    );
}
