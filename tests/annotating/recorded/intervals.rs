//! Work that overlaps or crosses threads.

use devspan::{interval, span};

use super::support::{elsewhere, nvtx_calls, outline, pass, record};

#[test]
fn intervals_overlap_cross_threads_and_stay_out_of_the_tree() {
    let summary = record(|| {
        span!("outer");
        let first = interval!("copy", bytes = 8);
        pass(10);
        let second = interval!("copy", bytes = 8);
        span!("inner", { pass(5) });
        elsewhere(|| first.end());
        pass(20);
        drop(second);
    });
    assert_eq!(outline(&summary), ["outer 1: 35/30", "outer/inner 1: 5/5"]);
    let copy = summary.get("copy").unwrap();
    let host = copy.host().unwrap();
    assert_eq!([host.min(), host.max(), host.total()].map(|time| time.as_nanos()), [15, 25, 40]);
    assert_eq!((copy.count(), copy.bytes().unwrap().total()), (2, 16));
}

#[test]
fn intervals_are_start_and_end_ranges() {
    let calls = nvtx_calls(|| {
        let (first, second) = (interval!("a"), interval!("b", key = "x"));
        elsewhere(|| first.end());
        drop(second);
    });
    assert!(calls.is_none_or(|calls| calls == "start 1 a, start 2 b[x], end 1, end 2"));
}
