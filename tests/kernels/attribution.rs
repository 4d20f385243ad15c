//! Whose work is whose.

use std::thread;
use std::time::Duration;

use devspan::{Profiler, Stream, future, interval, span};
use rig::{Gpu, Host, assert_close, host_sleep, ms, us};

use crate::polling::{drive, join, pause};
use crate::support::*;
use crate::table::Table;

#[test]
fn work_belongs_to_every_span_that_was_open_and_gaps_are_left_out() {
    scene(|scene| {
        span!("step", {
            scene.kernel(ms(10));
            span!("prepare", { host_sleep(ms(50)) });
            scene.kernel(ms(20));
        });
        scene.launch(ms(5));
        let summary = scene.summary();
        assert_ran(&summary, "step", 2, ms(30));
        assert_ran(&summary, "kernel", 2, ms(30));
        assert_ran(&summary, "prepare", 0, Duration::ZERO);
        assert_ran(&summary, "(no span)", 1, ms(5));
        assert_close(activity(&summary, "step").idle(), ms(40));
        assert_close(activity(&summary, "kernel").idle(), Duration::ZERO);
        assert_close(summary.activity().unwrap().active(), ms(35));
        assert_eq!(summary.tree()[0].activity().unwrap().kernels(), 2);
        let labels = summary.kernels().iter().map(|it| (it.name(), it.label(), it.time().count()));
        assert!(labels.eq([("spin", Some("kernel"), 2), ("spin", None, 1)]));
    });
}

#[test]
fn overlap_counts_once_for_each_device_label_and_path() {
    scene(|scene| {
        let other = scene.gpu.non_blocking_stream();
        span!("both", {
            span!("left", { scene.kernel(ms(30)) });
            span!("right", { span!("kernel", { scene.gpu.launch(&other, ms(20)) }) });
        });
        let summary = scene.summary();
        assert_ran(&summary, "both", 2, ms(30));
        assert_ran(&summary, "kernel", 2, ms(30));
        let tree = summary.tree();
        let under = |at: usize| tree[0].children()[at].children()[0].activity().unwrap().active();
        assert_close(under(0), ms(30));
        assert_close(under(1), ms(20));

        let Some(second) = Gpu::second() else { return rig::skip("there is one GPU") };
        let stream = second.non_blocking_stream();
        scene.begin();
        span!("both", { (scene.launch(ms(30)), second.launch(&stream, ms(20))) });
        second.synchronize();
        assert_ran(&scene.summary(), "both", 2, ms(50));
    });
}

#[test]
fn each_thread_has_its_own_spans_and_a_context_carries_the_parent() {
    scene(|scene| {
        span!("parent", {
            let context = devspan::context();
            thread::scope(|threads| {
                for _ in 0..4 {
                    threads.spawn(|| context.run(|| (0..250).for_each(|_| scene.kernel(us(20)))));
                }
                threads.spawn(|| span!("elsewhere", { scene.launch(ms(1)) }));
            });
        });
        let summary = scene.summary();
        assert_eq!(activity(&summary, "parent").kernels(), 1_000);
        assert_eq!(summary.activity().unwrap().kernels(), 1_000);
        thread::scope(|threads| {
            threads.spawn(|| assert_ran(&devspan::take_summary(), "elsewhere", 1, ms(1)));
        });
    });
}

#[test]
fn futures_that_take_turns_keep_their_own_work() {
    scene(|scene| {
        let work = async |length| {
            scene.launch(length);
            pause().await;
            scene.launch(length);
        };
        let (short, long) = (future!("short", work(ms(1))), future!("long", work(ms(10))));
        drive(join(vec![Box::pin(short), Box::pin(long)]), || scene.launch(ms(3)));
        let summary = scene.summary();
        assert_ran(&summary, "short", 2, ms(2));
        assert_ran(&summary, "long", 2, ms(20));
        assert_ran(&summary, "(no span)", 1, ms(3));
    });
}

#[test]
fn recursion_sampling_keys_and_filters_lose_no_work() {
    fn descend(scene: &Scene, depth: u32) {
        span!("outer");
        scene.launch(ms(1));
        if depth > 0 {
            span!("inner", { descend(scene, depth - 1) });
        }
    }
    scene(|scene| {
        devspan::set_filter("-hidden").unwrap();
        descend(scene, 2);
        (0..100).for_each(|_| span!("sampled", every = 16, { scene.launch(us(500)) }));
        (0..2)
            .for_each(|at| span!("layer", key = at, { span!("hidden", { scene.launch(ms(2)) }) }));
        interval!("interval").end();
        let summary = scene.summary();
        assert_ran(&summary, "outer", 3, ms(3));
        assert_ran(&summary, "inner", 2, ms(2));
        assert_ran(&summary, "sampled", 100, ms(50));
        assert_eq!(summary.get_keyed("layer", 1).unwrap().activity().unwrap().kernels(), 1);
        assert!(summary.get("interval").unwrap().activity().is_none());
        let kernels = summary.kernels().iter().map(|it| (it.label().unwrap(), it.time().count()));
        assert!(kernels.eq([("sampled", 100), ("layer", 2), ("outer", 3)]));
    });
}

#[test]
fn copies_and_fills_count_and_only_calls_that_block_have_waited() {
    scene(|scene| {
        let buffer = scene.gpu.buffer(1 << 20);
        span!("queue", {
            scene.launch(ms(20));
            buffer.fill(&scene.stream, 0);
            buffer.download(&scene.stream, Host::Pinned);
        });
        span!("read", { buffer.download(&scene.stream, Host::Pageable) });
        scene.kernel(ms(10));
        span!("outer", { span!("sync", { scene.synchronize() }) });
        let summary = devspan::take_summary();
        let [queue, read] = ["queue", "read"].map(|label| activity(&summary, label));
        assert_eq!((queue.launches(), queue.copies(), queue.copied_bytes()), (3, 1, 1 << 20));
        assert_eq!(queue.waited(), Duration::ZERO);
        assert_eq!(read.longest_wait(), Some("cuMemcpyDtoHAsync"));
        assert_close(read.waited(), summary.get("read").unwrap().host().unwrap().total());
        assert!(read.waited() > ms(15));
        assert_close(activity(&summary, "outer").waited(), ms(10));
        assert!(Table::of(&summary).has_note("sync", "cuStreamSynchronize"));
    });
}

#[test]
fn a_profiler_that_is_off_records_no_work_and_devspans_own_waits_are_not_the_programs() {
    scene(|scene| {
        let off = Profiler::new("off");
        off.set_enabled(false);
        drop((off.enter(), scene.kernel(ms(5))));
        let _current = Stream::from_cudarc(&scene.stream).unwrap().make_current();
        scene.kernel(ms(10));
        let summary = devspan::take_summary();
        assert_ran(&summary, "kernel", 1, ms(10));
        assert_close(summary.get("kernel").unwrap().device().unwrap().total(), ms(10));
        let whole = summary.activity().unwrap();
        assert_eq!((whole.kernels(), whole.waited()), (1, Duration::ZERO));
        assert!(off.take_summary().is_empty());
    });
}

#[test]
fn work_that_misses_the_named_stream_is_pointed_out() {
    scene(|scene| {
        let _current = Stream::from_cudarc(&scene.stream).unwrap().make_current();
        let other = scene.gpu.non_blocking_stream();
        span!("astray", { scene.gpu.launch(&other, ms(5)) });
        scene.kernel(ms(5));
        let table = Table::of(scene.summary());
        assert!(table.has_note("astray", "other stream"), "{}", table.0);
        assert!(!table.has_note("kernel", "other stream"));
    });
}

#[test]
fn names_are_demangled() {
    scene(|scene| {
        let kernels = ["_ZN3ops5scaleIfLi4EEEvPT_i", "f"].map(|name| scene.gpu.spin_named(name));
        scene.begin();
        kernels
            .iter()
            .zip([ms(2), ms(1)])
            .for_each(|(it, length)| it.launch(&scene.stream, length));
        let summary = scene.summary();
        let names = summary.kernels().iter().map(|kernel| kernel.name());
        assert_eq!(Vec::from_iter(names), ["void ops::scale<float, 4>(float*, int)", "f"]);
        assert!(summary.to_string().contains("\nscale<float, 4>  (no span)"), "{summary}");
    });
}

#[test]
fn a_recursive_call_that_goes_untimed_keeps_its_kernels_name() {
    fn descend(scene: &Scene, depth: u32) {
        span!("outer", every = 1_000);
        match depth {
            0 => scene.launch(ms(1)),
            _ => span!("inner", { descend(scene, depth - 1) }),
        }
    }
    scene(|scene| {
        (0..4).for_each(|_| descend(scene, 1));
        let summary = scene.summary();
        let kernels = summary.kernels().iter().map(|it| (it.label().unwrap(), it.time().count()));
        assert_eq!(Vec::from_iter(kernels), [("outer", 4)]);
    });
}

/// Only the real clock has a fast path. The bound holds at any speed.
#[test]
fn a_long_poll_gets_its_idle_time_on_a_thread_that_only_polls() {
    simulated_child().driver(rig::Driver::RealClock).run(|| {
        let gpu = rig::Gpu::new();
        let stream = gpu.non_blocking_stream();
        let launch = || (gpu.launch(&stream, us(10)), gpu.synchronize());
        let mut compute = Box::pin(future!("compute", async {
            pause().await;
            thread::sleep(ms(50));
        }));
        let mut poll =
            || compute.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
        assert!(poll().is_pending());
        devspan::set_kernels(true).unwrap();
        launch();
        assert!(poll().is_ready());
        launch();
        let summary = devspan::take_summary();
        assert!(activity(&summary, "compute").idle() >= ms(45), "{summary}");
    });
}
