//! One page that holds its data, style and script. assets/data.d.ts describes the data.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use devspan::__raw::{self as raw, Align, NO_SPAN, Section, Table, text};
use serde::Serialize;

use super::activity::{self, Finding, Rank, Whole};
use super::figures::{self, Event, Stats};
use super::frames::{self, Frame, Sums};
use super::order::of_row;
use super::plots::{Timeline, plotted};
use super::{straggler, waiting};
use crate::json;
use crate::run::clock::{ByClock, Clock};
use crate::run::open::Open;
use crate::run::periods::Unit;
use crate::run::{Profile, Run};

const TEMPLATE: &str = include_str!("../../assets/page.html");
const STYLE: &str = include_str!("../../assets/page.css");
const SCRIPT: &str = concat!(
    include_str!("../../assets/common.js"),
    include_str!("../../assets/tip.js"),
    include_str!("../../assets/names.js"),
    include_str!("../../assets/flame.js"),
    include_str!("../../assets/plots.js"),
    include_str!("../../assets/table.js"),
    include_str!("../../assets/activity.js"),
    include_str!("../../assets/calls.js"),
    include_str!("../../assets/totals.js"),
    include_str!("../../assets/page.js"),
);

pub fn render(run: &Run, clock: Clock) -> Result<String> {
    let rows = run.profiles.iter().flat_map(|it| it.summary.rows().iter().chain(&it.key_sums));
    let verdicts = rows.filter_map(devspan::Row::verdict);
    let first = text::printable(&run.sources[0].name);
    let page = Page {
        title: match run.sources.len() {
            1 => first,
            files => format!("{first} and {} more", files - 1),
        },
        clock,
        facts: facts(run),
        warnings: run.warnings.iter().map(|warning| text::printable(warning)).collect(),
        ranks: if run.rank_count > 1 { &run.rank_names } else { &[] },
        peers: [run.peers.one(), run.peers.many()],
        advice: verdicts.map(|verdict| (verdict.to_string(), verdict.advice())).collect(),
        profilers: run.profiles.iter().map(|it| Profiler::new(run, it)).collect(),
    };
    // Nothing is replaced once users' text is in.
    let (head, tail) = TEMPLATE.split_once("{data}").context("the template takes no data")?;
    Ok(head.replace("{style}", STYLE) + &json::compact(&page)? + &tail.replace("{script}", SCRIPT))
}

#[derive(Serialize)]
struct Page<'a> {
    title: String,
    clock: Clock,
    facts: Vec<(&'static str, String)>,
    warnings: Vec<String>,
    ranks: &'a [String],
    peers: [&'static str; 2],
    advice: BTreeMap<String, &'static str>,
    profilers: Vec<Profiler<'a>>,
}

#[derive(Serialize)]
struct Profiler<'a> {
    name: Option<String>,
    iterations: u64,
    windows: u64,
    unit: Unit,
    is_mixed: bool,
    wall_ns: u128,
    wall: Option<Timeline>,
    active: Option<Timeline>,
    activity: Option<Whole<'a>>,
    activity_per_rank: Vec<Rank<'a>>,
    findings: Vec<Labelled<Finding<'a>>>,
    kernels: Vec<Labelled<NamedKernel>>,
    straggler: Option<String>,
    rows: Vec<Row<'a>>,
    open: Vec<OpenCall<'a>>,
    tree: Vec<Frame>,
    printed: Printed,
    events: Vec<Event>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: String,
    #[serde(flatten)]
    figures: figures::Row<'a>,
    is_sum: bool,
    active: Option<Sums>,
    waiting_ns: Option<u128>,
    unfinished: Option<Unfinished>,
    notes: Option<String>,
    shares: ByClock<Option<f64>>,
    is_plotted: ByClock<bool>,
    timelines: ByClock<Option<Timeline>>,
    histograms: ByClock<Option<Vec<(u64, u64)>>>,
}

/// The part of a row that no plot has.
#[derive(Serialize)]
struct Unfinished {
    count: u64,
    total_ns: ByClock<Option<u128>>,
}

/// The terminal's own table of the call tree, so that the page lacks nothing that it has.
#[derive(Serialize)]
struct Printed {
    columns: Vec<PrintedColumn>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct PrintedColumn {
    is_words: bool,
    cells: Vec<String>,
}

#[derive(Serialize)]
struct OpenCall<'a> {
    name: String,
    tag: Option<String>,
    age_ns: u64,
    unlisted: u64,
    rank: Option<&'a str>,
}

/// Figures, with their label as the page shows it.
#[derive(Serialize)]
struct Labelled<T> {
    place: String,
    #[serde(flatten)]
    figures: T,
}

#[derive(Serialize)]
struct NamedKernel {
    short_name: String,
    full_name: String,
    time: Stats,
}

fn facts(run: &Run) -> Vec<(&'static str, String)> {
    let headers = || run.sources.iter().map(|source| &source.header);
    let list = |items: BTreeSet<&str>| match items.len() {
        ..=8 => text::printable(&Vec::from_iter(items).join(", ")),
        many => many.to_string(),
    };
    let mut facts = vec![
        ("Machine", list(headers().map(|header| &*header.host).collect())),
        ("Device", list(headers().flat_map(|header| &header.devices).map(|it| &**it).collect())),
        ("Command", text::printable(&run.sources[0].header.command.join(" "))),
    ];
    if run.rank_count > 1 {
        facts.insert(0, ("Sum over", format!("{} {}", run.rank_count, run.peers.many())));
    }
    facts.retain(|(_, value)| !value.is_empty());
    facts
}

impl<'a> Profiler<'a> {
    fn new(run: &'a Run, profile: &'a Profile) -> Self {
        let Profile { summary, history, extremes, .. } = profile;
        let tree = summary.tree();
        let waiting = waiting::by_name(&tree);
        let plotted = ByClock::new(|clock| plotted(profile, clock));
        let (shares, holding_overhead) =
            (raw::Shares::new(summary), raw::names_holding_overhead(summary));
        let own_active = profile.own_active.by_name();
        let sums = profile.key_sums.iter().map(|row| (row, true));
        let rows =
            sums.chain(summary.rows().iter().map(|row| (row, false))).map(|(row, is_sum)| {
                let (name, measures) = raw::parts_of_row(row);
                let plotted = |clock| (is_sum || plotted[clock].contains(name)).then_some(clock);
                let timeline = |clock| {
                    let (series, peaks) = (history.labels.get(name)?, extremes.labels.get(name)?);
                    Timeline::new(history, &series[plotted(clock)?], &peaks[clock], clock)
                };
                let histogram = |clock| {
                    let buckets =
                        plotted(clock)?.raw_stats(measures)?.histogram.buckets().into_iter();
                    Some(buckets.map(|(bucket, calls)| (raw::middle_of(bucket), calls)).collect())
                };
                let own = of_row(&own_active, row).unwrap_or(0);
                let active = row.activity().map(|it| it.active().as_nanos() as f64);
                let period = profile.gpus.period;
                let mut figures = figures::Row::new(run, profile, row);
                for tag in figures.slowest.iter_mut().flat_map(|it| &mut it.tag) {
                    *tag = text::label(tag);
                }
                Row {
                    is_sum,
                    waiting_ns: of_row(&waiting, row),
                    unfinished: extremes.unfinished.get(name).map(|it| Unfinished {
                        count: it.calls,
                        total_ns: ByClock::new(|clock| clock.total(it)),
                    }),
                    active: Sums::of_active(measures, own),
                    name: text::name(name),
                    figures,
                    notes: raw::remarks(row, holding_overhead.contains(name)),
                    shares: ByClock {
                        host: shares.host(row),
                        device: shares.device(row),
                        active: active.filter(|_| period > 0).map(|it| it / period as f64),
                    },
                    is_plotted: ByClock::new(|clock| plotted(clock).is_some()),
                    timelines: ByClock::new(timeline),
                    histograms: ByClock::new(histogram),
                }
            });
        let findings = activity::findings(run, profile).into_iter().map(|figures| Labelled {
            place: figures.label.map_or("(all spans)".into(), text::label),
            figures,
        });
        let kernels = activity::kernels(summary).into_iter().map(|kernel| Labelled {
            place: text::label(kernel.label.unwrap_or(NO_SPAN)),
            figures: NamedKernel {
                short_name: text::kernel::short(kernel.name),
                full_name: text::label(kernel.name),
                time: kernel.time,
            },
        });
        let open = profile.open.iter().map(|Open { file, call }| OpenCall {
            name: text::name(&call.0.name),
            tag: call.tag().map(text::label),
            age_ns: call.0.age,
            unlisted: call.unlisted(),
            rank: run.rank_name(*file),
        });
        Self {
            name: summary.profiler().map(text::printable),
            iterations: profile.periods.finished(Unit::Iteration),
            windows: profile.periods.finished(Unit::Window),
            unit: profile.periods.main_unit(),
            is_mixed: profile.periods.is_mixed(),
            open: open.collect(),
            wall_ns: summary.wall().as_nanos(),
            wall: Timeline::new(history, &history.wall, &extremes.wall, Clock::Host),
            active: Timeline::new(history, &history.active, &extremes.active, Clock::Active),
            activity: Whole::of_all_ranks(profile),
            activity_per_rank: activity::ranks(run, profile),
            findings: findings.collect(),
            kernels: kernels.collect(),
            straggler: straggler::sentence(run, profile),
            rows: rows.collect(),
            tree: frames::of(&tree, &profile.own_active),
            printed: Table::tree(summary).spans.into(),
            events: summary.events().map(|(name, it)| Event::new(text::label(name), it)).collect(),
        }
    }
}

impl From<Section> for Printed {
    fn from(Section { grid, notes, .. }: Section) -> Self {
        let columns = grid.columns().iter();
        let columns = columns
            .map(|it| PrintedColumn { is_words: it.align == Align::Left, cells: it.cells.clone() });
        Self { columns: columns.collect(), notes }
    }
}
