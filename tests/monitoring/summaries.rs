//! Events in summaries, and summaries for listeners.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use devspan::monitoring::*;
use devspan::span;
use rig::ms;

use crate::support::*;

fn listen_to_iterations(log: &Log) {
    let log = log.clone();
    register_summary_listener(move |summary| log.note(summary.iteration()));
}

#[test]
fn hold_the_events_of_their_iteration() {
    let _turn = turn();
    [3, 9].into_iter().for_each(|millis| record_event_duration("load", ms(millis)));
    [2.0, -1.0, 0.5].into_iter().for_each(|value| record_scalar("loss", value));
    let first = devspan::take_summary();
    record_scalar("loss", 6.5);
    let (second, totals) = (devspan::take_summary(), devspan::totals());

    let load = first.event("load").unwrap().durations().unwrap();
    assert_eq!((load.count(), load.total(), load.min(), load.max()), (2, ms(12), ms(3), ms(9)));
    assert!(second.event("load").is_none() && first.rows().is_empty());
    let loss = |summary: &devspan::Summary| {
        let loss = summary.event("loss").unwrap().scalars().unwrap();
        [loss.last(), loss.mean(), loss.min(), loss.max()]
    };
    assert_eq!(loss(&first), [0.5, 0.5, -1.0, 2.0]);
    assert_eq!(loss(&second), [6.5; 4]);
    assert_eq!(loss(&totals), [6.5, 2.0, -1.0, 6.5]);
}

#[test]
fn show_events_in_their_line_and_table() {
    let _turn = turn();
    (0..3).for_each(|_| record_one_of_each());
    record_scalar("loss", 0.125);
    let summary = devspan::take_summary();
    assert_eq!(summary.line("[run]"), "[run] load:36.0ms loss:0.125 retry:3x #0");
    let table = summary.to_string();
    let cells: Vec<_> = table
        .lines()
        .skip(2)
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    let expected = [
        "event count total longest last mean min max",
        "load 3 36.0ms 12.0ms - - - -",
        "loss 4 - - 0.125 0.219 0.125 0.250",
        "retry 3 - - - - - -",
    ];
    assert_eq!(cells, expected, "{table}");
}

#[test]
fn keep_odd_names_as_text() {
    let _turn = turn();
    let names = ["", "a\0b", "red\u{1b}[31m", "two\nlines", "{}%s", "损失"];
    names.into_iter().for_each(record_event);
    let summary = devspan::take_summary();
    assert!(summary.events().map(|(name, _)| name).eq(names));
    let line = r#""":1x a\0b:1x red\u{1b}[31m:1x two\nlines:1x {}%s:1x 损失:1x #0"#;
    assert_eq!(summary.line(""), line);
    let table = summary.to_string();
    assert_eq!(table.matches(char::is_control).count(), 2 + names.len(), "{table}");
    assert!(table.contains("\n\"\" "), "{table}");
}

#[test]
fn show_extreme_values_as_they_are() {
    let _turn = turn();
    [f64::NAN, 1.0, 3.0, f64::NAN].into_iter().for_each(|value| record_scalar("a", value));
    for (name, value) in [("b", f64::NEG_INFINITY), ("c", f64::MAX), ("d", 3e-4), ("e", 0.0)] {
        record_scalar(name, value);
    }
    let summary = devspan::take_summary();
    assert_eq!(summary.line(""), "a:NaN b:-inf c:1.80e308 d:3.00e-4 e:0 #0");
    let a = summary.event("a").unwrap().scalars().unwrap();
    assert!(a.mean().is_nan() && (a.min(), a.max()) == (1.0, 3.0));
}

#[test]
fn saturate_endless_durations() {
    let _turn = turn();
    for _ in 0..2 {
        (0..2).for_each(|_| record_event_duration("forever", Duration::MAX));
        devspan::take_summary();
    }
    let totals = devspan::totals();
    let forever = totals.event("forever").unwrap().durations().unwrap();
    assert_eq!((forever.count(), forever.total()), (4, Duration::from_nanos(u64::MAX)));
    assert!(forever.quantile(0.5) <= forever.max() && totals.to_string().contains("forever"));
}

#[test]
fn count_names_past_the_limits_as_overflow() {
    let _turn = turn();
    let count = |summary: &devspan::Summary, name: &str| summary.event(name).map(|e| e.count());
    [256, 257].into_iter().for_each(|length| record_event(&"x".repeat(length)));
    let long = devspan::take_summary();
    assert_eq!([count(&long, &"x".repeat(256)), count(&long, "(overflow)")], [Some(1); 2]);

    (0..2_000).for_each(|number| record_event(&number.to_string()));
    record_event("0");
    let many = devspan::take_summary();
    assert_eq!([count(&many, "0"), count(&many, "(overflow)")], [Some(2), Some(976)]);

    let totals = devspan::totals();
    assert!(totals.events().count() <= 1_025);
    assert_eq!(totals.events().map(|(_, event)| event.count()).sum::<u64>(), 2_003);
}

#[test]
fn reach_listeners_once_however_their_iteration_ends() {
    let (_turn, log) = (turn(), Log::default());
    listen_to_iterations(&log);
    devspan::end_iteration();
    devspan::log_summary();
    devspan::totals();
    devspan::take_summary();
    devspan::flush();
    devspan::end_iteration();
    assert_eq!(log.take(), ["0", "1", "2", "3"]);
}

#[test]
fn reach_listeners_in_order_with_their_device_times() {
    rig::isolated(|| {
        let (gpu, log) = (rig::Gpu::new(), Log::default());
        let queue = gpu.non_blocking_stream();
        let _current = devspan::Stream::from_cudarc(&queue).unwrap().make_current();
        let times = Arc::new(Mutex::new(Vec::new()));
        let heard = Arc::clone(&times);
        listen_to_iterations(&log);
        register_summary_listener(move |summary| {
            let time = summary.get("kernel").and_then(|row| Some(row.device()?.total()));
            heard.lock().unwrap().extend(time);
        });
        let lengths = [200, 20, 40].map(ms);
        for length in lengths {
            span!("kernel", { gpu.launch(&queue, length) });
            devspan::end_iteration();
        }
        assert_eq!(log.take(), [""; 0]);
        devspan::flush();
        assert_eq!(log.take(), ["0", "1", "2"]);
        assert_eq!(devspan::end_iteration().len(), 4);
        assert_eq!(log.take(), ["3"]);
        let times = times.lock().unwrap();
        (0..3).for_each(|at| rig::assert_close(times[at], lengths[at]));
    });
}

#[test]
fn reach_listeners_outside_all_locks() {
    rig::child().deadline(ms(20_000)).run(|| {
        let log = Log::default();
        let heard = log.clone();
        register_summary_listener(move |_| {
            span!("listening", { record_event("heard") });
            unregister(register_event_listener(|_| ()));
            let elsewhere = thread::spawn(devspan::totals).join().unwrap();
            heard.note(elsewhere.get("listening").unwrap().count());
            heard.note(devspan::totals().event("heard").unwrap().count());
        });
        assert!(devspan::take_summary().is_empty());
        assert!(devspan::take_summary().get("listening").is_some());
        assert_eq!(log.take(), ["1", "1", "2", "2"]);
    });
}

#[test]
fn a_listener_that_ends_an_iteration_is_not_told_of_it() {
    let (_turn, log) = (turn(), Log::default());
    listen_to_iterations(&log);
    register_summary_listener(|_| drop(devspan::end_iteration()));
    devspan::end_iteration();
    assert_eq!(log.take(), ["0", "1"]);
}
