//! A share counts only the part of a call that lies inside the period.

use devspan::{future, interval, span};

use crate::clock::{profiler, sums, work};
use crate::polling::{pause, poll, started};
use crate::table::Table;

const MS: u64 = 1_000_000;

#[test]
fn a_call_that_began_in_an_earlier_iteration_has_a_share_of_the_rest_and_a_note() {
    let _entered = profiler().enter();
    span!("long", {
        work(900 * MS);
        devspan::take_summary();
        span!("short", { work(30 * MS) });
    });
    work(70 * MS);
    let summary = devspan::take_summary();
    let table = Table::of(&summary);
    assert_eq!(sums(&summary, "long"), (1, 930 * MS, 900 * MS));
    assert_eq!(table.column("share"), [("long", "30.0%"), ("short", "30.0%")]);
    assert!(table.has_note("long", "900ms earlier"), "{summary}");
    assert_eq!(table.0.matches("earlier").count(), 2, "the note and its explanation: {summary}");

    // The totals cover all of it.
    let totals = Table::of(devspan::totals());
    assert_eq!(totals.cell("long", "share"), Some("93.0%"));
    assert!(!totals.0.contains("earlier"), "{}", totals.0);
}

#[test]
fn in_the_totals_only_the_part_in_the_warm_up_is_earlier() {
    let _entered = profiler().enter();
    devspan::set_warmup(2);
    span!("run", {
        for millis in [500, 400, 20, 20] {
            work(millis * MS);
            devspan::end_iteration();
        }
        work(10 * MS);
    });
    work(50 * MS);
    let table = Table::of(devspan::totals());
    assert_eq!(table.cell("run", "share"), Some("50.0%"), "{}", table.0);
    assert!(table.has_note("run", "900ms earlier"), "{}", table.0);
}

#[test]
fn futures_intervals_and_recursive_calls_that_began_earlier_are_cut_too() {
    let _entered = profiler().enter();
    let (mut task, open) = (started(future!("task", pause())), interval!("open"));
    span!("again", {
        work(100 * MS);
        span!("again");
        work(200 * MS);
        devspan::take_summary();
        work(25 * MS);
    });
    assert!(poll(&mut task));
    open.end();
    work(75 * MS);
    let table = Table::of(devspan::take_summary());
    for label in ["task", "open (interval)", "again"] {
        assert_eq!(table.cell(label, "share"), Some("25.0%"), "{label} in\n{}", table.0);
        assert!(table.has_note(label, "300ms earlier"), "{label} in\n{}", table.0);
    }
}

#[test]
fn a_reader_that_is_held_up_does_not_raise_the_shares_of_other_threads() {
    use std::cell::RefCell;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    static NOW: AtomicU64 = AtomicU64::new(0);
    thread_local!(static HOLD_UP: RefCell<Option<devspan::Context>> = const { RefCell::new(None) });
    // Right after the reader has read the clock, another thread runs a whole span.
    let clock = || {
        let now = NOW.load(Relaxed);
        if let Some(context) = HOLD_UP.take() {
            let busy = move || context.run(|| span!("busy", { NOW.fetch_add(4 * MS, Relaxed) }));
            std::thread::spawn(busy).join().unwrap();
        }
        now
    };
    let _entered = devspan::Profiler::with_clock("test", clock).enter();
    NOW.fetch_add(MS, Relaxed);
    HOLD_UP.set(Some(devspan::context()));
    assert_eq!(Table::of(devspan::take_summary()).column("share"), [("busy", "80.0%")]);
}
