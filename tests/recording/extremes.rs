//! Sums past 64 bits, and the one call that is far longer than the rest.

use std::time::Duration;

use devspan::{interval, span};

use crate::clock::{host, profiler, summary_of, work};
use crate::table::Table;

#[test]
fn totals_past_64_bits_are_exact_within_an_iteration_and_over_many() {
    const LENGTH: u64 = 1 << 58;
    for (rounds, at_once, ends_iterations) in [(1, 200, false), (10, 20, false), (10, 20, true)] {
        let _entered = profiler().enter();
        for _ in 0..rounds {
            let open = Vec::from_iter((0..at_once).map(|_| interval!("session")));
            work(LENGTH);
            drop(open);
            if ends_iterations {
                devspan::end_iteration();
            }
        }
        let totals = devspan::totals();
        let (session, length) = (host(&totals, "session"), Duration::from_nanos(LENGTH));
        assert_eq!([session.total(), session.self_time()], [200 * length; 2]);
        assert_eq!(session.mean(), length);
    }
}

#[test]
fn plain_spans_of_several_threads_add_up_past_64_bits() {
    let profiler = profiler();
    for _ in 0..5 {
        let profiler = profiler.clone();
        let job = move || {
            let _entered = profiler.enter();
            (0..4).for_each(|_| span!("job", { work(1 << 60) }));
        };
        std::thread::spawn(job).join().unwrap();
    }
    assert_eq!(host(&profiler.totals(), "job").total().as_nanos(), 20 << 60);
}

#[test]
fn the_table_has_the_longest_call_that_p99_hides() {
    let table = Table::of(summary_of(|| {
        span!("other", { work(5_000) });
        (0..300).for_each(|call| span!("call", { work(if call == 9 { 1_080 } else { 1_000 }) }));
    }));
    assert_eq!(table.column("max"), [("call", "1.08us"), ("other", "5.00us")]);
}
