//! Summaries through `serde`.
#![cfg(feature = "serde")]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use devspan::{Profiler, monitoring, span};
use serde_json::json;

#[test]
fn a_summary_serializes_with_its_rows_tree_and_events() {
    static NOW: AtomicU64 = AtomicU64::new(0);
    let _entered = Profiler::with_clock("test", || NOW.load(Relaxed)).enter();
    span!("outer", { span!("inner", key = 2, bytes = 8, { NOW.fetch_add(500_000_000, Relaxed) }) });
    monitoring::record_scalar("loss", 0.5);
    let summary = serde_json::to_value(devspan::take_summary()).unwrap();
    if !devspan::ENABLED {
        return assert_eq!((&summary["rows"], &summary["events"]), (&json!([]), &json!({})));
    }
    let inner = &summary["tree"][0]["children"][0]["row"];
    assert_eq!(json!([inner["label"], inner["key"], inner["device"]]), json!(["inner", "2", null]));
    assert_eq!(inner["host"]["p99_ns"], 500_000_000);
    assert_eq!(inner["bytes"], json!({"total": 8, "per_second": 16.0}));
    assert_eq!((&summary["rows"][0], &summary["wall_ns"]), (inner, &json!(500_000_000)));
    assert_eq!(summary["rows"][1]["host"]["self_time_ns"], 0);
    assert_eq!(summary["events"]["loss"]["scalars"]["last"], 0.5);
}
