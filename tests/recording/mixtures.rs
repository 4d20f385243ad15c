//! Random programs that mix threads, stolen jobs, futures, held guards, sampling and a warm-up.

use devspan::{Profiler, Summary};

use crate::program::{Mix, SPAN_LABELS, assert_self_within_total, exact_profiler, figures};
use crate::table::{Table, percent};

const SEEDS: u64 = 256;

/// Only the real clock takes the fast path.
fn both_clocks() -> [Profiler; 2] {
    [exact_profiler(), Profiler::new("real")]
}

/// Each iteration, and then the totals.
fn summaries(profiler: &Profiler, mix: &Mix, seed: u64) -> Vec<Summary> {
    let _entered = profiler.enter();
    let mut summaries = mix.run(seed).iterations;
    summaries.extend([devspan::take_summary(), devspan::totals()]);
    summaries
}

#[test]
fn self_time_is_within_the_total_in_every_row_and_node() {
    for seed in 0..SEEDS {
        for profiler in both_clocks() {
            for summary in summaries(&profiler, &Mix::numbered(seed), seed) {
                assert_self_within_total(&summary, seed);
            }
        }
    }
}

fn assert_no_share_is_over_100(sampling: bool) {
    for seed in 0..SEEDS {
        let mix = Mix { threads: false, sampling, ..Mix::numbered(seed) };
        for summary in both_clocks().iter().flat_map(|it| summaries(it, &mix, seed)) {
            let table = Table::of(&summary);
            for (label, share) in table.column("share") {
                let is_right = !SPAN_LABELS.contains(&label) || percent(share) <= 100.0;
                assert!(is_right, "seed {seed}: {label} has {share} in\n{summary}");
            }
        }
    }
}

#[test]
fn on_one_thread_no_span_has_a_share_over_100_percent() {
    assert_no_share_is_over_100(false);
}

#[test]
fn on_one_thread_no_estimate_has_a_share_over_100_percent() {
    assert_no_share_is_over_100(true);
}

#[test]
fn without_sampling_totals_are_the_union_of_the_calls() {
    for seed in 0..SEEDS {
        let _entered = exact_profiler().enter();
        let run = Mix { sampling: false, warmup: 0, ..Mix::numbered(seed) }.run(seed);
        let mut totals = figures(&devspan::totals(), |row| row.busy().or(row.host()));
        totals.remove("interval");
        assert_eq!(totals, run.model, "seed {seed}");
    }
}

#[test]
fn every_call_is_counted_on_both_clocks_with_or_without_sampling() {
    for seed in 0..SEEDS {
        for profiler in both_clocks() {
            let _entered = profiler.enter();
            let run = Mix { warmup: 0, ..Mix::numbered(seed) }.run(seed);
            let totals = figures(&devspan::totals(), |_| None);
            for (label, [count, ..]) in run.model {
                assert_eq!(totals[&label][0], count, "seed {seed}: {label}");
            }
        }
    }
}

/// The times are unknown, but the self times of all spans tile the one that is open throughout.
#[test]
fn on_the_real_clock_self_times_add_up_to_the_span_around_them() {
    for seed in 0..SEEDS {
        let _entered = Profiler::new("real").enter();
        let mix = Mix { threads: false, sampling: false, warmup: 0, ..Mix::numbered(seed) };
        devspan::span!("all", { mix.run(seed) });
        let mut totals = figures(&devspan::totals(), |row| row.busy().or(row.host()));
        totals.remove("interval");
        let [calls, own] = [0, 2].map(|at| totals.values().map(|row| row[at]).sum::<u64>());
        // A span that ends out of order is split in two parts, each rounded to a nanosecond.
        assert!(own.abs_diff(totals["all"][1]) <= 2 * calls, "seed {seed}: {totals:?}");
        assert!(totals.values().all(|row| row[1] <= totals["all"][1]), "seed {seed}: {totals:?}");
    }
}
