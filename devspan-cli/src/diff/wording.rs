//! The cells and sentences of a comparison, as plain text for the terminal, Markdown and the page.

use std::collections::BTreeSet;

use anstyle::Style;
use devspan::__raw::{Align, Grid, text, units};

use super::comparison::{
    Change, Comparison, Counts, Estimate, Lacking, Profiler, Reason, Unmatched, Verdict,
};
use super::series::{Per, Statistic};
use super::shift::Design;
use super::track::Subject;
use crate::console::{BAD, DOUBTFUL, GOOD, counted, time};
use crate::run::periods::Unit;

/// In one list of a sentence.
const MOST_NAMES: usize = 10;

/// The columns that give way on a narrow terminal, least useful first.
const SPARE: &[&str] = &["launches", "calls", "work", "95% interval", "of"];

/// It has no figure. The wall time is in the row `(iteration)`, and that of a window says nothing.
pub fn title(profiler: &Profiler<'_>) -> String {
    let title = match profiler.unit {
        Unit::Iteration => "Time per iteration",
        Unit::Window => "Time per call, from windows",
    };
    with_profiler(title.into(), profiler)
}

fn with_profiler(words: String, profiler: &Profiler<'_>) -> String {
    match profiler.name {
        Some(name) => format!("{words} ({})", text::printable(name)),
        None => words,
    }
}

/// All but the minor keys of a label whose keys are added up.
pub fn shown<'a, 'b>(profiler: &'b Profiler<'a>) -> Vec<&'b Change<'a>> {
    let sum = |row: &Change<'a>| match row.subject {
        Subject::Keys(label) => Some(label),
        _ => None,
    };
    let sums: BTreeSet<_> = profiler.changes.iter().filter_map(sum).collect();
    let is_in_a_sum =
        |subject| matches!(subject, Subject::One(name) if sums.contains(&*name.label));
    profiler.rows().filter(|row| !(row.is_minor && is_in_a_sum(row.subject))).collect()
}

pub fn grid(rows: &[&Change<'_>]) -> Grid {
    let mut grid = Grid::with_spare(SPARE);
    let mut column = |title, align, cell: &dyn Fn(&Change<'_>) -> Option<String>| {
        grid.column(title, align, rows.iter().map(|row| cell(row)));
    };
    column("label", Align::Left, &|row| Some(row.subject.title()));
    column("clock", Align::Left, &|row| Some(row.clock.name().into()));
    column("of", Align::Left, &|row| row.estimate.map(figure));
    column("base", Align::Right, &|row| Some(fine_time(row.estimate?.base_ns_each)));
    column("new", Align::Right, &|row| Some(fine_time(row.estimate?.new_ns_each)));
    column("change", Align::Right, &|row| Some(signed(row.estimate?.change)));
    column("95% interval", Align::Right, &|row| interval(row.estimate?));
    column("calls", Align::Right, &|row| row.calls.map(counts));
    column("work", Align::Right, &|row| {
        let expected = row.estimate.map(|it| it.expected).filter(is_notable);
        let cells = [row.work.map(counts), expected.map(|factor| format!("×{factor:.2}"))];
        cells.into_iter().flatten().reduce(|amounts, factor| format!("{amounts} {factor}"))
    });
    column("launches", Align::Right, &|row| row.launches.map(counts));
    column("verdict", Align::Left, &|row| Some(verdict(row).0.into()));
    grid
}

fn is_notable(factor: &f64) -> bool {
    (factor - 1.0).abs() >= 0.005
}

fn figure(estimate: Estimate) -> String {
    let statistic = match estimate.statistic {
        Statistic::P10 => "p10",
        Statistic::Mean => "mean",
    };
    match estimate.per {
        Per::Iteration => statistic.into(),
        per => format!("{statistic}/{}", per.noun()),
    }
}

pub fn interval(estimate: Estimate) -> Option<String> {
    estimate.interval.map(|[low, high]| format!("{} to {}", signed(low), signed(high)))
}

/// A byte or a flop takes far less than a nanosecond.
fn fine_time(nanos: f64) -> String {
    match nanos {
        ..1e-3 => format!("{}fs", units::number(nanos * 1e6)),
        ..0.9995 => format!("{}ps", units::number(nanos * 1e3)),
        ..100.0 => format!("{}ns", units::number((nanos * 1e3).round() / 1e3)),
        _ => time(nanos.round() as u64),
    }
}

fn counts(Counts { base, new }: Counts) -> String {
    let [base, new] = [base, new].map(units::number);
    if base == new { base } else { format!("{base} → {new}") }
}

pub fn verdict(row: &Change<'_>) -> (&'static str, Style) {
    match row.verdict {
        Verdict::Unknown => ("unknown", Style::new()),
        Verdict::WithinNoise if row.blind_spot.is_some() => ("too noisy", Style::new()),
        Verdict::WithinNoise => ("within noise", Style::new()),
        Verdict::Faster => ("faster", GOOD),
        Verdict::Inconclusive => ("inconclusive", DOUBTFUL),
        Verdict::Slower if row.is_minor => ("slower, minor", Style::new()),
        Verdict::Slower => ("slower", DOUBTFUL),
        Verdict::Regression => ("REGRESSION", BAD),
    }
}

/// What belongs below a profiler's table.
pub fn remarks(profiler: &Profiler<'_>) -> Vec<String> {
    let with = |reason| {
        let rows = profiler.rows().filter(move |row| row.reason == Some(reason));
        listed(rows.map(|row| row.subject.title()))
    };
    let folded = profiler.rows().count() - shown(profiler).len();
    let remarks = [
        unmatched(&profiler.new_labels).map(|labels| format!("New: {labels}")),
        unmatched(&profiler.vanished_labels).map(|labels| format!("Vanished: {labels}")),
        (folded > 0)
            .then(|| format!("Only in the sum of their keys: {}.", counted(folded, "minor row"))),
        with(Reason::FewerLongerCalls).map(|labels| {
            format!(
                "{labels}: fewer, longer calls in no less time, so a call is compared. \
                 If each now does more work, say so with `items`."
            )
        }),
        with(Reason::MoreLaunches).map(|labels| {
            format!("{labels}: the host time looks slower, and more launches confirm it.")
        }),
        profiler.without_activity.map(|side| {
            let lacking = match side {
                Lacking::Both => format!("neither side has {}", profiler.unit.with_article()),
                Lacking::Base => format!("the base side has no {}", profiler.unit),
                Lacking::New => format!("the new side has no {}", profiler.unit),
            };
            format!("Active time is not compared: {lacking} with complete activity.")
        }),
    ];
    remarks.into_iter().flatten().collect()
}

fn unmatched(labels: &[Unmatched<'_>]) -> Option<String> {
    listed(labels.iter().map(|label| match label.time_ns.zip(label.clock) {
        Some((nanos, clock)) => {
            format!("{} ({} {})", label.subject.title(), time(nanos), clock.name())
        }
        None => label.subject.title(),
    }))
}

fn listed(items: impl Iterator<Item = String>) -> Option<String> {
    let mut items: Vec<_> = items.collect();
    items.dedup();
    let more = items.len().saturating_sub(MOST_NAMES);
    items.truncate(MOST_NAMES);
    let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
    (!items.is_empty()).then(|| items.join(", ") + &rest)
}

/// How to read the tables.
pub fn legend(comparison: &Comparison<'_>) -> Vec<String> {
    let Comparison { base_runs, new_runs, design, limits, .. } = *comparison;
    let periods = comparison.periods();
    let any = |is_meant: &dyn Fn(&Change<'_>) -> bool| comparison.rows().any(is_meant);
    let lines = [
        Some(format!("p10: the time that the fastest tenth of the {periods} stay under. Noise moves it least.")),
        any(&|row| row.estimate.is_some_and(|it| is_notable(&it.expected))).then(|| {
            "×: the factor that the declared work, or the mix of keys, explains. The change is beyond it.".into()
        }),
        Some(match design {
            Design::Single => format!(
                "One run a side: the intervals allow for {} between runs (--drift). \
                 `devspan compare` measures that.",
                percent(limits.drift),
            ),
            Design::Repeated => {
                format!("The intervals come from the spread of {base_runs} base and {new_runs} new runs.")
            }
            Design::Paired => format!("The intervals come from {base_runs} pairs of runs."),
        }),
        any(&|row| row.is_minor && row.verdict == Verdict::Slower).then(|| {
            let share = percent(limits.min_share);
            format!("minor: under {share} of the largest label (--min-share), so it never fails alone.")
        }),
        any(&|row| row.verdict == Verdict::Unknown)
            .then(|| format!("unknown: one side has too few {periods} with a time for all calls.")),
        any(&|row| row.verdict == Verdict::Inconclusive).then(|| {
            "inconclusive: looks slower, but so unsteady that it may be the machine.".into()
        }),
    ];
    lines.into_iter().flatten().collect()
}

/// The gate's answer, if one was asked for.
pub fn conclusion(comparison: &Comparison<'_>) -> Option<(String, Style)> {
    let limit = percent(comparison.limits.fail_over?);
    let beyond = format!("beyond both {limit} and the noise");
    Some(match (comparison.count(Verdict::Regression), comparison.blind_spot) {
        (0, None) => (format!("No regression {beyond}."), GOOD),
        (0, Some(spot)) => {
            let spots = comparison.rows().filter_map(|row| Some((row, row.blind_spot?)));
            let (worst, _) =
                spots.max_by(|a, b| a.1.smallest_visible.total_cmp(&b.1.smallest_visible))?;
            let advice = match spot.runs_needed {
                Some(runs) => format!("About {runs} runs a side would do"),
                None => "No practical number of runs would do, so raise --fail-over".into(),
            };
            let sentence = format!(
                "Too noisy to rule out {limit}: the smallest change that could be seen in {} ({}) is {}. {advice}.",
                worst.subject.title(),
                worst.clock.name(),
                signed(spot.smallest_visible),
            );
            (sentence, DOUBTFUL)
        }
        _ => {
            let labels = regressed_labels(comparison);
            let count = counted(labels.len(), "label");
            let sentence = match listed(labels.into_iter()) {
                Some(names) => format!("{count} regressed {beyond}: {names}."),
                None => format!("The iteration regressed {beyond}, though no label did."),
            };
            (sentence, BAD)
        }
    })
}

/// Each once, on however many clocks and keys it regressed.
fn regressed_labels(comparison: &Comparison<'_>) -> Vec<String> {
    let (mut labels, mut seen) = (Vec::new(), BTreeSet::new());
    for profiler in &comparison.profilers {
        for row in profiler.rows().filter(|row| row.verdict == Verdict::Regression) {
            let label = match row.subject {
                Subject::Whole => continue,
                Subject::Keys(label) => label,
                Subject::One(name) => &name.label,
            };
            if seen.insert((profiler.name, label)) {
                labels.push(with_profiler(text::label(label), profiler));
            }
        }
    }
    labels
}

pub fn signed(share: f64) -> String {
    match 100.0 * share.min(1e300) {
        percent @ ..1e3 => format!("{percent:+.1}%"),
        percent @ ..1e6 => format!("{percent:+.0}%"),
        percent => format!("{percent:+.0e}%"),
    }
}

/// As the user would type it.
fn percent(share: f64) -> String {
    format!("{}%", (share * 1e8).round() / 1e6)
}
