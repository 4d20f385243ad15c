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
fn a_tagged_call_is_timed_even_after_its_label_was_sampled() {
    in_a_folder(&[("DEVSPAN_BUDGET", "1%")], || {
        // Only optimised builds give the two sites one address, so they share one here in any build.
        fn call(tag: Option<u32>) {
            use devspan::__private::{Mute, Options, Site, Span};
            static SITE: Site = Site::new("short", false, 1);
            static MUTES: [Mute; 2] = [Mute::new(), Mute::new()];
            drop(match &tag {
                Some(tag) => Span::enter_with(&SITE, &MUTES[0], Options::NONE.tag_ref(tag)),
                None => Span::enter(&SITE, &MUTES[1]),
            });
        }
        until(|| {
            (0..20_000).for_each(|_| call(None));
            counts(&devspan::take_summary(), "short")[1] < 2_000
        });
        call(None);
        (0..100).for_each(|id| call(Some(id)));
        assert!(counts(&devspan::take_summary(), "short")[1] >= 100);
    });
}

#[test]
fn a_graph_capture_keeps_the_spans_below_a_sampled_label() {
    in_a_folder(&[("DEVSPAN_BUDGET", "1%")], || {
        let gpu = rig::Gpu::new();
        let cuda = gpu.non_blocking_stream();
        let stream = devspan::Stream::from_cudarc(&cuda).unwrap();
        let _current = stream.make_current();
        let layer = |inside: &dyn Fn()| span!("layer", host, { inside() });
        until(|| {
            (0..20_000).for_each(|_| layer(&|| ()));
            counts(&devspan::take_summary(), "layer")[1] < 2_000
        });
        layer(&|| ());

        let mut spans = devspan::GraphSpans::new(&stream);
        let graph = spans.capture(|| {
            rig::begin_capture(&cuda, rig::CaptureMode::Global);
            (0..20).for_each(|_| layer(&|| span!("kernel", { gpu.launch(&cuda, rig::ms(1)) })));
            rig::end_capture(&cuda).unwrap()
        });
        assert_eq!(graph.node_count(), 20 * 3);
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
