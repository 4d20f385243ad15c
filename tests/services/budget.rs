//! These run on the real clock, and wait for a state. None asserts how long that takes.

use std::thread;

use devspan::{Summary, future, span};

use crate::support::{in_a_folder, until};

/// How many calls of `label` there were, and how many were timed.
fn counts(summary: &Summary, label: &str) -> [u64; 2] {
    let row = summary.get(label).unwrap();
    [row.count(), row.host().map_or(0, |host| host.count())]
}

fn short_calls() {
    (0..20_000).for_each(|_| span!("short", {}));
}

#[test]
fn short_labels_are_sampled_and_marked_while_counts_and_long_labels_stay_exact() {
    in_a_folder(&[("DEVSPAN_BUDGET", "1%")], || {
        let mut rounds = 0;
        until(|| {
            rounds += 1;
            span!("long", {
                short_calls();
                (0..100).for_each(|id| span!("tagged", tag = id, {}));
                (0..100).for_each(|_| devspan::interval!("interval").end());
            });
            let summary = devspan::take_summary();
            let exact = ["long", "tagged", "interval"].map(|label| counts(&summary, label));
            assert_eq!(exact, [[1, 1], [100, 100], [100, 100]]);
            let [calls, timed] = counts(&summary, "short");
            assert_eq!(calls, 20_000);
            (1..2_000).contains(&timed) && summary.line("").contains("short=~")
        });
        assert_eq!(counts(&devspan::totals(), "short")[0], rounds * 20_000);

        devspan::set_budget(None);
        short_calls();
        assert_eq!(counts(&devspan::take_summary(), "short"), [20_000; 2]);
    });
}

#[test]
fn a_label_that_becomes_long_is_timed_again_and_its_short_past_is_not_scaled_by_that() {
    in_a_folder(&[("DEVSPAN_BUDGET", "1%")], || {
        let began = std::time::Instant::now();
        until(|| {
            short_calls();
            counts(&devspan::take_summary(), "short")[1] < 200
        });
        until(|| {
            (0..5).for_each(|_| span!("short", { thread::sleep(rig::ms(4)) }));
            counts(&devspan::take_summary(), "short") == [5, 5]
        });
        let totals = devspan::totals();
        assert!(
            totals.get("short").unwrap().host().unwrap().total() <= began.elapsed(),
            "{totals}"
        );
    });
}

#[test]
fn a_budget_that_cannot_be_kept_is_told_of_once() {
    let stderr = in_a_folder(&[("DEVSPAN_BUDGET", "0.1%")], || {
        let said = || std::fs::metadata("/proc/self/fd/2").unwrap().len() > 0;
        let context = &mut std::task::Context::from_waker(std::task::Waker::noop());
        let mut after = 0;
        while after < 100_000 {
            let _ = std::pin::pin!(future!("tiny", async {})).poll(context);
            after += u32::from(said());
        }
        devspan::totals();
    });
    assert!(
        stderr.starts_with("devspan: the budget of 0.100% is not kept: counting calls"),
        "{stderr}"
    );
    assert_eq!(stderr.lines().count(), 1);
}
