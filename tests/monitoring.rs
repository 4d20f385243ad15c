//! Listeners, and events in summaries. These pass with and without `profile`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use devspan::monitoring::*;
use devspan::{Profiler, ProfilerGuard, span};
use rig::ms;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static RECORDS_ALLOCATIONS: Cell<bool> = const { Cell::new(false) };
}

struct Watchful;

// SAFETY: it passes every request on to the system's allocator.
unsafe impl GlobalAlloc for Watchful {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        if RECORDS_ALLOCATIONS.get() {
            record_scalar("allocated", layout.size() as f64);
        }
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watchful = Watchful;

/// Listeners are global, so one test has them at a time. It gets a profiler of its own too.
struct Turn {
    _entered: ProfilerGuard,
    _lock: MutexGuard<'static, ()>,
}

fn turn() -> Turn {
    static TURN: Mutex<()> = Mutex::new(());
    let _lock = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    Turn { _entered: Profiler::with_clock("test", || 0).enter(), _lock }
}

impl Drop for Turn {
    fn drop(&mut self) {
        clear_listeners();
        // A profiler that was never read would print its totals.
        devspan::totals();
    }
}

/// What listeners have heard.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn note(&self, note: impl ToString) {
        self.0.lock().unwrap().push(note.to_string());
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// Registers a listener that notes each event as `who:name`, and then does `more`.
    fn listen_and(
        &self,
        who: &'static str,
        more: impl Fn(&str) + Send + Sync + 'static,
    ) -> ListenerId {
        let log = self.clone();
        register_event_listener(move |name| {
            log.note(format!("{who}:{name}"));
            more(name);
        })
    }

    fn listen(&self, who: &'static str) -> ListenerId {
        self.listen_and(who, |_| ())
    }

    /// Registers a listener of each kind.
    fn listen_to_all(&self) {
        self.listen("event");
        let [a, b, c] = [(); 3].map(|()| self.clone());
        register_event_duration_listener(move |name, time| a.note(format!("{name} took {time:?}")));
        register_scalar_listener(move |name, value| b.note(format!("{name} is {value}")));
        register_summary_listener(move |summary| c.note(format!("#{}", summary.iteration())));
    }
}

fn record_one_of_each() {
    record_event("retry");
    record_event_duration("load", ms(12));
    record_scalar("loss", 0.25);
}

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
fn a_record_without_a_listener_allocates_nothing() {
    let _turn = turn();
    unregister(register_event_listener(|_| ()));
    // With `profile`, a name's first records make its row.
    (0..100).for_each(|_| record_one_of_each());
    let before = ALLOCATIONS.get();
    (0..100).for_each(|_| record_one_of_each());
    assert_eq!(ALLOCATIONS.get(), before);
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
fn the_global_allocator_may_record() {
    rig::child().deadline(ms(20_000)).run(|| {
        thread_local!(static HEARD: Cell<bool> = const { Cell::new(false) });
        register_scalar_listener(|_, size| HEARD.set(HEARD.get() | (size == 12_345.0)));
        devspan::totals();
        RECORDS_ALLOCATIONS.set(true);
        unregister(register_event_listener(|_| ()));
        drop(std::hint::black_box(vec![1_u8; 12_345]));
        RECORDS_ALLOCATIONS.set(false);
        assert!(HEARD.get());
    });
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

#[cfg(feature = "profile")]
mod summaries {
    use std::time::Duration;

    use super::*;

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
}
