use hotpath::{Format, HotpathGuard, HotpathGuardBuilder};
use tempfile::NamedTempFile;

use super::Peer;
use crate::timing::BATCH;

/// Without this variable it starts an HTTP server, which is also its only way to read while running.
pub const SERVER_OFF: &str = "HOTPATH_METRICS_SERVER_OFF";

struct Hotpath {
    guard: HotpathGuard,
    report: NamedTempFile,
}

pub fn start() -> Box<dyn Peer> {
    assert_eq!(std::env::var(SERVER_OFF).as_deref(), Ok("true"), "{SERVER_OFF} must be set");
    let report = NamedTempFile::new().unwrap();
    let builder = HotpathGuardBuilder::new("main").format(Format::Json).output_path(report.path());
    Box::new(Hotpath { guard: builder.build(), report })
}

#[hotpath::measure]
#[inline(always)]
fn empty() {}

impl Peer for Hotpath {
    fn record(&mut self) {
        for _ in 0..BATCH {
            empty();
        }
    }

    fn finish(self: Box<Self>) -> Option<u64> {
        drop(self.guard);
        let report = std::fs::read(self.report.path()).unwrap();
        let report: hotpath::json::JsonReport = serde_json::from_slice(&report).unwrap();
        let rows = report.functions_timing.unwrap().data;
        Some(rows.iter().filter(|row| row.name.ends_with("empty")).map(|row| row.calls).sum())
    }
}
