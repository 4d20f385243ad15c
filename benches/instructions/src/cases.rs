//! The operations. Each checks what was recorded, so that none gets cheaper by recording less.

use std::hint::black_box;

use devspan::{Row, span};

use crate::{free_device, labels, polled};

pub struct Case {
    pub name: &'static str,
    /// How many operations the shorter run has.
    pub operations: u64,
    pub run: fn(u64),
}

pub const CASES: [Case; 10] = [
    Case { name: "empty span", operations: 100_000, run: empty_spans },
    Case { name: "nested span", operations: 100_000, run: nested_spans },
    Case { name: "span with a key", operations: 100_000, run: keyed_spans },
    Case { name: "future with one poll", operations: 100_000, run: futures::<1> },
    Case { name: "future with two polls", operations: 10_000, run: futures::<2> },
    Case { name: "sampled span", operations: 100_000, run: sampled_spans },
    Case { name: "switched-off span", operations: 100_000, run: switched_off_spans },
    Case { name: "end of an iteration", operations: 200, run: iterations },
    Case { name: "row of a read-out", operations: 10_000, run: rows },
    Case { name: "device span", operations: 10_000, run: device_spans },
];

/// Callgrind counts only inside this function, which leaves out the calibration of the clock.
#[inline(never)]
fn counted(times: u64, work: fn()) {
    // Each time is a real call, so the figures include a few instructions of loop and call.
    let work = black_box(work);
    (0..times).for_each(|_| work());
}

fn end_iteration_of(spans: u64) {
    let summaries = devspan::end_iteration();
    let rows = summaries.iter().flat_map(|summary| summary.rows());
    assert_eq!(rows.map(Row::count).sum::<u64>(), spans);
}

fn empty_spans(spans: u64) {
    counted(spans, || span!("empty", {}));
    end_iteration_of(spans);
}

/// 8 deep, among 1,000 labels.
fn nested_spans(spans: u64) {
    counted(spans / 1_000, labels::visit_all);
    end_iteration_of(spans);
}

fn keyed_spans(spans: u64) {
    counted(spans, || span!("layer", key = black_box(7u32), {}));
    end_iteration_of(spans);
}

fn futures<const POLLS: u32>(futures: u64) {
    counted(futures, polled::future_of::<POLLS>);
    end_iteration_of(futures);
}

fn sampled_spans(spans: u64) {
    counted(spans, || span!("sampled", every = 64, {}));
    end_iteration_of(spans);
}

fn switched_off_spans(spans: u64) {
    devspan::set_enabled(false);
    counted(spans, || span!("off", {}));
    end_iteration_of(0);
}

/// 20 labels are called 10 times in each, and 980 are idle.
fn iterations(iterations: u64) {
    labels::visit_all();
    end_iteration_of(1_000);
    for _ in 0..iterations {
        (0..10).for_each(|_| labels::visit_twenty());
        counted(1, || end_iteration_of(200));
    }
}

/// Each of 1,000 labels is called 10 times between two read-outs.
fn rows(rows: u64) {
    for _ in 0..rows / 1_000 {
        (0..10).for_each(|_| labels::visit_all());
        counted(1, || end_iteration_of(10_000));
    }
}

/// With its share of a read-out after every 200.
fn device_spans(spans: u64) {
    let _current = free_device::stream().make_current();
    counted(spans / 200, || {
        (0..200).for_each(|_| span!("kernel", {}));
        assert_eq!(devspan::take_summary().rows()[0].device().unwrap().count(), 200);
    });
}
