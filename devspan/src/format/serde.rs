//! `Serialize` for a summary and its parts. Fields are named after the methods that give them.

use alloc::string::ToString;
use core::time::Duration;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::summary::{Activity, Balance, Call, Finding, FindingKind, Kernel, OpenCall};
use crate::summary::{Event, Lag, Node, Row, Scalars, Stats, Summary, Untimed, Verdict, Work};

/// A field without a value takes that of the method of its name. Every field is always written,
/// since formats without field names depend on that.
macro_rules! serialize {
    (@value $it:ident.$method:ident) => { $it.$method() };
    (@value $it:ident.$field:ident $value:expr) => { $value };
    ($($type:ident |$it:ident| { $($field:ident $(: $value:expr)?),* $(,)? })*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let ($it, count) = (self, [$(stringify!($field)),*].len());
                let mut fields = serializer.serialize_struct(stringify!($type), count)?;
                $(
                    let value = serialize!(@value $it.$field $($value)?);
                    fields.serialize_field(stringify!($field), &value)?;
                )*
                fields.end()
            }
        }
    )*};
}

serialize! {
    Summary |summary| {
        profiler, iteration,
        wall_ns: Nanos(summary.wall()),
        overhead_ns: Nanos(summary.overhead()),
        rows, tree,
        events: EventsOf(summary),
        activity, kernels, findings, is_window, open,
    }
    Node |node| { row, children }
    Row |row| {
        label, key, count, host, device, busy, cancelled, untimed, synchronised, lag, verdict,
        bytes, flops, items,
        overhead_ns: Nanos(row.overhead()),
        activity, slowest, balance,
        cpu_ns: row.cpu().map(Nanos),
    }
    Call |call| { length_ns: Nanos(call.length()), tag, ended_unix_ms: call.0.ended_unix_ms }
    OpenCall |call| { label, key, tag, unlisted, age_ns: Nanos(call.age()) }
    Activity |activity| {
        kernels, copies, launches, copied_bytes, lost, is_partial, longest_wait,
        active_ns: Nanos(activity.active()),
        idle_ns: Nanos(activity.idle()),
        waited_ns: Nanos(activity.waited()),
    }
    Kernel |kernel| { name, label, time }
    Finding |finding| { kind, label, evidence, advice, share, at_stake_ns: Nanos(finding.at_stake()) }
    Stats |stats| {
        count, is_estimate,
        total_ns: Nanos(stats.total()),
        self_time_ns: Nanos(stats.self_time()),
        min_ns: Nanos(stats.min()),
        mean_ns: Nanos(stats.mean()),
        max_ns: Nanos(stats.max()),
        p50_ns: Nanos(stats.quantile(0.5)),
        p90_ns: Nanos(stats.quantile(0.9)),
        p99_ns: Nanos(stats.quantile(0.99)),
    }
    Untimed |untimed| { pending, dropped, captured, failed, skipped }
    Lag |lag| { at_start_ns: Nanos(lag.at_start()), at_end_ns: Nanos(lag.at_end()) }
    Work |work| { total, per_second, share_of_peak }
    Event |event| { count, durations, scalars }
    Scalars |scalars| { last, mean, min, max }
}

impl Serialize for Balance<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Balance", 3)?;
        fields.serialize_field("threads", &self.threads())?;
        fields.serialize_field("busiest_ns", &Nanos(self.busiest()))?;
        fields.serialize_field("evenness", &self.evenness())?;
        fields.end()
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

impl Serialize for FindingKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

struct EventsOf<'a>(&'a Summary);

impl Serialize for EventsOf<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.events())
    }
}

/// Nanoseconds. Not every format has 128 bits, so they are used only where 64 are too few.
struct Nanos(Duration);

impl Serialize for Nanos {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_nanos().try_into() {
            Ok(nanos) => serializer.serialize_u64(nanos),
            Err(_) => serializer.serialize_u128(self.0.as_nanos()),
        }
    }
}
