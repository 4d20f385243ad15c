//! A run as plain figures: the JSON report, and what the CSV and the page are made from.

use std::collections::BTreeMap;

use devspan::__raw::{self as raw, Measures};
use serde::Serialize;
use serde_json::Value;

use super::activity::{self, Activity, Finding, Kernel, Rank, Whole};
use super::calls::{self, Call, OpenCall};
use super::order::Order;
use super::straggler::{self, Straggler};
use crate::run::clock::Clock;
use crate::run::job::Peers;
use crate::run::periods::Unit;
use crate::run::ranks::{Figure, Spread};
use crate::run::{Profile, Run};

#[derive(Serialize)]
pub struct Report<'a> {
    files: Vec<File<'a>>,
    /// Absent for a single process.
    files_are: Option<Peers>,
    warnings: &'a [String],
    profilers: Vec<Profiler<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    name: &'a str,
    command: &'a [String],
    host: &'a str,
    pid: u64,
    rank: Option<u64>,
    start_unix_ms: u64,
    devices: &'a [String],
}

#[derive(Serialize)]
struct Profiler<'a> {
    name: Option<&'a str>,
    iterations: u64,
    windows: u64,
    wall_ns: u128,
    straggler: Option<Straggler<'a>>,
    activity: Option<Whole<'a>>,
    activity_per_rank: Vec<Rank<'a>>,
    findings: Vec<Finding<'a>>,
    rows: Vec<Row<'a>>,
    open: Vec<OpenCall<'a>>,
    kernels: Vec<Kernel<'a>>,
    events: Vec<Event>,
}

#[derive(Serialize)]
pub struct Row<'a> {
    pub label: &'a str,
    pub key: Option<&'a str>,
    pub count: u64,
    pub host: Option<Stats>,
    pub device: Option<Stats>,
    pub activity: Option<Activity<'a>>,
    pub cpu: Option<Cpu>,
    pub balance: Option<Balance>,
    busy: Option<Stats>,
    lag: Option<Lag>,
    untimed: BTreeMap<&'static str, u64>,
    cancelled: u64,
    synchronised: u64,
    pub bytes: Option<Work>,
    pub flops: Option<Work>,
    pub items: Option<Work>,
    pub verdict: Option<String>,
    pub slowest: Vec<Call>,
    /// Absent for a single rank.
    pub ranks: Option<Spreads<'a>>,
}

#[derive(Serialize)]
pub struct Spreads<'a> {
    pub host: Option<Spread<'a>>,
    pub device: Option<Spread<'a>>,
    pub active: Option<Spread<'a>>,
    pub waited: Option<Spread<'a>>,
}

#[derive(Serialize)]
pub struct Stats {
    pub count: u64,
    pub total_ns: u128,
    pub self_ns: u128,
    pub mean_ns: u128,
    pub min_ns: u128,
    pub p50_ns: u128,
    pub p99_ns: u128,
    pub max_ns: u128,
    pub is_estimate: bool,
    self_is_estimate: bool,
    pub is_partial: bool,
}

#[derive(Serialize)]
pub struct Cpu {
    pub total_ns: u128,
    pub is_estimate: bool,
    pub is_partial: bool,
}

#[derive(Serialize)]
pub struct Balance {
    pub threads: usize,
    pub busiest_ns: u128,
    pub evenness: f64,
}

#[derive(Serialize)]
struct Lag {
    at_start_ns: u128,
    at_end_ns: u128,
}

#[derive(Serialize)]
pub struct Work {
    pub total: u128,
    per_second: Option<f64>,
    share_of_peak: Option<f64>,
}

#[derive(Serialize)]
pub struct Event {
    name: String,
    count: u64,
    durations: Option<Stats>,
    scalars: Option<BTreeMap<&'static str, Value>>,
}

impl<'a> Report<'a> {
    pub fn new(run: &'a Run, order: &Order, clock: Clock) -> Self {
        let files = run.sources.iter().map(|source| {
            let raw::run_file::Header { command, host, pid, rank, start_unix_ms, devices, .. } =
                &source.header;
            let (pid, rank, start_unix_ms) = (*pid, *rank, *start_unix_ms);
            File { name: &source.name, command, host, pid, rank, start_unix_ms, devices }
        });
        let profilers = run.profiles.iter().map(|profile| {
            let rows = order.rows(profile, clock);
            Profiler {
                name: profile.summary.profiler(),
                iterations: profile.periods.finished(Unit::Iteration),
                windows: profile.periods.finished(Unit::Window),
                open: calls::open(run, profile),
                wall_ns: profile.summary.wall().as_nanos(),
                straggler: straggler::find(run, profile),
                activity: Whole::of_all_ranks(profile),
                activity_per_rank: activity::ranks(run, profile),
                findings: activity::findings(run, profile),
                kernels: activity::kernels(&profile.summary),
                rows: rows.into_iter().map(|row| Row::new(run, profile, row)).collect(),
                events: profile
                    .summary
                    .events()
                    .map(|(name, it)| Event::new(name.into(), it))
                    .collect(),
            }
        });
        let files_are = (run.rank_count > 1).then_some(run.peers);
        Self {
            files: files.collect(),
            files_are,
            warnings: &run.warnings,
            profilers: profilers.collect(),
        }
    }
}

impl<'a> Row<'a> {
    pub fn new(run: &'a Run, profile: &Profile, row: &'a devspan::Row) -> Self {
        let (name, measures) = raw::parts_of_row(row);
        let untimed = row.untimed();
        let work = |work: devspan::Work| Work {
            total: work.total(),
            per_second: work.per_second(),
            share_of_peak: work.share_of_peak(),
        };
        let spread = |figure| profile.ranks.spread(name, figure, &run.rank_names);
        Self {
            label: row.label(),
            key: row.key(),
            count: row.count(),
            host: Stats::on(Clock::Host, measures),
            device: Stats::on(Clock::Device, measures),
            activity: Activity::of_row(&profile.summary, row),
            cpu: row.cpu().map(|cpu| Cpu {
                total_ns: cpu.as_nanos(),
                is_estimate: row.host().is_some_and(devspan::Stats::is_estimate),
                is_partial: row.cpu_is_partial(),
            }),
            balance: row.balance().map(|balance| Balance {
                threads: balance.threads(),
                busiest_ns: balance.busiest().as_nanos(),
                evenness: balance.evenness(),
            }),
            lag: row.lag().map(|lag| Lag {
                at_start_ns: lag.at_start().as_nanos(),
                at_end_ns: lag.at_end().as_nanos(),
            }),
            busy: row.busy().map(Stats::new),
            untimed: BTreeMap::from([
                ("pending", untimed.pending()),
                ("dropped", untimed.dropped()),
                ("captured", untimed.captured()),
                ("failed", untimed.failed()),
                ("skipped", untimed.skipped()),
            ]),
            cancelled: row.cancelled(),
            synchronised: row.synchronised(),
            bytes: row.bytes().map(work),
            flops: row.flops().map(work),
            items: row.items().map(work),
            verdict: row.verdict().map(|verdict| verdict.to_string()),
            slowest: calls::slowest(row),
            ranks: (run.rank_count > 1).then(|| {
                let [host, device, active, waited] = Figure::ALL.map(spread);
                Spreads { host, device, active, waited }
            }),
        }
    }
}

impl Stats {
    pub fn on(clock: Clock, measures: &Measures) -> Option<Self> {
        Some(Self { is_partial: clock.is_partial(measures), ..Self::new(clock.stats(measures)?) })
    }

    pub fn new(stats: &devspan::Stats) -> Self {
        Self {
            count: stats.count(),
            total_ns: stats.total().as_nanos(),
            self_ns: stats.self_time().as_nanos(),
            mean_ns: stats.mean().as_nanos(),
            min_ns: stats.min().as_nanos(),
            p50_ns: stats.quantile(0.5).as_nanos(),
            p99_ns: stats.quantile(0.99).as_nanos(),
            max_ns: stats.max().as_nanos(),
            is_estimate: stats.is_estimate(),
            self_is_estimate: stats.self_time_is_estimate(),
            is_partial: false,
        }
    }
}

impl Event {
    pub fn new(name: String, event: &devspan::Event) -> Self {
        let scalars = event.scalars().map(|it| {
            [("last", it.last()), ("mean", it.mean()), ("min", it.min()), ("max", it.max())]
                .map(|(name, value)| (name, float(value)))
                .into()
        });
        Self { name, count: event.count(), durations: event.durations().map(Stats::new), scalars }
    }
}

/// As in a run file. A `null` would pass for unknown.
fn float(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}
