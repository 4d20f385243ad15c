//! Parses a *part*: the figures of one place in the call tree, on one stream.

use std::sync::Arc;

use devspan::__raw::{self as raw, CpuTime, Details, Earlier, Jobs, Measures, RawLag, Weight};
use serde::Deserialize;

use super::activity::Activity;
use super::call::{self, Call};
use super::number::{Amount, widened};
use super::stats::Stats;

mostly_optional!(Part {
    path: usize;
    stream: Option<String>,
    host, device, busy: Option<Stats>,
    calls, cancelled, asked, dropped, captured, failed, skipped, synchronised, overhead: u64,
    passed_over, recursive, earlier_calls: u64,
    lag: Lag,
    cpu: Cpu,
    jobs: Vec<Amount>,
    slowest: Vec<Call>,
    activity: Option<Activity>,
    measured: Option<Box<Measured>>,
    earlier, in_warmup: Amount,
    bytes, flops, items, device_bytes, device_flops, device_items: Amount,
});

/// A part's figures from before they were scaled up by its weight.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Measured {
    host: Option<MeasuredSums>,
    device: Option<MeasuredSums>,
    busy: Option<MeasuredSums>,
    device_bytes: Amount,
    device_flops: Amount,
    device_items: Amount,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MeasuredSums {
    total: Amount,
    #[serde(rename = "self")]
    self_time: Amount,
    self_estimate: bool,
}

impl Part {
    /// Takes back the estimate of its own line, so that one can be made for all lines together.
    fn unscale(&mut self) {
        let Some(measured) = self.measured.take() else { return };
        let Measured { host, device, busy, device_bytes, device_flops, device_items } = *measured;
        (self.device_bytes, self.device_flops, self.device_items) =
            (device_bytes, device_flops, device_items);
        for clock in [(&mut self.host, host), (&mut self.device, device), (&mut self.busy, busy)] {
            if let (Some(Stats(stats)), Some(sums)) = clock {
                (stats.total, stats.self_time) = (sums.total.0, sums.self_time.0);
                (stats.is_estimate, stats.self_is_estimate) = (false, sums.self_estimate);
            }
        }
    }
}

impl From<Part> for raw::Part {
    fn from(mut part: Part) -> Self {
        part.unscale();
        let lag = part.lag;
        let narrow =
            [lag.at_start, lag.at_end, lag.queued_time, lag.drained_time, lag.in_step_time];
        let [at_start, at_end, voted_time @ ..] = widened(narrow, lag.wide);
        let details = Details {
            activity: part.activity.map(|it| it.0),
            device: part.device.map(|stats| devspan::Stats(stats.0)),
            busy: part.busy.map(|stats| devspan::Stats(stats.0)),
            cancelled: part.cancelled,
            asked: part.asked,
            lost: [0, part.dropped, part.captured, part.failed, part.skipped],
            synchronised: part.synchronised,
            lag: RawLag {
                calls: lag.calls,
                at_start,
                at_end,
                votes: [lag.queued, lag.drained, lag.in_step],
                voted_time,
            },
            work: [part.bytes.0, part.flops.0, part.items.0],
            device_work: [part.device_bytes.0, part.device_flops.0, part.device_items.0],
            cpu: CpuTime { calls: part.cpu.calls, time: part.cpu.time.0, passed_over: 0 },
            jobs: Jobs(part.jobs.iter().map(|nanos| nanos.0).enumerate().collect()),
            weight: Weight { passed_over: part.passed_over, recursive: part.recursive },
            earlier: Earlier {
                time: part.earlier.0,
                calls: part.earlier_calls,
                in_warmup: part.in_warmup.0,
            },
        };
        let measures = Measures {
            calls: part.calls,
            host: part.host.map(|stats| devspan::Stats(stats.0)),
            overhead: part.overhead,
            slowest: call::slowest(part.slowest),
            details: details.into(),
        };
        Self { path: part.path, stream: part.stream.map(Arc::from), measures }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cpu {
    calls: u64,
    time: Amount,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Lag {
    calls: u64,
    at_start: u64,
    at_end: u64,
    queued: u64,
    drained: u64,
    in_step: u64,
    queued_time: u64,
    drained_time: u64,
    in_step_time: u64,
    wide: Option<Box<[Amount; 5]>>,
}
