//! What becomes of each entry of a span.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::task::{Poll, Waker};

use devspan::tracing::Builder;
use devspan::{Node, Profiler, Stream, Summary, span};
use rig::{assert_close, ms};
use tracing::level_filters::LevelFilter;
use tracing::{Level, info_span, trace_span};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry;

use crate::{child, labels};

thread_local! {
    static NOW: Cell<u64> = const { Cell::new(1) };
}

fn work(nanos: u64) {
    NOW.set(NOW.get() + nanos);
}

/// Runs `program` under `init`, and then under the layer.
fn both_ways(child: fn() -> rig::Child, options: Builder, program: fn()) -> Vec<rig::Output> {
    let set_ups: [fn(Builder); 2] =
        [|options| options.init().unwrap(), |options| registry().with(options.layer()).init()];
    let run = |install: fn(Builder)| {
        child().run(|| {
            install(options.clone());
            program();
        })
    };
    set_ups.into_iter().filter_map(run).collect()
}

/// The tree of `program`, as `label×calls=total(children)`.
fn tree_of(program: impl FnOnce()) -> String {
    fn text(nodes: &[Node]) -> String {
        let one = |node: &Node| {
            let (row, children) = (node.row(), text(node.children()));
            let total = row.host().unwrap().total().as_nanos();
            format!("{}×{}={total}({children})", row.label(), row.count()).replace("()", "")
        };
        nodes.iter().map(one).collect::<Vec<_>>().join(" ")
    }
    let _entered = Profiler::with_clock("test", || NOW.get()).enter();
    program();
    text(&devspan::take_summary().tree())
}

#[test]
fn each_entry_is_a_call_in_one_tree_with_devspans_own() {
    both_ways(child, Builder::new(), || {
        let (layer, _never_entered) = (trace_span!("layer"), trace_span!("idle"));
        let tree = tree_of(|| {
            span!("forward");
            for _ in 0..3 {
                work(100);
                let _entered = layer.enter();
                work(10);
                span!("kernel", { work(1) });
            }
        });
        assert_eq!(tree, "forward×1=333(layer×3=33(kernel×3=3))");
    });
}

#[test]
fn one_span_is_open_on_several_threads_at_once() {
    both_ways(child, Builder::new(), || {
        let (shared, all_inside) = (trace_span!("shared"), std::sync::Barrier::new(3));
        let tree = tree_of(|| {
            let context = devspan::context();
            let job = |nanos| {
                let _entered = shared.enter();
                all_inside.wait();
                work(nanos);
            };
            std::thread::scope(|scope| {
                for nanos in [1, 10, 100] {
                    let (context, job) = (&context, &job);
                    scope.spawn(move || context.run(|| job(nanos)));
                }
            });
        });
        assert_eq!(tree, "shared×3=111");
    });
}

#[test]
fn a_span_inside_itself_counts_each_moment_once() {
    both_ways(child, Builder::new(), || {
        let span = trace_span!("again");
        let tree = tree_of(|| {
            let _outer = span.enter();
            span.in_scope(|| span.in_scope(|| work(1)));
            // The exit of an entry that is not recorded must not close the outer one.
            devspan::set_enabled(false);
            span.in_scope(|| work(10));
            devspan::set_enabled(true);
            work(100);
        });
        assert_eq!(tree, "again×3=111");
    });
}

#[test]
fn spans_that_exit_out_of_order_keep_their_own_times() {
    both_ways(child, Builder::new(), || {
        let _entered = Profiler::with_clock("test", || NOW.get()).enter();
        let [first, second] = [1, 10].map(|nanos| {
            let entered = trace_span!("overlaps").entered();
            work(nanos);
            entered
        });
        drop(first);
        work(100);
        drop(second);
        let summary = devspan::take_summary();
        let host = summary.get("overlaps").unwrap().host().unwrap();
        assert_eq!([host.min().as_nanos(), host.max().as_nanos()], [11, 110]);
    });
}

#[test]
fn a_span_that_exits_on_another_thread_is_counted_and_is_nobodys_parent_after_that() {
    both_ways(child, Builder::new(), || {
        let _entered = Profiler::with_clock("test", || NOW.get()).enter();
        for _ in 0..2_000 {
            let request = info_span!("request");
            let guard = request.enter();
            std::thread::scope(|scope| scope.spawn(|| drop(guard)).join().unwrap());
            work(1_000);
            trace_span!("next").in_scope(|| work(1));
        }
        let summary = devspan::take_summary();
        let [request, next] = ["request", "next"].map(|label| summary.get(label).unwrap());
        assert_eq!((request.count(), request.host()), (2_000, None));
        assert_eq!(next.host().unwrap().total().as_nanos(), 2_000);
        assert!(summary.tree().iter().all(|node| node.children().is_empty()), "{summary}");
        assert!(summary.open().is_empty());
    });
}

#[test]
fn an_async_function_counts_its_polls_and_its_drop_but_not_its_waits() {
    #[tracing::instrument]
    async fn fetch() {
        let mut polls = 0;
        let poll = |_: &mut std::task::Context<'_>| {
            work(10);
            polls += 1;
            if polls == 3 { Poll::Ready(()) } else { Poll::Pending }
        };
        std::future::poll_fn(poll).await;
    }
    both_ways(child, Builder::new(), || {
        let tree = tree_of(|| {
            let (mut call, mut waker) =
                (pin!(fetch()), std::task::Context::from_waker(Waker::noop()));
            while call.as_mut().poll(&mut waker).is_pending() {
                span!("other", { work(1_000) });
            }
        });
        assert_eq!(tree, "other×2=2000 fetch×4=30");
    });
}

#[test]
fn a_sampled_span_around_them_spares_their_timing() {
    both_ways(child, Builder::new(), || {
        let layer = trace_span!("layer");
        (0..1_000).for_each(|_| span!("forward", every = 16, { layer.in_scope(|| ()) }));
        let summary = devspan::take_summary();
        let timed = |label| summary.get(label).unwrap().host().unwrap().count();
        assert_eq!(summary.get("layer").unwrap().count(), 1_000);
        assert!(timed("layer") == timed("forward") && timed("layer") < 500);
    });
}

fn nested() {
    let _outer = info_span!(target: "model", "attn").entered();
    let _middle = trace_span!(target: "model", "mask").entered();
    let _inner = info_span!(target: "kernels", "attn").entered();
    work(1);
}

#[test]
fn options_choose_the_spans_and_their_labels() {
    both_ways(child, Builder::new(), || assert_eq!(tree_of(nested), "attn×2=1(mask×1=1)"));
    both_ways(child, Builder::new().only(|span| span.target() == "model"), || {
        assert_eq!(tree_of(nested), "attn×1=1(mask×1=1)");
    });
    let apart = Builder::new().label(|span| format!("{}::{}", span.target(), span.name()));
    both_ways(child, apart.max_level(Level::INFO), || {
        assert_eq!(tree_of(nested), "model::attn×1=1(kernels::attn×1=1)");
        assert_eq!(LevelFilter::current(), LevelFilter::INFO);
    });
}

#[test]
fn devspans_filter_applies_and_can_change() {
    both_ways(
        || child().env("DEVSPAN_FILTER", "-at*"),
        Builder::new(),
        || {
            assert_eq!(tree_of(nested), "mask×1=1");
            devspan::set_filter("attn").unwrap();
            assert_eq!(tree_of(nested), "attn×2=1");
        },
    );
}

#[test]
fn call_sites_past_the_bound_share_the_overflow_row() {
    both_ways(child, Builder::new().only(|span| span.name() != "unwanted"), || {
        let model = trace_span!("model").metadata().unwrap();
        for name in (0..5_000).map(|number| number.to_string()).chain(["unwanted".into()]) {
            let (name, callsite) = (name.leak(), model.callsite());
            let fields = tracing::field::FieldSet::new(&[], callsite);
            let kind = tracing::metadata::Kind::SPAN;
            let site =
                tracing::Metadata::new(name, "", Level::INFO, None, None, None, fields, kind);
            let site = Box::leak(Box::new(site));
            tracing::Span::new(site, &site.fields().value_set(&[])).in_scope(|| ());
        }
        let summary = devspan::take_summary();
        assert_eq!(summary.rows().iter().map(|row| row.count()).sum::<u64>(), 5_000);
        assert!(summary.rows().len() <= 4_097);
        assert!(summary.get("(overflow)").unwrap().count() >= 904);
    });
}

#[test]
fn spans_work_in_thread_local_destructors() {
    struct Late(Option<tracing::span::EnteredSpan>);
    impl Drop for Late {
        fn drop(&mut self) {
            trace_span!("late").in_scope(|| ());
            self.0.take();
        }
    }
    thread_local! {
        static LATE: RefCell<Late> = const { RefCell::new(Late(None)) };
    }
    child().run(|| {
        devspan::tracing::init().unwrap();
        // `LATE` is used first, so it is destroyed after devspan's own state.
        let hold = || LATE.with_borrow_mut(|late| late.0 = Some(trace_span!("held").entered()));
        std::thread::spawn(hold).join().unwrap();
        assert_eq!(labels(), ["held", "late"]);
    });
}

#[test]
fn each_entry_is_an_nvtx_range() {
    let under_tool = || child().env(nvtx_tool::VARIABLE, nvtx_tool::path());
    let outputs = both_ways(under_tool, Builder::new(), || {
        let layer = trace_span!("layer");
        (0..2).for_each(|_| layer.in_scope(|| span!("own", {})));
    });
    for output in outputs {
        let mut calls = nvtx_tool::calls(&output.stderr);
        calls.retain(|call| !call.starts_with("thread"));
        assert_eq!(calls, [r#"push "layer""#, r#"push "own""#, "pop", "pop"].repeat(2));
    }
}

/// Three entries of `layer`, each with a kernel of 10 ms and one of 20 ms in `linear`.
fn on_a_stream() -> Summary {
    let (layer, linear) = (trace_span!("layer"), trace_span!("linear"));
    let gpu = rig::Gpu::new();
    let cuda = gpu.non_blocking_stream();
    let _current = Stream::from_cudarc(&cuda).unwrap().make_current();
    let _entered = Profiler::with_clock("test", rig::now_ns).enter();
    let waits = || rig::sim().map(rig::Sim::waits);
    let waits_before = waits();
    for _ in 0..3 {
        let _entered = layer.enter();
        gpu.launch(&cuda, ms(10));
        linear.in_scope(|| gpu.launch(&cuda, ms(20)));
    }
    assert_eq!(waits(), waits_before);
    devspan::take_summary()
}

#[test]
fn an_entry_that_exits_on_another_thread_has_no_device_time_and_spoils_no_other() {
    both_ways(rig::child, Builder::new(), || {
        let gpu = rig::Gpu::new();
        let cuda = gpu.non_blocking_stream();
        let _current = Stream::from_cudarc(&cuda).unwrap().make_current();
        let _entered = Profiler::with_clock("test", rig::now_ns).enter();
        let request = info_span!("request");
        let guard = request.enter();
        std::thread::scope(|scope| scope.spawn(|| drop(guard)).join().unwrap());
        trace_span!("next").in_scope(|| gpu.launch(&cuda, ms(10)));
        let summary = devspan::take_summary();
        let [request, next] = ["request", "next"].map(|label| summary.get(label).unwrap());
        assert_eq!((request.count(), request.device()), (1, None));
        assert_close(next.device().unwrap().total(), ms(10));
    });
}

#[test]
fn entries_are_timed_on_the_current_stream() {
    both_ways(rig::child, Builder::new(), || {
        let summary = on_a_stream();
        let device = |label| summary.get(label).unwrap().device().unwrap();
        assert_close(device("layer").total(), ms(90));
        assert_close(device("layer").self_time(), ms(30));
        assert_close(device("linear").total(), ms(60));
    });
}

#[test]
fn host_only_spans_record_no_events() {
    both_ways(rig::child, Builder::new().host_only(|span| span.name() == "linear"), || {
        let summary = on_a_stream();
        assert_close(summary.get("layer").unwrap().device().unwrap().self_time(), ms(90));
        let linear = summary.get("linear").unwrap();
        assert_eq!((linear.count(), linear.device().is_some()), (3, false));
    });
}
