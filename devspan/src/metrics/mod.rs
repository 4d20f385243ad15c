//! Sends summaries and [`monitoring`](crate::monitoring) records to the `metrics` facade, and so to
//! Prometheus or OpenTelemetry. Turn on the feature for the version that your exporter uses:
//! `metrics` for 0.25, or `metrics-0_24`.
//!
//! ```
//! // Install an exporter of your choice first.
//! devspan::metrics::start();
//! for _ in 0..3 {
//!     devspan::span!("step", {});
//!     devspan::end_iteration(); // devspan_calls_total{label="step"} goes up
//! }
//! ```
//!
//! With `profile`, each iteration is exported by the reading call that finds it finished, and each
//! window by the timer. Spans cost no more than before. Without it there are no summaries, and only
//! records are exported, each as it is made.
//!
//! `devspan_call_seconds` has the latency of single calls, and [`call_buckets`] the buckets for it.

mod calls;
mod facade;
mod series;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::forks::PerPid;
use crate::message::{Message, Topic};
use crate::summary::{Events, Measures, Record, Stats, Summary};
use crate::{engine, listeners};
pub use calls::call_buckets;
use facade::{Label, describe_counter, describe_gauge, describe_seconds};
use series::Admission;

const ITERATION_SECONDS: &str = "devspan_iteration_seconds";
const WINDOW_SECONDS: &str = "devspan_window_seconds";
const CALL_SECONDS: &str = "devspan_call_seconds";
const CALL_DEVICE_SECONDS: &str = "devspan_call_device_seconds";
const CALLS: &str = "devspan_calls_total";
const HOST_SECONDS: &str = "devspan_host_seconds";
const DEVICE_SECONDS: &str = "devspan_device_seconds";
const ACTIVE_SECONDS: &str = "devspan_active_seconds";
const IDLE_SECONDS: &str = "devspan_idle_seconds";
const WAITED_SECONDS: &str = "devspan_waited_seconds";
const LAUNCHES: &str = "devspan_launches_total";
const LOST_RECORDS: &str = "devspan_lost_records_total";
const UNTIMED_CALLS: &str = "devspan_untimed_calls_total";
const WORK: [&str; 3] = ["devspan_bytes_total", "devspan_flops_total", "devspan_items_total"];
const EVENTS: &str = "devspan_events_total";
const EVENT_SECONDS: &str = "devspan_event_seconds";
const SCALAR: &str = "devspan_scalar";

/// Exports the iterations of all profilers from now on, or their [windows](crate::set_window).
/// Until a profiler ends its first iteration, it is exported once a second. A second call changes
/// nothing.
///
/// This registers listeners, so [`clear_listeners`](crate::monitoring::clear_listeners) ends it as
/// [`stop`] does.
pub fn start() {
    let topics: &[Topic] = match crate::ENABLED {
        true => &[Topic::Exports],
        false => &[Topic::Events, Topic::Durations, Topic::Scalars],
    };
    let _turn = take_turn();
    listeners::add_export(topics, |message| match message {
        Message::Summary(summary) => export(summary),
        Message::Record(name, record) => export_one(name, record),
    });
    engine::set_exporting(true);
}

/// Undoes [`start`].
pub fn stop() {
    let _turn = take_turn();
    listeners::remove(Some(listeners::EXPORT));
    engine::set_exporting(false);
}

/// Keeps the listeners and the engine in step, when threads start and stop the export at once.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: PerPid<Mutex<()>> = PerPid::new();
    TURN.get_or_make(|_| Mutex::new(())).lock().unwrap_or_else(PoisonError::into_inner)
}

/// Exports one iteration or window, for a program that picks which. Use it in place of [`start`].
pub fn export(summary: &Summary) {
    if !crate::ENABLED {
        return;
    }
    let mut admission = Admission::begin();
    let profiler = admission.profiler(summary.profiler());
    // Rows past the limits share a series, which must still get one sample for the summary.
    let mut rows = BTreeMap::<Vec<Label>, Measures>::new();
    for row in summary.rows() {
        rows.entry(admission.row(&profiler, &row.name)).or_default().merge(&row.measures);
    }
    export_events(admission, &profiler, &summary.heading.events);
    let period = if summary.is_window() { WINDOW_SECONDS } else { ITERATION_SECONDS };
    facade::sample(period, &profiler, summary.wall());
    for (labels, measures) in &rows {
        export_row(labels, measures);
        export_calls(labels, measures, summary.wall());
    }
}

fn export_calls(labels: &[Label], measures: &Measures, wall: Duration) {
    let Measures { calls, host, details, .. } = measures;
    // Calls that lack a device time for another reason than sampling are unlike those that have
    // one.
    let timed_on_device = details.device.as_ref().map_or(0, Stats::count);
    let on_device = timed_on_device.saturating_add(measures.untimed().skipped());
    for (name, stats, calls) in
        [(CALL_SECONDS, host, *calls), (CALL_DEVICE_SECONDS, &details.device, on_device)]
    {
        if let Some(stats) = stats {
            let calls = if stats.is_estimate() { calls } else { stats.count() };
            facade::samples(name, labels, &calls::lengths(stats, calls, wall));
        }
    }
}

fn export_row(labels: &[Label], measures: &Measures) {
    let Measures { calls, host, details, .. } = measures;
    facade::count(CALLS, labels, *calls);
    for (name, stats) in [(HOST_SECONDS, host), (DEVICE_SECONDS, &details.device)] {
        if let Some(stats) = stats {
            facade::sample(name, labels, stats.total());
        }
    }
    if let Some(activity) = &details.activity {
        // A histogram has no way to say that a sample is only a lower bound.
        if !activity.is_partial() {
            facade::sample(ACTIVE_SECONDS, labels, activity.active());
            facade::sample(IDLE_SECONDS, labels, activity.idle());
        }
        facade::sample(WAITED_SECONDS, labels, activity.waited());
        facade::count(LAUNCHES, labels, activity.launches());
        facade::count(LOST_RECORDS, labels, activity.lost());
    }
    for (reason, calls) in measures.untimed().reasons() {
        let labels = [labels, &[("reason", reason.name().into())]].concat();
        facade::count(UNTIMED_CALLS, &labels, calls);
    }
    for (name, work) in WORK.into_iter().zip(details.work).filter(|&(_, work)| work > 0) {
        facade::count(name, labels, work.try_into().unwrap_or(u64::MAX));
    }
}

fn export_one(name: &str, record: Record) {
    let mut events = Events::default();
    events.add(name, record);
    export_events(Admission::begin(), &[], &events);
}

/// The events of one series, added up.
#[derive(Default)]
struct EventSums {
    count: u64,
    time: Option<Duration>,
    last: Option<f64>,
}

fn export_events(mut admission: MutexGuard<'_, Admission>, profiler: &[Label], events: &Events) {
    let mut series = BTreeMap::<_, EventSums>::new();
    for (name, event) in &events.0 {
        let (labels, is_own) = admission.event(profiler, name);
        let EventSums { count, time, last } = series.entry(labels).or_default();
        *count += event.count();
        *time = event.durations().map(|stats| stats.total() + time.unwrap_or_default()).or(*time);
        // The latest value of some other scalar would mean nothing.
        *last = event.scalars().filter(|_| is_own).map(|scalars| scalars.last());
    }
    let has_grown = admission.has_grown();
    // The exporter may record or read, so it is called outside the lock.
    drop(admission);
    if has_grown {
        describe();
    }
    for (labels, EventSums { count, time, last }) in series {
        facade::count(EVENTS, &labels, count);
        if let Some(time) = time {
            facade::sample(EVENT_SECONDS, &labels, time);
        }
        if let Some(last) = last {
            facade::set(SCALAR, &labels, last);
        }
    }
}

fn describe() {
    describe_seconds(ITERATION_SECONDS, "Wall time of an iteration.");
    describe_seconds(WINDOW_SECONDS, "Wall time of a window.");
    describe_counter(CALLS, "Calls that ended.");
    describe_seconds(CALL_SECONDS, "Host time of a single call.");
    describe_seconds(CALL_DEVICE_SECONDS, "Stream time of a single call.");
    for (name, what) in [
        (HOST_SECONDS, "Host time of a label"),
        (DEVICE_SECONDS, "Stream time of a label"),
        (ACTIVE_SECONDS, "GPU work of a label"),
        (IDLE_SECONDS, "GPU gaps of a label"),
        (WAITED_SECONDS, "Driver waits of a label"),
        (EVENT_SECONDS, "Recorded durations of an event"),
    ] {
        describe_seconds(
            name,
            &format!("{what}: the sum for one iteration or window, not per call."),
        );
    }
    describe_counter(LAUNCHES, "Kernels, copies and fills that ran.");
    describe_counter(LOST_RECORDS, "Records of GPU work that were lost.");
    describe_counter(UNTIMED_CALLS, "Calls that asked for device time and have none.");
    for (name, option) in WORK.into_iter().zip(["bytes", "flops", "items"]) {
        describe_counter(name, &format!("Sum of the {option} option."));
    }
    describe_counter(EVENTS, "Events, durations and scalars that were recorded.");
    describe_gauge(SCALAR, "Latest value of a scalar.");
}
