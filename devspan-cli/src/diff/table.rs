//! ```text
//! Time per iteration. Mean wall: 10.3ms → 12.3ms
//! label   clock  of       base     new  change      95% interval  verdict
//! kernel  gpu    floor  10.0ms  12.0ms  +20.0%  +12.1% to +28.4%  REGRESSION
//! ```

use anstyle::Style;
use devspan::__raw::{Align, Grid, text, units};

use super::batches::Statistic;
use super::compare::{Change, Comparison, Estimate, Label, Launches, Profiler, Verdict};
use super::shift::FEWEST_REPEATS;
use crate::console::{BAD, BOLD, DOUBTFUL, GOOD, counted, styled, time};

pub fn render(comparison: &Comparison<'_>) -> String {
    let Comparison { base_runs, new_runs, limits, .. } = *comparison;
    let mut lines = Vec::new();
    for profiler in &comparison.profilers {
        lines.push(styled(BOLD, &title(profiler)));
        let styles = profiler.changes.iter().map(|change| verdict(change).1);
        let grid = grid(&profiler.changes).to_string();
        lines.extend(
            [BOLD]
                .into_iter()
                .chain(styles)
                .zip(grid.lines())
                .map(|(style, line)| styled(style, line)),
        );
        lines.extend(names("New", &profiler.new_labels));
        lines.extend(names("Vanished", &profiler.vanished_labels));
        lines.extend(profiler.without_activity.map(|side| {
            let lacking = match side {
                "both" => format!("neither side has {}", profiler.unit.with_article()),
                side => format!("the {side} side has no {}", profiler.unit),
            };
            format!("Active time is not compared: {lacking} with complete activity.")
        }));
        lines.push(String::new());
    }

    let periods = comparison.periods();
    lines.push(format!(
        "floor: the time of the fastest {periods}, which other programs disturb least."
    ));
    lines.push(if base_runs + new_runs < FEWEST_REPEATS {
        format!(
            "One run a side: the intervals allow for {} between runs (--drift), and for slow spells.",
            percent(limits.drift),
        )
    } else {
        format!("The intervals come from the spread of {base_runs} base and {new_runs} new runs.")
    });
    if comparison.changes().any(|change| change.is_minor && change.verdict == Verdict::Slower) {
        let share = percent(limits.min_share);
        lines.push(format!(
            "minor: under {share} of the largest label (--min-share), so it never fails."
        ));
    }
    for (verdict, meaning) in [
        (
            Verdict::Unknown,
            &*format!("unknown: one side has too few {periods} with a time for all calls."),
        ),
        (
            Verdict::Inconclusive,
            "inconclusive: looks slower, but so unsteady that it may be the machine. Compare more runs.",
        ),
    ] {
        lines.extend((comparison.count(verdict) > 0).then(|| meaning.into()));
    }
    lines.extend(limits.fail_over.map(|threshold| conclusion(comparison, threshold)));
    lines.join("\n") + "\n"
}

fn title(profiler: &Profiler<'_>) -> String {
    let name = profiler.name.map(|name| format!(" ({})", text::printable(name)));
    let walls = profiler.base_wall_ns.zip(profiler.new_wall_ns);
    let wall = walls.map(|(base, new)| format!(". Mean wall: {} → {}", time(base), time(new)));
    format!("Time per {}{}{}", profiler.unit, name.unwrap_or_default(), wall.unwrap_or_default())
}

fn grid(changes: &[Change<'_>]) -> Grid {
    let mut grid = Grid::default();
    grid.column("label", Align::Left, changes.iter().map(|it| Some(text::name(it.label.name))));
    grid.column("clock", Align::Left, changes.iter().map(|it| Some(it.clock.name().into())));
    let mut column = |title, align, cell: fn(Estimate) -> Option<String>| {
        grid.column(title, align, changes.iter().map(|change| cell(change.estimate?)));
    };
    column("of", Align::Left, |estimate| match estimate.statistic {
        Statistic::Floor => Some("floor".into()),
        Statistic::Mean => Some("mean".into()),
    });
    column("base", Align::Right, |estimate| Some(time(estimate.base_ns)));
    column("new", Align::Right, |estimate| Some(time(estimate.new_ns)));
    column("change", Align::Right, |estimate| Some(signed(estimate.change)));
    column("95% interval", Align::Right, |estimate| {
        estimate.interval.map(|[low, high]| format!("{} to {}", signed(low), signed(high)))
    });
    grid.column("launches", Align::Right, changes.iter().map(|it| it.launches.map(launches)));
    grid.column("verdict", Align::Left, changes.iter().map(|it| Some(verdict(it).0.into())));
    grid
}

fn launches(Launches { base, new }: Launches) -> String {
    let [base, new] = [base, new].map(|mean| match mean {
        _ if mean.fract() == 0.0 || mean >= 100.0 => format!("{mean:.0}"),
        _ => units::number(mean),
    });
    format!("{base} → {new}")
}

fn verdict(change: &Change<'_>) -> (&'static str, Style) {
    match change.verdict {
        Verdict::Unknown => ("unknown", Style::new()),
        Verdict::WithinNoise => ("within noise", Style::new()),
        Verdict::Faster => ("faster", GOOD),
        Verdict::Inconclusive => ("inconclusive", DOUBTFUL),
        Verdict::Slower if change.is_minor => ("slower, minor", Style::new()),
        Verdict::Slower => ("slower", DOUBTFUL),
        Verdict::Regression => ("REGRESSION", BAD),
    }
}

fn names(title: &str, labels: &[Label<'_>]) -> Option<String> {
    let names: Vec<String> = labels.iter().map(|label| text::name(label.name)).collect();
    (!names.is_empty()).then(|| format!("{title}: {}", names.join(", ")))
}

fn conclusion(comparison: &Comparison<'_>, threshold: f64) -> String {
    let beyond = format!("beyond both {} and the noise", percent(threshold));
    match [Verdict::Regression, Verdict::Inconclusive].map(|it| comparison.count(it)) {
        [0, 0] => styled(GOOD, &format!("No regression {beyond}.")),
        [0, open] => styled(DOUBTFUL, &format!("No regression {beyond}, but {open} inconclusive.")),
        [count, _] => styled(BAD, &format!("{} {beyond}.", counted(count, "regression"))),
    }
}

fn signed(share: f64) -> String {
    match 100.0 * share {
        percent @ ..1e3 => format!("{percent:+.1}%"),
        percent @ ..1e6 => format!("{percent:+.0}%"),
        percent => format!("{percent:+.0e}%"),
    }
}

/// As the user would type it.
fn percent(share: f64) -> String {
    format!("{}%", (share * 1e8).round() / 1e6)
}
