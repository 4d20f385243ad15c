//! Single calls: the slowest of each row, and those that are open.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::task::{Context, Waker};
use std::time::{Duration, SystemTime};
use std::{future, thread};

use devspan::{Summary, future, interval, profiled, span};

use crate::clock::{nanos, profiler, stderr_of, summary_of, work};

fn slowest(summary: &Summary, label: &str) -> Vec<(u64, String)> {
    let calls = summary.get(label).unwrap().slowest().iter();
    calls.map(|call| (nanos(call.length()), call.tag().unwrap_or("-").into())).collect()
}

fn open(summary: &Summary) -> Vec<String> {
    let one = |call: &devspan::OpenCall| {
        let [key, tag] = [call.key(), call.tag()].map(|text| text.unwrap_or("-"));
        format!("{} {key} {tag} {}", call.label(), nanos(call.age()))
    };
    summary.open().iter().map(one).collect()
}

fn poll_once(future: std::pin::Pin<&mut impl Future>) {
    let _ = future.poll(&mut Context::from_waker(Waker::noop()));
}

#[test]
fn a_row_keeps_its_three_longest_calls_over_sites_parents_and_iterations() {
    for seed in 0..50 {
        let (_entered, mut random) = (profiler().enter(), fastrand::Rng::with_seed(seed));
        let mut all = Vec::new();
        for id in 0..random.u64(1..80) {
            // No two are alike, and some are too long for the short way.
            let length = (1 << random.u32(0..34)) * 100 + id;
            let kind = random.u8(..4);
            match kind {
                0 => span!("call", { work(length) }),
                1 => span!("parent", { span!("call", { work(length) }) }),
                2 => span!("call", tag = id, { work(length) }),
                _ => poll_once(pin!(future!("call", tag = id, async { work(length) }))),
            }
            all.push((length, if kind < 2 { "-".into() } else { id.to_string() }));
            if random.u8(..20) == 0 {
                devspan::end_iteration();
            }
        }
        all.sort_by(|a, b| b.cmp(a));
        all.truncate(3);
        let totals = devspan::totals();
        assert_eq!(slowest(&totals, "call"), all, "seed {seed}");
        assert_eq!(nanos(totals.get("call").unwrap().host().unwrap().max()), all[0].0);
    }
}

#[test]
fn every_form_takes_a_tag_and_makes_no_row_of_it() {
    #[profiled("function", tag = id)]
    fn function(id: &str) {}
    #[profiled("task", tag = id)]
    async fn task(id: String) {
        drop(id);
    }
    let long = "é".repeat(200);
    let summary = summary_of(|| {
        function("a\nb");
        poll_once(pin!(task("owned".into())));
        span!("signed", tag = i128::MIN, {});
        interval!("interval", tag = u128::MAX).end();
        span!("long", tag = format!("x{long}"), {});
    });
    let tag = |label| slowest(&summary, label).remove(0).1;
    assert_eq!(summary.rows().len(), 5);
    assert_eq!([tag("function"), tag("task")], ["a\nb", "owned"]);
    assert_eq!([tag("signed"), tag("interval")], [i128::MIN.to_string(), u128::MAX.to_string()]);
    assert_eq!(tag("long"), format!("x{}", "é".repeat(127)));
    assert!(summary.to_string().contains("a\\nb"), "{summary}");
}

#[test]
fn a_call_is_dated_by_its_end_and_not_by_the_read() {
    let _entered = devspan::Profiler::new("dated").enter();
    let mut bounds = Vec::new();
    for _ in 0..2 {
        let before = SystemTime::now();
        span!("plain", { thread::sleep(Duration::from_millis(5)) });
        span!("tagged", tag = 1, {});
        bounds
            .push(before + Duration::from_millis(3)..SystemTime::now() + Duration::from_millis(2));
        thread::sleep(Duration::from_millis(100));
    }
    let summary = devspan::take_summary();
    for label in ["plain", "tagged"] {
        let mut ends: Vec<_> =
            summary.get(label).unwrap().slowest().iter().map(|it| it.ended()).collect();
        ends.sort();
        assert!(
            ends.len() == 2 && ends.iter().zip(&bounds).all(|(end, it)| it.contains(end)),
            "{ends:?} {bounds:?}"
        );
    }
}

#[test]
fn spans_futures_and_intervals_are_listed_oldest_first_until_they_end() {
    let _entered = profiler().enter();
    {
        span!("outer", key = 3);
        work(10);
        let mut waiting = pin!(future!("waiting", tag = "w", future::pending::<()>()));
        let _unpolled = future!("unpolled", async {});
        poll_once(waiting.as_mut());
        work(10);
        let interval = interval!("interval", tag = 7);
        work(10);
        span!("tagged", tag = -1, {
            work(10);
            span!("sampled", every = 64);
            let all = ["outer 3 - 40", "waiting - w 30", "interval - 7 20", "tagged - -1 10"];
            assert_eq!(open(&devspan::take_summary()), all);
        });
        drop(interval);
        assert_eq!(open(&devspan::totals()), ["outer 3 - 40", "waiting - w 30"]);
    }
    assert!(devspan::take_summary().open().is_empty());
}

#[test]
fn a_guard_that_ends_out_of_order_and_a_deep_stack_leave_the_others_listed() {
    fn descend(depth: u32) -> usize {
        span!("deep");
        if depth > 0 { descend(depth - 1) } else { devspan::totals().open().len() }
    }
    let _entered = profiler().enter();
    let hold = |label| async move {
        span!("held", key = label);
        future::pending::<()>().await;
    };
    let (mut first, mut second) = (Box::pin(hold("first")), Box::pin(hold("second")));
    poll_once(first.as_mut());
    work(5);
    poll_once(second.as_mut());
    drop(first);
    assert_eq!(open(&devspan::totals()), ["held second - 0"]);
    assert_eq!(descend(99), 101);
}

#[test]
fn many_open_calls_of_one_label_hide_no_other_and_are_all_counted() {
    let _entered = profiler().enter();
    let _idle: Vec<_> = (0..1_000).map(|id| (interval!("idle", tag = id), work(1))).collect();
    let _young = interval!("request");
    let summary = devspan::take_summary();
    let calls = summary.open();
    assert_eq!((calls.len(), calls[255].tag(), calls[255].unlisted()), (257, Some("255"), 744));
    assert_eq!(calls[256].label(), "request");
    assert!(summary.to_string().contains("idle         1000  1.00us  0"), "{summary}");
}

#[test]
fn a_reader_never_sees_one_calls_tag_on_another() {
    let (profiler, is_over) = (devspan::Profiler::new("race"), AtomicBool::new(false));
    thread::scope(|threads| {
        threads.spawn(|| {
            let _entered = profiler.enter();
            while !is_over.load(Relaxed) {
                span!("a", tag = "aaaaaaaaaaaaaaaaaaaa", { span!("plain", {}) });
                interval!("b", tag = "bbbbbbbbbbbbb").end();
            }
        });
        let mut seen = 0;
        while seen < 300 {
            for call in profiler.take_summary().open() {
                let expected = match call.label() {
                    "a" => Some("aaaaaaaaaaaaaaaaaaaa"),
                    "b" => Some("bbbbbbbbbbbbb"),
                    _ => None,
                };
                is_over.fetch_or(call.tag() != expected, Relaxed);
                assert_eq!(call.tag(), expected);
                seen += 1;
            }
        }
        is_over.store(true, Relaxed);
    });
}

#[test]
fn the_spans_that_other_threads_have_open_at_exit_are_shown() {
    let hang = || {
        let (began, has_begun) = mpsc::channel();
        thread::spawn(move || {
            span!("stuck", tag = 17);
            began.send(()).unwrap();
            loop {
                thread::park();
            }
        });
        has_begun.recv().unwrap();
    };
    let table = stderr_of(&[], hang);
    assert!(table.contains("still open") && table.trim_end().ends_with("  17"), "{table}");
    let line = stderr_of(&[], || (hang(), devspan::log_summary()).1);
    assert!(line.starts_with("[PROFILE] open:stuck=") && line.ends_with("(tag=17) #1\n"), "{line}");
}
