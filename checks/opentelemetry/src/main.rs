//! Profiles three iterations on a clock of its own, and checks what OpenTelemetry's SDK exports.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use devspan::{Profiler, monitoring, span};
use metrics_exporter_otel::OpenTelemetryRecorder;
use opentelemetry::KeyValue;
use opentelemetry::metrics::MeterProvider;
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, Metric, MetricData};
use opentelemetry_sdk::metrics::{InMemoryMetricExporter, SdkMeterProvider};

const EXPECTED: [&str; 6] = [
    "devspan_call_seconds{label=step,profiler=train} 0.750 in 3",
    "devspan_calls_total{label=step,profiler=train} 3",
    "devspan_events_total{event=loss,profiler=train} 3",
    "devspan_host_seconds{label=step,profiler=train} 0.750 in 3",
    "devspan_iteration_seconds{profiler=train} 0.750 in 3",
    "devspan_scalar{event=loss,profiler=train} 1",
];

static NANOS: AtomicU64 = AtomicU64::new(0);

fn main() {
    let exporter = InMemoryMetricExporter::default();
    let provider = SdkMeterProvider::builder().with_periodic_exporter(exporter.clone()).build();
    let recorder = OpenTelemetryRecorder::new(provider.meter("check"));
    recorder.set_histogram_bounds(&"devspan_call_seconds".into(), bounds());
    metrics::set_global_recorder(recorder).unwrap();
    devspan::metrics::start();

    let _entered = Profiler::with_clock("train", || NANOS.load(Relaxed)).enter();
    for loss in [4.0, 2.0, 1.0] {
        span!("step", { NANOS.fetch_add(250_000_000, Relaxed) });
        monitoring::record_scalar("loss", loss);
        devspan::end_iteration();
    }
    provider.force_flush().unwrap();

    let exports = exporter.get_finished_metrics().unwrap();
    let scopes = exports.last().expect("nothing was exported").scope_metrics();
    let mut arrived = Vec::from_iter(scopes.flat_map(|scope| scope.metrics()).flat_map(series));
    arrived.sort();
    assert_eq!(arrived, EXPECTED);
}

fn bounds() -> Vec<f64> {
    devspan::metrics::call_buckets(Duration::from_millis(1)..Duration::from_secs(1))
}

fn series(metric: &Metric) -> Vec<String> {
    let name = metric.name();
    assert!(!metric.description().is_empty(), "{name} has no description");
    match metric.data() {
        AggregatedMetrics::U64(MetricData::Sum(sum)) => {
            sum.data_points().map(|it| line(name, it.attributes(), it.value())).collect()
        }
        AggregatedMetrics::F64(MetricData::Gauge(gauge)) => {
            gauge.data_points().map(|it| line(name, it.attributes(), it.value())).collect()
        }
        AggregatedMetrics::F64(MetricData::Histogram(histogram)) => {
            assert_eq!(metric.unit(), "s", "{name}");
            if name == "devspan_call_seconds" {
                assert!(histogram.data_points().all(|it| it.bounds().eq(bounds())));
            }
            let points = histogram.data_points();
            points
                .map(|it| line(name, it.attributes(), format!("{:.3} in {}", it.sum(), it.count())))
                .collect()
        }
        other => panic!("{name} is of an unexpected kind: {other:?}"),
    }
}

fn line<'a>(
    name: &str,
    labels: impl Iterator<Item = &'a KeyValue>,
    value: impl std::fmt::Display,
) -> String {
    let mut labels = Vec::from_iter(labels.map(|it| format!("{}={}", it.key, it.value)));
    labels.sort();
    format!("{name}{{{}}} {value}", labels.join(","))
}
