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
    assert_eq!(inner["bytes"], json!({"total": 8, "per_second": 16.0, "share_of_peak": null}));
    assert_eq!((&summary["rows"][0], &summary["wall_ns"]), (inner, &json!(500_000_000)));
    assert_eq!(summary["rows"][1]["host"]["self_time_ns"], 0);
    assert_eq!(summary["events"]["loss"]["scalars"]["last"], 0.5);
}

#[test]
#[cfg_attr(not(feature = "profile"), ignore = "kernels need `profile`")]
fn activity_kernels_and_findings_serialize() {
    rig::child().cupti().needs_simulator("exact times").run(|| {
        let gpu = rig::Gpu::new();
        devspan::set_kernels(true).unwrap();
        let _entered = Profiler::with_clock("test", rig::now_ns).enter();
        span!("step", { gpu.launch(&gpu.legacy_stream(), rig::ms(5)) });
        gpu.synchronize();
        let summary = serde_json::to_value(devspan::take_summary()).unwrap();
        assert_eq!(summary["rows"][0]["activity"]["active_ns"], 5_000_000);
        assert_eq!(summary["activity"]["longest_wait"], "cuCtxSynchronize");
        assert_eq!(summary["kernels"][0]["name"], "spin");
        assert_eq!(summary["findings"][0]["kind"], "one kernel dominates");
    });
}

#[test]
#[cfg_attr(not(feature = "profile"), ignore = "spans need `profile`")]
fn the_slowest_and_the_open_calls_serialize() {
    static NOW: AtomicU64 = AtomicU64::new(0);
    let _entered = Profiler::with_clock("test", || NOW.load(Relaxed)).enter();
    let summary = span!("batch", key = 1, tag = "b", {
        span!("request", tag = 7, { NOW.fetch_add(900_000_000, Relaxed) });
        serde_json::to_value(devspan::take_summary()).unwrap()
    });
    let call = &summary["rows"][0]["slowest"][0];
    assert_eq!(json!([call["length_ns"], call["tag"]]), json!([900_000_000, "7"]));
    assert!(call["ended_unix_ms"].is_u64());
    let open =
        json!({"label": "batch", "key": "1", "tag": "b", "unlisted": 0, "age_ns": 900_000_000});
    assert_eq!(json!([summary["is_window"], summary["open"]]), json!([false, [open]]));
}
