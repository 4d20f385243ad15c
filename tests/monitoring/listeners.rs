//! Who hears a record, and what a listener may do.

use std::sync::{Arc, OnceLock};
use std::thread;

use devspan::monitoring::*;
use devspan::span;

use crate::support::*;

#[test]
fn each_record_reaches_the_listeners_of_its_kind() {
    let (_turn, log) = (turn(), Log::default());
    log.listen_to_all();
    record_one_of_each();
    assert_eq!(log.take(), ["event:retry", "load took 12ms", "loss is 0.25"]);
    assert_eq!(devspan::take_summary().is_empty(), !devspan::ENABLED);
    assert_eq!(log.take(), ["#0"][..usize::from(devspan::ENABLED)]);
}

#[test]
fn listeners_run_in_order_of_registration() {
    let (_turn, log) = (turn(), Log::default());
    let [_, b, _] = ["a", "b", "c"].map(|who| log.listen(who));
    record_event("1");
    assert!(unregister(b));
    log.listen("b");
    assert!(!unregister(b), "an old ID must not name a new listener");
    record_event("2");
    assert_eq!(log.take(), ["a:1", "b:1", "c:1", "a:2", "c:2", "b:2"]);
}

#[test]
fn clearing_removes_and_drops_all_four_kinds() {
    let (_turn, log) = (turn(), Log::default());
    log.listen_to_all();
    clear_listeners();
    record_one_of_each();
    devspan::take_summary();
    assert_eq!((log.take().len(), Arc::strong_count(&log.0)), (0, 1));
}

#[test]
fn listeners_hear_records_while_profiling_is_switched_off() {
    let (_turn, log) = (turn(), Log::default());
    log.listen("a");
    devspan::set_enabled(false);
    record_event("quiet");
    assert_eq!(log.take(), ["a:quiet"]);
    assert!(devspan::totals().is_empty());
}

#[test]
fn a_listener_may_record() {
    let (_turn, log) = (turn(), Log::default());
    log.listen_and("a", |_| record_event("echo"));
    log.listen("b");
    record_event("call");
    // `a` is not told the echo that it makes while it is handling an echo.
    assert_eq!(log.take(), ["a:call", "a:echo", "b:echo", "b:echo", "b:call"]);
    let echoes = devspan::totals().event("echo").map(devspan::Event::count);
    assert_eq!(echoes, devspan::ENABLED.then_some(2));
}

#[test]
fn a_listener_that_records_ever_new_names_is_stopped_eight_deep() {
    let (_turn, log) = (turn(), Log::default());
    log.listen_and("a", |name| record_event(&format!("{name}+")));
    for _ in 0..2 {
        record_event("");
        let expected: Vec<_> = (0..8).map(|depth| format!("a:{}", "+".repeat(depth))).collect();
        assert_eq!(log.take(), expected);
    }
}

#[test]
fn a_listener_may_register_one_that_hears_the_next_record() {
    let (_turn, log) = (turn(), Log::default());
    let inner = log.clone();
    log.listen_and("a", move |_| _ = inner.listen("new"));
    record_event("1");
    record_event("2");
    assert_eq!(log.take(), ["a:1", "a:2", "new:2"]);
}

#[test]
fn a_listener_may_unregister_itself_or_a_later_one_at_once() {
    let (_turn, log) = (turn(), Log::default());
    let ids = Arc::new(OnceLock::<[ListenerId; 2]>::new());
    let doomed = Arc::clone(&ids);
    let a = log.listen_and("a", move |_| _ = doomed.get().unwrap().map(unregister));
    ids.set([a, log.listen("b")]).unwrap();
    log.listen_and("c", |name| _ = (name == "2").then(clear_listeners));
    log.listen("d");
    ["1", "2", "3"].into_iter().for_each(record_event);
    assert_eq!(log.take(), ["a:1", "c:1", "d:1", "c:2"]);
}

#[test]
fn a_listener_may_open_spans() {
    let (_turn, log) = (turn(), Log::default());
    log.listen_and("a", |_| span!("listening", {}));
    span!("step", { record_event("tick") });
    assert_eq!(log.take(), ["a:tick"]);
    let tree = devspan::take_summary().tree();
    let child = tree.first().map(|step| step.children()[0].row().label());
    assert_eq!(child, devspan::ENABLED.then_some("listening"));
}

#[test]
fn a_listener_that_panics_harms_neither_the_others_nor_the_recorder() {
    let (_turn, log) = (turn(), Log::default());
    log.listen_and("a", |_| span!("doomed", { panic!("a listener's own fault") }));
    register_summary_listener(|_| panic!("a listener's own fault"));
    log.listen("b");
    for _ in 0..2 {
        span!("step", { record_event("tick") });
        assert_eq!(log.take(), ["a:tick", "b:tick"]);
        let summary = devspan::take_summary();
        let roots: Vec<_> = summary.tree().iter().map(|node| node.row().count()).collect();
        assert_eq!(roots, [1][..usize::from(devspan::ENABLED)]);
        assert_eq!(summary.event("tick").is_some(), devspan::ENABLED);
    }
}

#[test]
fn destructors_may_record() {
    struct Farewell(&'static str);
    impl Drop for Farewell {
        fn drop(&mut self) {
            record_event(self.0);
        }
    }
    thread_local!(static LOCAL: Farewell = const { Farewell("thread") });

    let (_turn, log) = (turn(), Log::default());
    log.listen("a");
    let captured = Farewell("capture");
    unregister(register_scalar_listener(move |_, _| _ = std::hint::black_box(&captured)));
    let ending = thread::spawn(|| {
        // The global profiler would print this thread's events at exit.
        devspan::set_enabled(false);
        LOCAL.with(|_| ());
        let _unwound = Farewell("unwinding");
        panic!("the thread's own fault");
    });
    assert!(ending.join().is_err());
    assert_eq!(log.take(), ["a:capture", "a:unwinding", "a:thread"]);
}

#[test]
fn threads_record_while_listeners_come_and_go() {
    let (_turn, log) = (turn(), Log::default());
    let heard = log.clone();
    register_event_listener(move |name| heard.note(thread::current().name() == Some(name)));
    let context = devspan::context();
    thread::scope(|scope| {
        for name in ["x", "y", "z"] {
            let churn = move |_| {
                let id = register_event_listener(|_| ());
                record_event(name);
                assert!(unregister(id));
            };
            let context = context.clone();
            let work = move || context.run(|| (0..500).for_each(churn));
            thread::Builder::new().name(name.into()).spawn_scoped(scope, work).unwrap();
        }
    });
    assert_eq!(log.take(), ["true"; 1_500]);
    let counted: u64 = devspan::totals().events().map(|(_, event)| event.count()).sum();
    assert_eq!(counted, if devspan::ENABLED { 1_500 } else { 0 });
}

#[test]
fn listeners_get_odd_names_and_values_unchanged() {
    let (_turn, log) = (turn(), Log::default());
    log.listen_to_all();
    for name in ["", "a\0b\n\u{1b}[31m", "损失", &"long".repeat(1_000)] {
        record_scalar(name, f64::NAN);
        assert_eq!(log.take(), [format!("{name} is NaN")]);
    }
}
