//! Gives each row of a comparison its verdict.
//!
//! A row is slower if the whole interval of its change is above 0. It is a regression if the change
//! is also over `--fail-over`, and the row is not *minor*: under `--min-share` of the largest
//! label.

use super::comparison::{
    BlindSpot, Change, Comparison, Counts, Estimate, Lacking, Limits, Profiler, Reason, Verdict,
};
use super::listing::{self, Row};
use super::recording::Recording;
use super::series::{Per, Statistic};
use super::shift::{Caution, Design, Shift};
use super::sides::Sides;
use super::track::{Meter, Subject};

/// The chance that any interval of a comparison misses the truth.
pub const RISK: f64 = 0.05;
/// A smaller difference between logarithms comes from rounding.
const ROUNDING: f64 = 1e-9;
/// The calls count as fewer below this share of the base's. Above it, a call changes as the total does.
const FEWER_CALLS: f64 = 0.99;

struct Judge<'a, 'b> {
    sides: &'b Sides<'a>,
    design: Design,
    limits: Limits,
    caution: Caution,
}

/// One statistic of one row.
#[derive(Clone, Copy)]
struct Test {
    shift: Shift,
    estimate: Estimate,
    margin: Option<f64>,
    verdict: Verdict,
}

pub fn compare(
    builds: [&[Recording]; 2],
    design: Design,
    limits: Limits,
    risk: f64,
) -> Comparison<'_> {
    let all = Sides::of_each_profiler(builds);
    let rows: Vec<_> = all.iter().map(|sides| listing::rows(sides, limits.min_share)).collect();
    // Bonferroni: each row that can fail is tested with two statistics, and they share the risk.
    let tests = 2 * rows.iter().flatten().filter(|row| !row.is_minor).count().max(1);
    let drift = if design == Design::Single { limits.drift.ln_1p() } else { 0.0 };
    let caution = Caution { risk: risk / tests as f64, drift };
    let judged = |(sides, rows)| Judge { sides, design, limits, caution }.profiler(rows);
    let profilers: Vec<_> = all.iter().zip(rows).map(judged).collect();

    let spots = profilers.iter().flat_map(Profiler::rows).filter_map(|row| row.blind_spot);
    let blind_spot = spots.reduce(|a, b| BlindSpot {
        smallest_visible: a.smallest_visible.max(b.smallest_visible),
        runs_needed: a.runs_needed.zip(b.runs_needed).map(|(a, b)| a.max(b)),
    });
    let [base_runs, new_runs] = builds.map(<[_]>::len);
    Comparison { base_runs, new_runs, design, limits, blind_spot, profilers }
}

impl<'a> Judge<'a, '_> {
    fn profiler(&self, rows: Vec<Row<'a>>) -> Profiler<'a> {
        let sides = self.sides;
        let judged = rows.iter().map(|row| self.change(row));
        let (whole, changes) = judged.partition(|change| change.subject == Subject::Whole);
        let walls = sides.means(Subject::Whole, Meter::Host);
        let [base_wall_ns, new_wall_ns] = walls.map(|nanos| Some(nanos?.round() as u64));
        let [vanished_labels, new_labels] = listing::unmatched(sides);
        Profiler {
            name: sides.profiler,
            unit: sides.unit,
            base_wall_ns,
            new_wall_ns,
            without_activity: match sides.means(Subject::Whole, Meter::Active) {
                [Some(_), Some(_)] => None,
                [None, Some(_)] => Some(Lacking::Base),
                [Some(_), None] => Some(Lacking::New),
                [None, None] => sides.has_activity().then_some(Lacking::Both),
            },
            whole,
            changes,
            new_labels,
            vanished_labels,
        }
    }

    fn change(&self, row: &Row<'a>) -> Change<'a> {
        let Row { subject, clock, basis, is_minor, .. } = *row;
        let counts = |[base, new]: [f64; 2]| Counts { base, new };
        let calls = self.sides.amounts(subject, Per::Call).map(counts);
        let (mut test, mut reason) = (self.deciding_test(row, clock, basis.per), None);
        if test.is_some_and(|it| it.verdict < Verdict::Regression) {
            if let Some(per_call) = self.fewer_longer_calls(row, calls) {
                let is_slower = per_call.verdict >= Verdict::Slower;
                (test, reason) = (Some(per_call), is_slower.then_some(Reason::FewerLongerCalls));
            } else if let Some(test) = test.as_mut().filter(|it| self.launches_confirm(row, it)) {
                (test.verdict, reason) = (Verdict::Regression, Some(Reason::MoreLaunches));
            }
        }
        let [base, new] = self.sides.means(subject, Meter::Launches);
        let is_launching = clock == Meter::Active || reason == Some(Reason::MoreLaunches);
        Change {
            subject,
            clock,
            estimate: test.map(|it| it.estimate),
            calls,
            work: self.sides.work(subject).map(|(_, amounts)| counts(amounts)),
            launches: base
                .zip(new)
                .filter(|_| is_launching)
                .map(|(base, new)| Counts { base, new }),
            is_minor,
            verdict: test.map_or(Verdict::Unknown, |it| it.verdict),
            reason,
            blind_spot: test.filter(|_| !is_minor).and_then(|it| self.blind_spot(&it)),
        }
    }

    /// Tests the p10 and the mean, and gives the one that finds a slowdown, or else the surer one.
    fn deciding_test(&self, row: &Row<'_>, meter: Meter, per: Per) -> Option<Test> {
        let [p10, mean] =
            [Statistic::P10, Statistic::Mean].map(|it| self.test(row, meter, per, it));
        let (Some(p10), Some(mean)) = (p10, mean) else { return p10.or(mean) };
        let (change, limit) = (mean.estimate.change, self.limits.matters());
        // The same time, spread more evenly over the iterations, raises the p10.
        let is_only_evened =
            change <= 0.0 && mean.estimate.interval.is_some_and(|it| it[1] <= limit);
        let [p10_margin, mean_margin] = [p10, mean].map(|it| it.margin.unwrap_or(f64::INFINITY));
        let prefers_mean = if p10.verdict >= Verdict::Slower {
            mean.verdict > p10.verdict || is_only_evened
        } else {
            let leans_slower = change > limit && change.ln_1p() > mean_margin / 2.0;
            mean.verdict >= Verdict::Slower || leans_slower || mean_margin + ROUNDING < p10_margin
        };
        Some(if prefers_mean { mean } else { p10 })
    }

    fn test(&self, row: &Row<'_>, meter: Meter, per: Per, statistic: Statistic) -> Option<Test> {
        let samples = self.sides.samples(row.subject, meter);
        let shift = Shift::measure(&samples, per, statistic, self.design)?;
        let exact = |log: f64| if log.abs() < ROUNDING { 0.0 } else { log };
        let expected = exact(row.basis.expected.ln());
        let size = exact(shift.new - shift.base - expected);
        let margin = shift.margin(self.caution).map(exact);
        let interval = margin.map(|it| [size - it, size + it].map(f64::exp_m1));
        let interval = interval.map(|[low, high]| [low, high.min(f64::MAX)]);

        let [base_ns_each, new_ns_each] = [shift.base, shift.new].map(f64::exp);
        let [base, new] = self.sides.amounts(row.subject, per).unwrap_or([1.0; 2]);
        let estimate = Estimate {
            statistic,
            base_ns: (base_ns_each * base).round() as u64,
            new_ns: (new_ns_each * new).round() as u64,
            per,
            base_ns_each,
            new_ns_each,
            expected: expected.exp(),
            change: size.exp_m1(),
            interval,
        };
        let verdict = match interval {
            None => Verdict::Unknown,
            Some([low, _]) if low > 0.0 && self.is_over(row, &estimate) => Verdict::Regression,
            Some([low, _]) if low > 0.0 => Verdict::Slower,
            Some([_, high]) if high < 0.0 => Verdict::Faster,
            Some(_) if estimate.change > self.limits.drift && !row.is_minor => {
                Verdict::Inconclusive
            }
            Some(_) => Verdict::WithinNoise,
        };
        Some(Test { shift, estimate, margin, verdict })
    }

    fn is_over(&self, row: &Row<'_>, estimate: &Estimate) -> bool {
        !row.is_minor
            && self.limits.fail_over.is_some_and(|limit| estimate.change > limit + ROUNDING)
    }

    /// A program that is busy all the time shows a slowdown as fewer calls, and not in their total.
    fn fewer_longer_calls(&self, row: &Row<'_>, calls: Option<Counts>) -> Option<Test> {
        calls.filter(|calls| row.basis.has_only_calls && calls.new < FEWER_CALLS * calls.base)?;
        let limit = self.limits.matters();
        let total = self.test(row, row.clock, Per::Iteration, Statistic::Mean)?;
        let has_gained = total.verdict == Verdict::Faster && total.estimate.change < -limit;
        self.deciding_test(row, row.clock, Per::Call)
            .filter(|it| !has_gained && it.estimate.change > limit)
    }

    /// A busy host blurs its own times, but not the number of launches.
    fn launches_confirm(&self, row: &Row<'_>, host: &Test) -> bool {
        let verdict = |meter| Some(self.test(row, meter, row.basis.per, Statistic::Mean)?.verdict);
        row.clock == Meter::Host
            && self.is_over(row, &host.estimate)
            && verdict(Meter::Launches) == Some(Verdict::Regression)
            && verdict(Meter::Active) != Some(Verdict::Faster)
    }

    fn blind_spot(&self, test: &Test) -> Option<BlindSpot> {
        let (limit, [_, high]) = (self.limits.fail_over?, test.estimate.interval?);
        let margin = test.margin.filter(|_| test.verdict != Verdict::Regression)?;
        (high > limit + ROUNDING).then(|| BlindSpot {
            smallest_visible: margin.exp_m1().clamp(high, f64::MAX),
            // An interval of this margin cannot hold both 0 and the limit.
            runs_needed: test.shift.runs_for(limit.ln_1p() / 2.0, self.caution),
        })
    }
}
