//! The cases. Each reads its summaries and checks their counts, so none wins by recording less.

use std::hint::black_box;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;

use devspan::{Profiler, Row, span};

use crate::harness::Round;
use crate::timing::{BATCH, nanos_per};
use crate::{labels, polled};

/// Ends the iteration, and checks that it has `calls`.
fn read(calls: u64) {
    let summaries = devspan::end_iteration();
    assert_eq!(
        summaries.iter().flat_map(|summary| summary.rows()).map(Row::count).sum::<u64>(),
        calls
    );
}

/// A round of `BATCH` calls of `work` and a read-out, on a profiler of its own.
pub fn batches(recorded: u64, mut work: impl FnMut(u64) + 'static) -> Round {
    let entered = Profiler::new("bench").enter();
    Box::new(move || {
        let _keep = &entered;
        nanos_per(BATCH, || {
            for call in 0..BATCH {
                work(call);
            }
            read(recorded);
        })
    })
}

pub fn empty_spans() -> Round {
    batches(BATCH, |_| span!("empty", {}))
}

/// The writer catches up between rounds, so that no span is dropped.
pub fn traced_spans() -> Round {
    struct Tracing(tempfile::NamedTempFile);
    impl Drop for Tracing {
        fn drop(&mut self) {
            devspan::set_trace_file(None).unwrap();
            let trace = std::fs::read_to_string(self.0.path()).unwrap();
            assert!(trace.contains(r#""name":"empty""#) && trace.contains(r#""dropped":0"#));
        }
    }
    let tracing = Tracing(tempfile::NamedTempFile::new().unwrap());
    devspan::set_trace_file(tracing.0.path().to_str()).unwrap();
    let mut round = empty_spans();
    Box::new(move || {
        let _keep = &tracing;
        devspan::flush();
        round()
    })
}

pub fn nested_spans() -> Round {
    batches(BATCH, |call| {
        if call % 1_000 == 0 {
            labels::visit_all();
        }
    })
}

pub fn nested_spans_unread() -> Round {
    let entered = Profiler::new("bench").enter();
    Box::new(move || {
        let _keep = &entered;
        let nanos = nanos_per(BATCH, || (0..BATCH / 1_000).for_each(|_| labels::visit_all()));
        read(BATCH);
        nanos
    })
}

/// All 1,000 labels have been called, but only one chain is in use.
pub fn nested_spans_of_one_chain() -> Round {
    let round = batches(BATCH, |call| {
        if call % 8 == 0 {
            labels::chain::<0>();
        }
    });
    labels::visit_all();
    read(1_000);
    round
}

/// Each thread reads its profiler after each of its batches. Unless they have one `SHARED`
/// profiler, they slow each other down only through the hardware.
pub fn spans_on_every_core<const SHARED: bool>() -> Round {
    const BATCHES: u64 = 10;
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let one = Profiler::new("bench");
    let profiler = |_| if SHARED { one.clone() } else { Profiler::new("bench") };
    let profilers: Vec<_> = (0..cores).map(profiler).collect();
    Box::new(move || {
        let start = Barrier::new(cores);
        let work = |profiler: &Profiler| {
            let (_entered, mut seen) = (profiler.enter(), 0);
            start.wait();
            let nanos = nanos_per(BATCHES * BATCH, || {
                for _ in 0..BATCHES {
                    (0..BATCH).for_each(|_| span!("empty", {}));
                    seen += devspan::end_iteration()
                        .iter()
                        .flat_map(|s| s.rows())
                        .map(Row::count)
                        .sum::<u64>();
                }
            });
            (nanos, seen)
        };
        let (nanos, seen): (Vec<f64>, Vec<u64>) = thread::scope(|threads| {
            let running: Vec<_> =
                profilers.iter().map(|profiler| threads.spawn(move || work(profiler))).collect();
            running.into_iter().map(|thread| thread.join().unwrap()).unzip()
        });
        assert_eq!(seen.iter().sum::<u64>(), cores as u64 * BATCHES * BATCH);
        nanos.iter().sum::<f64>() / cores as f64
    })
}

pub fn sampled_spans() -> Round {
    batches(BATCH, |_| span!("sampled", every = 64, {}))
}

pub fn keyed_spans() -> Round {
    batches(BATCH, |call| span!("layer", key = call % 32, {}))
}

pub fn spans_keyed_by_text() -> Round {
    let keys: Vec<_> = (0..32).map(|number| format!("model-{number}")).collect();
    batches(BATCH, move |call| span!("layer", key = keys[call as usize % 32], {}))
}

pub fn futures<const POLLS: u32>() -> Round {
    batches(BATCH, |_| polled::future_of::<POLLS>())
}

#[inline(never)]
fn plain_call(value: u64) -> u64 {
    value + 1
}

#[inline(never)]
fn annotated_call(value: u64) -> u64 {
    span!("annotated");
    value + 1
}

fn nanos_per_call(function: fn(u64) -> u64) -> f64 {
    let function = black_box(function);
    nanos_per(BATCH, || assert_eq!((0..BATCH).fold(0, |value, _| function(value)), BATCH))
}

pub fn empty_calls() -> Round {
    Box::new(|| nanos_per_call(plain_call))
}

/// Runs `annotated_call` on the global profiler, between `hide(true)` and `hide(false)`.
fn hidden_calls(hide: fn(bool)) -> Round {
    Box::new(move || {
        hide(true);
        annotated_call(0);
        let nanos = nanos_per_call(annotated_call);
        hide(false);
        read(0);
        nanos
    })
}

pub fn switched_off_spans() -> Round {
    hidden_calls(|hide| devspan::set_enabled(!hide))
}

pub fn filtered_spans() -> Round {
    hidden_calls(|hide| devspan::set_filter(if hide { "-annotated" } else { "" }).unwrap())
}

/// Spans on a device whose calls cost nothing, read after every 200.
#[cfg(feature = "timers")]
pub fn device_spans() -> Round {
    const PER_ITERATION: u64 = 200;
    let guards = (Profiler::new("bench").enter(), crate::free_device::stream().make_current());
    Box::new(move || {
        let _keep = &guards;
        nanos_per(BATCH, || {
            for _ in 0..BATCH / PER_ITERATION {
                (0..PER_ITERATION).for_each(|_| span!("kernel", {}));
                let summary = devspan::take_summary();
                assert_eq!(summary.rows()[0].device().unwrap().count(), PER_ITERATION);
            }
        })
    })
}

/// Times only the end of an iteration in which two threads called 20 labels 10 times each.
pub fn iterations<const IDLE: u64>() -> Round {
    fn record(is_first: bool, idle: u64) {
        if is_first {
            // Each key is a row, a node and a cell of its own, as a label is.
            macro_rules! idle {
                ($($label:literal)*) => { $((0..idle / 10).for_each(|key| span!($label, key = key, {}));)* };
            }
            idle!("a" "b" "c" "d" "e" "f" "g" "h" "i" "j");
        }
        (0..10).for_each(|_| labels::visit_twenty());
    }
    let profiler = Profiler::new("bench");
    let entered = profiler.enter();
    let (order, orders) = mpsc::channel();
    let done = Arc::new(Barrier::new(2));
    let other_done = Arc::clone(&done);
    let other = thread::spawn(move || {
        let _entered = profiler.enter();
        for is_first in orders {
            record(is_first, IDLE);
            other_done.wait();
        }
    });
    // The other thread's hold on the profiler must end with the case.
    struct Stop(Option<(mpsc::Sender<bool>, thread::JoinHandle<()>)>);
    impl Drop for Stop {
        fn drop(&mut self) {
            let (order, other) = self.0.take().unwrap();
            drop(order);
            other.join().unwrap();
        }
    }
    let (stop, mut is_first) = (Stop(Some((order, other))), true);
    Box::new(move || {
        let _keep = &entered;
        stop.0.as_ref().unwrap().0.send(is_first).unwrap();
        record(is_first, IDLE);
        done.wait();
        let idle = if std::mem::take(&mut is_first) { IDLE } else { 0 };
        nanos_per(1, || read(2 * (200 + idle)))
    })
}
