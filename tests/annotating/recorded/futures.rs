//! The host time, busy time and parents of futures.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use async_trait::async_trait;
use devspan::{future, monitoring, profiled, span};

use super::support::{complete, elsewhere, nvtx_calls, outline, pass, pause, poll, record};

/// Works for 1 ns, pauses, and works for 2 ns.
async fn two_polls() {
    pass(1);
    pause().await;
    pass(2);
}

#[profiled]
async fn child() {
    two_polls().await;
}

#[profiled]
async fn parent() {
    pass(10);
    child().await;
    pause().await;
    span!("plain", { pass(20) });
}

#[test]
fn a_call_counts_once_and_a_wait_belongs_to_the_innermost_future() {
    let summary = record(|| {
        let future = parent();
        pass(1_000);
        complete(future);
    });
    let expected = [
        "parent 1: 233/110 busy 33/10",
        "parent/child 1: 103/103 busy 3/3",
        "parent/plain 1: 20/20",
    ];
    assert_eq!(outline(&summary), expected);
    assert_eq!(summary.get("parent").unwrap().cancelled(), 0);
}

#[test]
fn interleaved_tasks_keep_their_own_children() {
    let task = || async {
        span!("before", { pass(1) });
        pause().await;
        span!("after", { pass(2) });
    };
    let summary = record(|| {
        let (mut a, mut b) = (pin!(future!("a", task())), pin!(future!("b", task())));
        assert!(!poll(a.as_mut()) && !poll(b.as_mut()));
        span!("between", { pass(50) });
        span!("other", { assert!(poll(b)) });
        assert!(poll(a));
    });
    let expected = [
        "a 1: 56/53 busy 3/0",
        "a/after 1: 2/2",
        "a/before 1: 1/1",
        "b 1: 53/50 busy 3/0",
        "b/after 1: 2/2",
        "b/before 1: 1/1",
        "between 1: 50/50",
        "other 1: 2/0",
    ];
    assert_eq!(outline(&summary), expected);
}

#[test]
fn a_task_takes_its_parent_and_profiler_to_other_threads() {
    let moved = record(|| {
        let mut task = pin!(parent());
        assert!(!poll(task.as_mut()));
        for is_last in [false, true] {
            pass(100);
            assert_eq!(elsewhere(|| poll(task.as_mut())), is_last);
        }
    });
    assert_eq!(outline(&moved), outline(&record(|| complete(parent()))));
}

#[test]
fn children_that_wait_together_take_that_wait_once() {
    let join = async {
        let (mut a, mut b) = (pin!(child()), pin!(child()));
        poll_fn(
            |_| if poll(a.as_mut()) & poll(b.as_mut()) { Poll::Ready(()) } else { Poll::Pending },
        )
        .await;
        pause().await;
    };
    let summary = record(|| complete(future!("join", join)));
    assert_eq!(outline(&summary), ["join 1: 206/100 busy 6/0", "join/child 2: 209/209 busy 6/6"]);
}

#[test]
fn a_cancelled_future_counts_with_its_children_and_an_unpolled_one_does_not() {
    let summary = record(|| {
        drop(parent());
        drop(future!("unpolled", child()));
        let mut task = Box::pin(parent());
        assert!(!poll(task.as_mut()));
        pass(500);
        elsewhere(|| drop(task));
    });
    assert_eq!(
        outline(&summary),
        ["parent 1: 511/10 busy 11/10", "parent/child 1: 501/501 busy 1/1"]
    );
    assert!(summary.rows().iter().all(|row| row.cancelled() == 1));
}

#[test]
fn a_panic_in_a_poll_leaves_the_thread_as_it_was() {
    let summary = record(|| {
        let panics = future!("panics", async {
            pass(5);
            resume_unwind(Box::new(()))
        });
        catch_unwind(AssertUnwindSafe(|| complete(panics))).unwrap_err();
        span!("next", { pass(1) });
    });
    assert_eq!(outline(&summary), ["panics 1: 5/5 busy 5/5", "next 1: 1/1"]);
}

#[test]
fn recursion_counts_each_moment_once() {
    #[profiled]
    async fn descend(depth: u8) {
        two_polls().await;
        if depth > 0 {
            Box::pin(descend(depth - 1)).await;
        }
    }
    assert_eq!(outline(&record(|| complete(descend(2)))), ["descend 3: 309/309 busy 9/9"]);
}

#[test]
fn sampling_counts_every_future_and_scales_their_times() {
    let summary =
        record(|| (0..400).for_each(|_| complete(future!("sampled", every = 8, child()))));
    let row = summary.get("sampled").unwrap();
    let (host, busy) = (row.host().unwrap(), row.busy().unwrap());
    assert!(row.count() == 400 && host.count() < 200 && host.is_estimate());
    assert!(host.total().as_nanos().abs_diff(400 * 103) <= 1, "{host:?}");
    assert!(busy.total().as_nanos().abs_diff(400 * 3) <= 1, "{busy:?}");
    assert_eq!(summary.get("child").unwrap().count(), 400);
}

#[test]
fn a_future_belongs_to_the_iteration_in_which_it_ends() {
    record(|| {
        let mut task = pin!(child());
        assert!(!poll(task.as_mut()));
        assert!(devspan::take_summary().is_empty());
        assert!(poll(task));
        assert_eq!(outline(&devspan::take_summary()), ["child 1: 3/3 busy 3/3"]);
    });
}

#[test]
fn async_trait_methods_are_timed_whichever_attribute_comes_first() {
    #[profiled]
    #[async_trait]
    trait Service: Sync {
        async fn call(&self, id: u8);

        async fn provided(&self) {
            two_polls().await;
        }
    }

    struct Above;
    #[profiled]
    #[async_trait]
    impl Service for Above {
        async fn call(&self, _: u8) {
            two_polls().await;
        }
    }

    struct Below;
    #[async_trait]
    #[profiled]
    impl Service for Below {
        async fn call(&self, _: u8) {
            two_polls().await;
        }
    }

    struct Method(u64);
    #[async_trait]
    impl Service for Method {
        #[profiled("method", key = id, items = self.0)]
        async fn call(&self, id: u8) {
            two_polls().await;
        }
    }

    let services: [&dyn Service; 3] = [&Above, &Below, &Method(1)];
    let summary = record(|| {
        services.iter().for_each(|service| complete(service.call(7)));
        complete(Above.provided());
    });
    let labels = ["Above::call", "Below::call", "Service::provided", "method"];
    assert_eq!(outline(&summary), labels.map(|label| format!("{label} 1: 103/103 busy 3/3")));
}

#[test]
fn a_function_that_evidently_returns_a_future_times_that_future() {
    type Boxed = Pin<Box<dyn Future<Output = ()>>>;
    trait Boxing: Future<Output = ()> + Sized + 'static {
        fn boxed(self) -> Boxed {
            Box::pin(self)
        }
    }
    impl<F: Future<Output = ()> + 'static> Boxing for F {}

    #[profiled("future")]
    fn block(early: u64) -> impl IntoFuture<IntoFuture: Future> {
        pass(early);
        async move { two_polls().await }
    }
    #[profiled("future")]
    fn forwarded() -> impl Future<Output = ()> + Send {
        two_polls()
    }
    #[profiled("future")]
    fn wordy(is_ready: bool) -> impl Future<Output = ()> {
        assert!(is_ready, "nothing to return");
        two_polls()
    }
    macro_rules! returning {
        ($output:ty) => {
            #[profiled("future")]
            fn from_a_macro() -> $output {
                two_polls()
            }
        };
    }
    returning!(impl Future<Output = ()>);
    #[profiled("future")]
    fn pinned() -> Boxed {
        std::boxed::Box::pin(async { two_polls().await })
    }
    #[profiled("future")]
    fn boxed() -> Boxed {
        async { two_polls().await }.boxed()
    }
    #[profiled]
    fn factory() -> impl Fn() -> Boxed {
        || Box::pin(async { two_polls().await })
    }

    let summary = record(|| {
        complete(block(7).into_future());
        complete(forwarded());
        complete(wordy(true));
        complete(from_a_macro());
        complete(pinned());
        complete(boxed());
        complete(factory()());
    });
    assert_eq!(outline(&summary), ["future 6: 618/618 busy 18/18", "factory 1: 0/0"]);
}

#[test]
fn a_future_is_found_inside_a_macros_fragments() {
    type Boxed = Pin<Box<dyn Future<Output = ()>>>;
    macro_rules! functions {
        ($future:expr, $boxed:expr, $block:block, $pin:path, $statement:stmt) => {{
            struct Made;
            #[profiled]
            impl Made {
                fn argument() -> Boxed { Box::pin($future) }
                fn whole() -> Boxed { $boxed }
                fn nested() -> Boxed { { $boxed } }
                fn block() -> Boxed { Box::pin(async move $block) }
                fn path() -> Boxed { $pin($future) }
                fn after() -> Boxed { $statement $boxed }
            }
            [Made::argument, Made::whole, Made::nested, Made::block, Made::path, Made::after]
        }};
    }
    let functions = functions!(
        async { two_polls().await },
        Box::pin(async { two_polls().await }),
        { two_polls().await },
        Box::pin,
        pass(5)
    );
    for function in functions {
        let lines = outline(&record(|| complete(function())));
        assert!(matches!(&lines[..], [line] if line.ends_with("1: 103/103 busy 3/3")), "{lines:?}");
    }
}

#[test]
fn a_future_is_timed_by_whichever_exit_it_leaves() {
    macro_rules! leave_if {
        ($condition:expr) => {
            if $condition {
                return two_polls();
            }
        };
    }
    #[profiled("future")]
    fn hidden(is_early: bool) -> impl Future<Output = ()> {
        leave_if!(is_early);
        two_polls()
    }
    #[profiled("future")]
    fn open(is_early: bool) -> impl Future<Output = ()> {
        if is_early {
            return two_polls();
        }
        pass(5);
        two_polls()
    }
    let summary = record(|| {
        for is_early in [true, false] {
            complete(hidden(is_early));
            complete(open(is_early));
        }
    });
    assert_eq!(outline(&summary), ["future 4: 412/412 busy 12/12"]);
}

#[test]
fn a_namesake_or_a_macro_does_not_hide_a_future() {
    struct Inner;
    impl Inner {
        async fn call(&self) {
            two_polls().await;
        }
    }
    struct Outer(Inner, Inner);
    impl Outer {
        #[profiled("future")]
        fn call(&self, is_first: bool) -> impl Future<Output = ()> {
            let chosen = if is_first { self.0.call() } else { self.1.call() };
            assert!(size_of_val(&self.0.call()) > 0);
            chosen
        }
    }
    #[profiled("future")]
    #[track_caller]
    fn tracked(number: u8) -> impl Future<Output = ()> {
        macro_rules! check {
            ($holds:expr) => {
                assert!($holds)
            };
        }
        check!((1..9).contains(&number));
        two_polls()
    }
    #[profiled("future")]
    async fn bits(number: u8) -> impl ToString {
        two_polls().await;
        format!("{}", number | 1 | (number >> 1))
    }

    let summary = record(|| {
        complete(Outer(Inner, Inner).call(true));
        complete(tracked(1));
        complete(bits(1));
    });
    assert_eq!(outline(&summary), ["future 3: 309/309 busy 9/9"]);
}

#[test]
#[cfg(feature = "tracing")]
fn an_instrumented_future_is_timed_whichever_attribute_comes_first() {
    struct Steps;
    #[profiled]
    impl Steps {
        #[tracing::instrument]
        async fn member() {
            two_polls().await;
        }
    }
    #[profiled("above")]
    #[tracing::instrument]
    fn above() -> impl Future<Output = ()> {
        two_polls()
    }
    #[tracing::instrument]
    #[profiled("below")]
    fn below() -> impl Future<Output = ()> {
        two_polls()
    }
    let summary = record(|| {
        complete(Steps::member());
        complete(above());
        complete(below());
    });
    let labels = ["Steps::member", "above", "below"];
    assert_eq!(outline(&summary), labels.map(|label| format!("{label} 1: 103/103 busy 3/3")));
}

#[test]
fn a_function_that_yields_a_closure_is_timed_as_an_interval() {
    #[profiled]
    async fn measurer() -> (impl Fn(String) -> usize, u8) {
        two_polls().await;
        (|text| text.len(), 1)
    }
    let summary = record(|| complete(measurer()));
    let row = summary.get("measurer").unwrap();
    assert_eq!((row.host().unwrap().total().as_nanos(), row.busy()), (103, None));
    assert!(summary.to_string().contains("measurer (interval)"), "{summary}");
}

#[test]
fn tasks_on_a_multi_threaded_runtime_make_one_tree() {
    const NAP: Duration = Duration::from_millis(2);
    #[profiled]
    async fn nap() {
        tokio::task::yield_now().await;
        tokio::time::sleep(NAP).await;
        span!("woken", {});
    }

    rig::child().driver(rig::Driver::None).run(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(4).enable_time().build().unwrap();
        let tasks = Vec::from_iter((0..200).map(|_| runtime.spawn(future!("task", nap()))));
        tasks.into_iter().for_each(|task| runtime.block_on(task).unwrap());

        let summary = devspan::totals();
        let lines = outline(&summary);
        let counts = Vec::from_iter(lines.iter().filter_map(|line| line.split(':').next()));
        assert_eq!(counts, ["task 200", "task/nap 200", "task/nap/woken 200"]);
        let [task, nap] = ["task", "nap"].map(|label| summary.get(label).unwrap());
        let [task_busy, nap_busy] = [task, nap].map(|row| row.busy().unwrap().total());
        assert!(nap_busy <= task_busy && task_busy < task.host().unwrap().total());
        assert!(nap.host().unwrap().min() >= NAP.mul_f64(0.99));
    });
}

#[test]
fn nvtx_ranges_cover_each_poll_and_none_is_open_between() {
    let calls = nvtx_calls(|| {
        let mut task = pin!(future!("task", key = 3, child()));
        assert!(!poll(task.as_mut()));
        monitoring::record_event("between");
        assert!(elsewhere(|| poll(task)));
    });
    let one_poll = "push task[3], push child, pop, pop";
    assert!(calls.is_none_or(|calls| calls == format!("{one_poll}, mark between, {one_poll}")));
}
