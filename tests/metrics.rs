//! What an exporter gets through the `metrics` facade.
#![cfg(feature = "metrics")]

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use devspan::{Profiler, Stream, monitoring, span};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use rig::{host_sleep, ms};

/// The Prometheus text after `body`, which promtool has passed.
fn scrape(body: impl FnOnce()) -> Option<String> {
    scrape_while(|_| body())
}

fn scrape_while(body: impl FnOnce(&PrometheusHandle)) -> Option<String> {
    let output = rig::child().cupti().needs_simulator("exact times").run(|| {
        let bounds = devspan::metrics::call_buckets(ms(1)..ms(1_000));
        let calls = Matcher::Prefix("devspan_call_".into());
        let builder = PrometheusBuilder::new().set_buckets_for_metric(calls, &bounds).unwrap();
        let prometheus = builder.install_recorder().unwrap();
        devspan::metrics::start();
        body(&prometheus);
        print!("{}", prometheus.render());
    })?;
    if let Some(promtool) = rig::find_tool("promtool", "PROMTOOL") {
        let mut command = Command::new(promtool);
        let mut check = command.args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
        check.stdin.take().unwrap().write_all(output.stdout.as_bytes()).unwrap();
        assert!(check.wait().unwrap().success(), "{}", output.stdout);
    }
    Some(output.stdout)
}

fn values<'a>(text: &'a str, start: &'a str) -> impl Iterator<Item = f64> + 'a {
    let lines = text.lines().filter(move |line| line.starts_with(start));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
}

#[track_caller]
fn assert_has(text: &str, series: &str, expected: f64) {
    let found: Vec<_> = values(text, series).collect();
    assert!(matches!(found[..], [value] if (value - expected).abs() < 1e-4), "{series}\n{text}");
}

/// Fails unless the share `q` of the values of `series` is reached in the bucket that holds `seconds`.
#[track_caller]
fn assert_quantile(text: &str, series: &str, q: f64, seconds: f64) {
    let buckets = text.lines().filter_map(|line| {
        let (bound, count) =
            line.strip_prefix(series)?.split_once("le=\"")?.1.split_once("\"} ")?;
        Some([bound, count].map(|number| number.parse::<f64>().unwrap()))
    });
    let buckets: Vec<_> = buckets.collect();
    let at = buckets.partition_point(|[_, count]| *count < q * buckets[buckets.len() - 1][1]);
    let [[low, _], [high, _]] = [buckets[at - 1], buckets[at]];
    assert!((low..=high).contains(&seconds) && high <= low * 1.051, "{seconds}: {low} to {high}");
}

static MICROS: AtomicU64 = AtomicU64::new(0);

fn profiler() -> Profiler {
    Profiler::with_clock("p", || MICROS.load(Relaxed) * 1_000)
}

fn pass(micros: u64) {
    MICROS.fetch_add(micros, Relaxed);
}

const REQUEST: &str = r#"{profiler="p",label="request"}"#;
const REQUEST_BUCKETS: &str = r#"devspan_call_seconds_bucket{profiler="p",label="request""#;

#[test]
fn records_are_exported_once_in_both_modes_until_stop() {
    let text = scrape(|| {
        devspan::metrics::start();
        for loss in [4.0, 2.0, 1.0] {
            monitoring::record_event("say \"hi\"\n");
            monitoring::record_event_duration("load", ms(250));
            monitoring::record_scalar("loss", loss);
            devspan::end_iteration();
            if loss == 2.0 {
                devspan::metrics::stop();
            }
        }
    });
    let Some(text) = text else { return };
    assert_has(&text, r#"devspan_events_total{event="say \"hi\"\n"}"#, 2.0);
    assert_has(&text, r#"devspan_event_seconds_sum{event="load"}"#, 0.5);
    assert_has(&text, r#"devspan_scalar{event="loss"}"#, 2.0);
    assert_eq!(text.contains("devspan_iteration_seconds_count 2"), devspan::ENABLED);
}

#[test]
#[cfg_attr(not(feature = "profile"), ignore = "kernels need `profile`")]
fn activity_is_exported_and_a_partial_figure_is_no_sample() {
    let text = scrape(|| {
        let gpu = rig::Gpu::new();
        devspan::set_kernels(true).unwrap();
        for lost in [0, 0, 1] {
            rig::sim_cupti().unwrap().drop_records(lost);
            span!("step", { (0..2).for_each(|_| gpu.launch(&gpu.legacy_stream(), ms(10))) });
            gpu.synchronize();
            devspan::take_summary();
        }
    });
    let Some(text) = text else { return };
    assert_has(&text, r#"devspan_active_seconds_sum{label="step"}"#, 0.04);
    assert_has(&text, r#"devspan_launches_total{label="step"}"#, 5.0);
    assert_has(&text, r#"devspan_lost_records_total{label="step"}"#, 1.0);
}

#[test]
#[cfg_attr(not(feature = "profile"), ignore = "spans need `profile`")]
fn each_iteration_gives_one_sample_of_host_and_device_time() {
    let text = scrape(|| {
        let gpu = rig::Gpu::new();
        let stream = gpu.non_blocking_stream();
        let _entered = Profiler::with_clock("train", rig::now_ns).enter();
        let _current = Stream::from_cudarc(&stream).unwrap().make_current();
        for _ in 0..3 {
            (0..2).for_each(|_| span!("wait", host, key = "x", { host_sleep(ms(5)) }));
            span!("kernel", bytes = 100, { gpu.launch(&stream, ms(40)) });
            span!("rare", every = 1_000_000, {});
            devspan::end_iteration();
        }
        devspan::flush();
    });
    let Some(text) = text else { return };
    let (wait, kernel) =
        (r#"{profiler="train",label="wait",key="x"}"#, r#"{profiler="train",label="kernel"}"#);
    assert_has(&text, &format!("devspan_calls_total{wait}"), 6.0);
    assert_has(&text, &format!("devspan_host_seconds_sum{wait}"), 0.03);
    assert_has(&text, &format!("devspan_host_seconds_count{wait}"), 3.0);
    assert_has(&text, &format!("devspan_device_seconds_sum{kernel}"), 0.12);
    assert_has(&text, &format!("devspan_bytes_total{kernel}"), 300.0);
    assert_has(
        &text,
        r#"devspan_untimed_calls_total{profiler="train",label="rare",reason="skipped"}"#,
        2.0,
    );
    assert!(!text.contains(&format!("devspan_device_seconds_sum{wait}")));

    assert_has(&text, &format!("devspan_call_seconds_count{wait}"), 6.0);
    assert_has(&text, &format!("devspan_call_device_seconds_count{kernel}"), 3.0);
    assert_has(&text, &format!("devspan_call_device_seconds_sum{kernel}"), 0.12);
    assert!(!text.contains(&format!("devspan_call_device_seconds_count{wait}")));
}

#[test]
#[cfg_attr(not(feature = "profile"), ignore = "spans need `profile`")]
fn the_number_of_series_is_bounded_and_the_sums_stay_exact() {
    let text = scrape(|| {
        for profiler in 0..50 {
            let _entered = Profiler::new(&format!("p{profiler}")).enter();
            for key in 0..100 {
                span!("request", key = key, {});
                monitoring::record_scalar(&format!("user{key}"), 1.0);
            }
            devspan::end_iteration();
        }
    });
    let Some(text) = text else { return };
    for (name, most) in [("devspan_calls_total", 1_000), ("devspan_events_total", 256)] {
        assert_eq!(values(&text, name).sum::<f64>(), 5_000.0);
        assert!((most..=most + 33).contains(&values(&text, name).count()));
    }
    assert_eq!(values(&text, "devspan_iteration_seconds_count").count(), 33);
    let overflow = r#"{profiler="p0",label="request",key="(overflow)"}"#;
    assert_has(&text, &format!("devspan_calls_total{overflow}"), 36.0);
    assert_has(&text, &format!("devspan_host_seconds_count{overflow}"), 1.0);
}

#[test]
#[cfg_attr(not(feature = "profile"), ignore = "spans need `profile`")]
fn an_empty_name_is_not_taken_for_an_absent_one() {
    let text = scrape(|| {
        span!("request", {});
        (0..2).for_each(|_| span!("request", key = "", {}));
        devspan::end_iteration();
        let _entered = Profiler::new("").enter();
        (0..3).for_each(|_| span!("request", {}));
        devspan::end_iteration();
    });
    let Some(text) = text else { return };
    assert!(!text.contains(r#"="""#), "{text}");
    assert_has(&text, r#"devspan_calls_total{label="request"}"#, 1.0);
    assert_has(&text, r#"devspan_calls_total{label="request",key="(empty)"}"#, 2.0);
    assert_has(&text, r#"devspan_calls_total{profiler="(empty)",label="request"}"#, 3.0);
}

#[test]
#[cfg_attr(not(feature = "profile"), ignore = "spans need `profile`")]
fn windows_give_the_quantiles_of_single_calls_and_a_wall_time_of_their_own() {
    let text = scrape(|| {
        // No timer is that patient, so each flush ends a window.
        devspan::set_window(Some(Duration::from_secs(3_600)));
        let _entered = profiler().enter();
        for window in 0..4 {
            // Together they take 1, 2, … 400 ms.
            (0..100).for_each(|at| span!("request", { pass((at * 4 + window + 1) * 1_000) }));
            devspan::end_iteration();
            devspan::flush();
        }
    });
    let Some(text) = text else { return };
    assert_has(&text, &format!("devspan_call_seconds_count{REQUEST}"), 400.0);
    assert_quantile(&text, REQUEST_BUCKETS, 0.5, 0.2);
    assert_quantile(&text, REQUEST_BUCKETS, 0.99, 0.396);
    assert_has(&text, &format!("devspan_host_seconds_count{REQUEST}"), 4.0);
    assert_has(&text, r#"devspan_window_seconds_count{profiler="p"}"#, 4.0);
    assert_has(&text, r#"devspan_window_seconds_sum{profiler="p"}"#, 80.2);
    assert!(!text.contains("devspan_iteration_seconds"), "{text}");
    let help = text.lines().find(|line| line.starts_with("# HELP devspan_host_seconds "));
    assert!(help.unwrap().ends_with("one iteration or window, not per call."), "{text}");
}

#[test]
#[cfg_attr(not(feature = "profile"), ignore = "spans need `profile`")]
fn sampled_calls_are_scaled_up_to_all_calls_on_both_clocks() {
    let text = scrape(|| {
        let gpu = rig::Gpu::new();
        let stream = gpu.non_blocking_stream();
        let _entered = Profiler::with_clock("p", rig::now_ns).enter();
        let _current = Stream::from_cudarc(&stream).unwrap().make_current();
        for _ in 0..100 {
            span!("request", every = 8, {
                span!("kernel", { gpu.launch(&stream, ms(3)) });
                host_sleep(ms(5));
            });
        }
        assert!(devspan::take_summary().get("request").unwrap().host().unwrap().count() < 50);
    });
    let Some(text) = text else { return };
    for labels in [REQUEST, r#"{profiler="p",label="kernel"}"#] {
        assert_has(&text, &format!("devspan_call_seconds_count{labels}"), 100.0);
        assert_has(&text, &format!("devspan_call_device_seconds_count{labels}"), 100.0);
    }
    assert_quantile(&text, REQUEST_BUCKETS, 0.5, 0.005);
    let kernel = r#"devspan_call_device_seconds_bucket{profiler="p",label="kernel""#;
    assert_quantile(&text, kernel, 0.5, 0.003);
}

#[test]
#[cfg_attr(not(feature = "profile"), ignore = "spans need `profile`")]
fn a_flood_of_calls_is_thinned_in_the_histogram_but_not_in_the_counter() {
    let text = scrape(|| {
        let _entered = profiler().enter();
        (0..10_000).for_each(|_| span!("request", { pass(1) }));
        devspan::end_iteration();
    });
    let Some(text) = text else { return };
    assert_has(&text, &format!("devspan_calls_total{REQUEST}"), 10_000.0);
    assert_has(&text, &format!("devspan_call_seconds_count{REQUEST}"), 2_000.0);
}

#[test]
#[cfg_attr(not(feature = "profile"), ignore = "spans need `profile`")]
fn a_program_without_iterations_is_exported_and_a_late_first_one_counts_nothing_twice() {
    let text = scrape_while(|prometheus| {
        let requests = |count| (0..count).for_each(|_| span!("request", {}));
        requests(3);
        let is_exported = |_| {
            std::thread::sleep(ms(20));
            values(&prometheus.render(), "devspan_calls_total").sum::<f64>() == 3.0
        };
        assert!((0..3_000).any(is_exported), "nothing came without an iteration");
        for count in [4, 5] {
            requests(count);
            devspan::end_iteration();
        }
        devspan::flush();
    });
    let Some(text) = text else { return };
    assert_has(&text, r#"devspan_calls_total{label="request"}"#, 12.0);
    assert_has(&text, r#"devspan_call_seconds_count{label="request"}"#, 12.0);
    assert_has(&text, "devspan_iteration_seconds_count", 2.0);
    assert!(values(&text, "devspan_window_seconds_count").sum::<f64>() >= 1.0, "{text}");
}
