//! Past a limit, calls go to the overflow row, and none is lost.

use devspan::{Row, Summary, span};

use crate::clock::{summary_of, sums, work};

fn calls(summary: &Summary) -> u64 {
    summary.rows().iter().map(Row::count).sum()
}

fn on_a_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn spans_past_65536_open_ones_are_counted_untimed() {
    fn descend(levels: u32) {
        span!("descend");
        work(1);
        if levels > 1 {
            descend(levels - 1);
        }
    }
    on_a_large_stack(|| {
        let summary = summary_of(|| descend(70_000));
        assert_eq!(sums(&summary, "descend"), (65_536, 70_000, 70_000));
        let overflow = summary.get("(overflow)").unwrap();
        assert_eq!((overflow.count(), overflow.host()), (70_000 - 65_536, None));

        // The fast path stops at the same depth.
        let _entered = devspan::Profiler::new("real").enter();
        fn alternate(levels: u32) {
            if levels > 65_530 {
                return span!("leaf", { span!("twig", { span!("bud", {}) }) });
            }
            span!("descend", { alternate(levels + 1) });
        }
        span!("a", { span!("b", { span!("c", { span!("d", { alternate(0) }) }) }) });
        let summary = devspan::take_summary();
        assert_eq!((calls(&summary), summary.get("(overflow)").unwrap().count()), (65_538, 2));

        // So do the calls that sampling leaves untimed.
        span!("sampled", every = 2, { descend(70_000) });
        let summary = devspan::take_summary();
        assert_eq!(summary.get("descend").unwrap().count(), 65_535);
    });
}

#[test]
fn labels_more_than_1000_deep_share_the_overflow_row() {
    fn descend(level: u32) {
        span!("level", key = level);
        work(1);
        if level < 1_010 {
            descend(level + 1);
        }
    }
    on_a_large_stack(|| {
        let summary = summary_of(|| descend(1));
        assert_eq!(summary.get_keyed("level", 1_000).unwrap().count(), 1);
        assert_eq!(sums(&summary, "(overflow)"), (10, 10, 10));
        // Below the tree are `level[*]` and its note.
        assert_eq!(summary.to_string().lines().count(), 2 + 1_001 + 2);
    });
}

#[test]
fn paths_past_250000_share_the_overflow_row() {
    let summary = summary_of(|| {
        for outer in 0..505 {
            span!("outer", key = outer);
            (0..500).for_each(|inner| span!("inner", key = inner, {}));
        }
    });
    assert_eq!(calls(&summary), 505 * 501);
    assert_eq!(summary.get("(overflow)").unwrap().count(), 505 * 501 - 250_000);
}

#[test]
fn labels_past_100000_share_the_overflow_row() {
    fn thousand<const LABEL: usize>() {
        const TEXT: &str = "------------------------------------------------------------";
        (0..1_000).for_each(|key| span!(TEXT.split_at(LABEL).0, key = key, {}));
        (0..1_000).for_each(|key| {
            span!(
                "++++++++++++++++++++++++++++++++++++++++++++++++++++++++++++"
                    .split_at(LABEL + 1)
                    .0,
                key = key,
                {}
            )
        });
    }
    macro_rules! all {
        ($($n:literal)*) => { $(thousand::<{ 3 * $n }>(); thousand::<{ 3 * $n + 1 }>(); thousand::<{ 3 * $n + 2 }>();)* };
    }
    let summary = summary_of(|| {
        all!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
    });
    assert_eq!((calls(&summary), summary.rows().len()), (102_000, 100_001));
    assert_eq!(summary.get("(overflow)").unwrap().count(), 2_000);
}

#[test]
fn places_past_the_room_of_all_profilers_share_the_overflow_row_until_some_go() {
    rig::isolated(|| {
        let fill = |profiler: &devspan::Profiler| {
            let _entered = profiler.enter();
            (0..450).for_each(|a| {
                span!("a", key = a, { (0..449).for_each(|b| span!("b", key = b, {})) })
            });
        };
        let overflow = |profiler: &devspan::Profiler| {
            let summary = profiler.take_summary();
            assert_eq!(calls(&summary), 450 * 450);
            summary.get("(overflow)").map_or(0, |row| row.count())
        };
        let on_a_thread = |count| {
            let profilers = Vec::from_iter((0..count).map(|_| devspan::Profiler::new("full")));
            let run = move || Vec::from_iter(profilers.iter().map(|it| (fill(it), overflow(it)).1));
            std::thread::spawn(run).join().unwrap()
        };
        let [first, second, third] = on_a_thread(3)[..] else { panic!() };
        assert!((first, second) == (0, 0) && (1..450 * 450).contains(&third));
        assert_eq!(on_a_thread(1), [0]);
    });
}
