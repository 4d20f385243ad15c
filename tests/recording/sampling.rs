//! `every = N`

use devspan::{Profiler, span};

use crate::clock::{host, shape, stderr_of, summary_of, sums, work};

#[track_caller]
fn assert_within_5_percent(estimate: u64, exact: u64) {
    assert!(estimate.abs_diff(exact) <= exact / 20, "{estimate} for {exact}");
}

#[test]
fn counts_are_exact_and_a_subtree_is_timed_as_a_whole() {
    let program = || {
        for _ in 0..20_000 {
            span!("sampled", every = 64);
            work(600);
            (0..2).for_each(|_| span!("child", { work(200) }));
        }
    };
    let summary = summary_of(program);
    assert_eq!(sums(&summary, "sampled"), (20_000, 20_000_000, 12_000_000));
    assert_eq!(sums(&summary, "child"), (40_000, 8_000_000, 8_000_000));

    let _entered = Profiler::new("fast path").enter();
    program();
    for summary in [summary, devspan::take_summary()] {
        assert_eq!(shape(&summary), "sampled×20000(child×40000)");
        let (sampled, child) = (host(&summary, "sampled"), host(&summary, "child"));
        assert!((260..370).contains(&sampled.count()), "{}", sampled.count());
        assert_eq!(child.count(), 2 * sampled.count());
        assert!(sampled.is_estimate() && child.is_estimate() && child.total() <= sampled.total());
        assert!(summary.line("").starts_with("sampled=~"));
    }
}

#[test]
fn periodic_work_does_not_alias() {
    for period in [2, 3, 8, 16, 64] {
        let length = |call: u64| if call % period < period / 2 { 1_500 } else { 500 };
        let summary = summary_of(|| {
            (0..100_000).for_each(|call| span!("call", every = 64, { work(length(call)) }))
        });
        assert_within_5_percent(sums(&summary, "call").1, (0..100_000).map(length).sum());
    }
}

#[test]
fn a_parents_self_time_leaves_out_its_untimed_children() {
    let summary = summary_of(|| {
        span!("parent");
        work(5_000_000);
        (0..10_000).for_each(|_| span!("sampled", every = 16, { work(1_000) }));
    });
    assert!(!host(&summary, "parent").is_estimate());
    assert_eq!(sums(&summary, "parent"), (1, 15_000_000, 5_000_000));
}

#[test]
fn an_estimate_fits_into_its_parent() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let summary = summary_of(|| {
            span!("parent");
            (0..5_000).for_each(|_| span!("sampled", every = 16, { work(random.u64(500..1_500)) }));
        });
        assert!(sums(&summary, "sampled").1 <= sums(&summary, "parent").1);
    }
}

#[test]
fn sites_that_share_a_label_are_scaled_apart() {
    let summary = summary_of(|| {
        (0..10_000).for_each(|_| span!("step", every = 64, { work(100) }));
        (0..10).for_each(|_| span!("step", { work(1_000_000) }));
    });
    assert_eq!(sums(&summary, "step"), (10_010, 11_000_000, 11_000_000));
    assert_eq!(shape(&summary), "step×10010");
}

#[test]
fn a_rare_site_does_not_stand_for_a_frequent_one_of_its_label() {
    let summary = summary_of(|| {
        (0..100_000).for_each(|_| span!("step", every = 1_000, { work(1_000) }));
        (0..2).for_each(|_| span!("step", host, every = 1_000, { work(1_000_000) }));
    });
    assert_within_5_percent(sums(&summary, "step").1, 102_000_000);
}

#[test]
fn a_new_filter_does_not_restart_the_stride() {
    let length = |call| if call == 1 { 5_000 } else { 1_000 };
    stderr_of(&[], || {
        let summary = summary_of(|| {
            for _ in 0..10_000 {
                devspan::set_filter("-other").unwrap();
                (0..10).for_each(|call| span!("call", every = 16, { work(length(call)) }));
            }
        });
        let exact = 10_000 * (0..10).map(length).sum::<u64>();
        assert_within_5_percent(sums(&summary, "call").1, exact);
    });
}

#[test]
fn sampling_nests_and_recurses() {
    fn descend(levels: u32) {
        span!("descend", every = 4);
        work(10);
        match levels {
            1 => (0..8).for_each(|_| span!("leaf", every = 4, { work(5) })),
            _ => descend(levels - 1),
        }
    }
    let summary = summary_of(|| (0..4_000).for_each(|_| descend(3)));
    assert_eq!(sums(&summary, "descend"), (12_000, 280_000, 120_000));
    assert_eq!(sums(&summary, "leaf"), (32_000, 160_000, 160_000));
}

#[test]
fn a_slow_first_call_does_not_stand_for_others_and_alone_has_no_time() {
    let call = |length| span!("call", every = 1_000, { work(length) });
    let alone = summary_of(|| call(5));
    assert_eq!((alone.rows()[0].count(), alone.rows()[0].host()), (1, None));
    let summary = summary_of(|| [1_000_000, 10, 10, 10].into_iter().for_each(call));
    assert_eq!(sums(&summary, "call").1, 40);
}

#[test]
fn one_slow_sample_is_cut_to_its_parent_and_the_table_gives_the_sample_size() {
    let summary = summary_of(|| {
        span!("parent");
        (0..20).for_each(|call| {
            span!("sampled", every = 10_000, { work(if call == 1 { 5_000 } else { 1 }) })
        });
    });
    assert!(sums(&summary, "sampled").1.abs_diff(5_019) <= 1);
    assert!(summary.to_string().contains("1 timed"), "{summary}");
}

#[test]
fn children_on_other_threads_may_exceed_their_parent() {
    let summary = summary_of(|| {
        span!("parent", {
            let context = devspan::context();
            let job = || (0..1_000).for_each(|_| span!("sampled", every = 8, { work(100) }));
            std::thread::spawn(move || context.run(job)).join().unwrap();
            work(10);
        });
    });
    assert!(sums(&summary, "sampled").1.abs_diff(100_000) <= 1);
}

#[test]
fn a_total_that_lacks_calls_is_marked_and_gives_no_rate() {
    let summary = summary_of(|| {
        let matmul = || span!("matmul", flops = 100, { work(10) });
        matmul();
        span!("step", every = 64, { (0..9).for_each(|_| matmul()) });
    });
    assert_eq!(summary.line(""), "matmul>=10ns/10 step=- #0");
    assert!(summary.get("matmul").unwrap().host_is_partial());
    assert_eq!(summary.get("matmul").unwrap().flops().unwrap().per_second(), None);
}

#[test]
fn a_stall_in_one_sample_is_cut_from_its_own_label() {
    let siblings = || {
        work(10_000_000);
        for call in 0..10_000 {
            span!("steady", every = 64, { work(1_000) });
            span!("stalls", every = 64, { work(if call == 1 { 5_003_000 } else { 3_000 }) });
        }
    };
    let under_a_parent = summary_of(|| span!("parent", { siblings() }));
    assert_eq!(sums(&under_a_parent, "parent"), (1, 55_000_000, 10_000_000));
    assert!(host(&under_a_parent, "parent").self_time_is_estimate());
    for summary in [under_a_parent, summary_of(siblings)] {
        assert_eq!(sums(&summary, "steady").1, 10_000_000);
        assert_eq!(sums(&summary, "stalls").1, 35_000_000);
    }
}

#[test]
fn intervals_that_overlap_may_exceed_the_wall_time() {
    let summary = summary_of(|| {
        let open: Vec<_> = (0..1_000).map(|_| devspan::interval!("wait", every = 64)).collect();
        work(100);
        drop(open);
    });
    assert_eq!(sums(&summary, "wait").1, 100_000);
}

#[test]
fn recursion_through_a_sampled_span_keeps_its_self_time() {
    fn solve(depth: u32) {
        span!("solve");
        work(1_000);
        span!("step", { work(100) });
        if depth > 0 {
            span!("branches");
            (0..4).for_each(|_| span!("branch", every = 64, { solve(depth - 1) }));
        }
    }
    let summary = summary_of(|| (0..200).for_each(|_| solve(2)));
    assert_eq!(sums(&summary, "solve"), (4_200, 4_620_000, 4_200_000));
    assert_eq!(sums(&summary, "step"), (4_200, 420_000, 420_000));
    assert_eq!(sums(&summary, "branches").2, 0);
}

#[test]
fn calls_passed_over_on_another_thread_take_nothing_from_their_parent() {
    let summary = summary_of(|| {
        span!("parent");
        let context = devspan::context();
        let jobs =
            move || context.run(|| (0..200).for_each(|_| span!("job", every = 16, { work(5) })));
        std::thread::spawn(jobs).join().unwrap();
        work(2_000);
    });
    assert_eq!(sums(&summary, "job"), (200, 1_000, 1_000));
    assert_eq!(sums(&summary, "parent"), (1, 2_000, 2_000));
}

/// Only the real clock has a fast path. The bound holds at any speed.
#[test]
fn a_job_inside_a_call_that_is_passed_over_is_taken_from_the_span_around_both() {
    let _entered = Profiler::new("real").enter();
    let root = devspan::context();
    for _ in 0..20 {
        span!("outer");
        span!("wait", every = 1_000_000);
        root.run(|| span!("job", { std::thread::sleep(std::time::Duration::from_millis(1)) }));
    }
    let summary = devspan::take_summary();
    let ((_, total, own), (_, jobs, _)) = (sums(&summary, "outer"), sums(&summary, "job"));
    assert!(own + jobs <= total, "{summary}");
}

#[test]
fn sampling_elsewhere_leaves_the_self_time_of_a_call_whose_children_have_no_row() {
    let summary = summary_of(|| {
        span!("parent", {
            span!("child", { work(30) });
            devspan::take_summary();
            work(70);
        });
        (0..100).for_each(|_| span!("sampled", every = 8, { work(1) }));
    });
    assert_eq!(sums(&summary, "parent"), (1, 100, 70));
}
