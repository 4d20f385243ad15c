//! Memory stays bounded and the host runs on, however far behind the device or the reader is.

use devspan::span;
use rig::{ms, us};

use crate::support::*;

#[test]
fn a_server_that_never_reads_is_timed_with_a_bounded_number_of_events() {
    scene(|scene| {
        let serve = |requests| {
            for request in 0..requests {
                span!("request", { scene.kernel(us(2)) });
                if request % 50 == 0 {
                    scene.synchronize();
                }
            }
            rig::sim().map(|sim| sim.live_events())
        };
        let (early, late) = (serve(2_000), serve(18_000));
        assert!(early.zip(late).is_none_or(|(early, late)| late <= early + 64 && late < 2_000));
        assert_eq!(fates(&devspan::take_summary(), "kernel"), "20000 timed");
    });
}

#[test]
fn spans_on_a_stalled_stream_are_dropped_before_they_fill_its_launch_queue() {
    scene(|scene| {
        for (kind, cuda) in scene.gpu.streams() {
            let _current = stream_of(&cuda).make_current();
            scene.gpu.launch(&cuda, ms(1_000));
            let began = rig::now_ns();
            without_waiting(|| {
                span!("parent");
                (0..5_000).for_each(|_| span!("span", {}));
                // The program still has room for launches of its own.
                (0..50).for_each(|_| scene.gpu.launch(&cuda, us(1)));
            });
            assert!(rig::since(began) < ms(900), "{kind}");

            let summary = devspan::take_summary();
            let spans = row(&summary, "span");
            assert!((400..900).contains(&timed(spans)), "{kind}: {summary}");
            assert_eq!(timed(spans) + spans.untimed().dropped(), 5_000);
            assert_eq!(fates(&summary, "parent"), "1 timed");

            span!("recovered", {});
            assert_eq!(fates(&devspan::take_summary(), "recovered"), "1 timed");
        }
    });
}

#[test]
fn threads_that_share_a_stalled_stream_and_deep_recursion_do_not_fill_it_either() {
    fn descend(depth: u32) {
        span!("span");
        if depth > 1 {
            descend(depth - 1);
        }
    }
    scene(|scene| {
        scene.launch(ms(1_000));
        let context = devspan::context();
        without_waiting(|| {
            std::thread::scope(|scope| {
                (0..4).for_each(|_| _ = scope.spawn(|| context.run(|| descend(600))));
            });
        });
        let summary = devspan::take_summary();
        let spans = row(&summary, "span");
        assert_eq!(timed(spans) + spans.untimed().dropped(), 2_400);
    });
}

#[test]
fn a_program_that_fills_the_launch_queue_itself_loses_no_time() {
    simulated("a launch queue of known size", |scene, sim| {
        for _ in 0..3_000 {
            span!("layer", { scene.kernel(us(100)) });
        }
        assert!(sim.stalls() > 0);
        assert_eq!(fates(&devspan::take_summary(), "kernel"), "3000 timed");
    });
}

#[test]
fn a_scaled_launch_queue_is_used_in_full() {
    rig::child().env("CUDA_SCALE_LAUNCH_QUEUES", "4x").run(|| {
        Scene::play(|scene| {
            rig::sim().inspect(|sim| sim.set_queue_depth(4_096));
            scene.launch(ms(500));
            without_waiting(|| (0..1_500).for_each(|_| span!("span", {})));
            assert_eq!(fates(&devspan::take_summary(), "span"), "1500 timed");
        });
    });
}

#[test]
fn no_more_than_250_000_events_are_ever_alive() {
    let child = rig::child().env("CUDA_SCALE_LAUNCH_QUEUES", "4x");
    let stall_many_streams = |scene: &Scene| {
        let sim = rig::sim().unwrap();
        sim.set_queue_depth(4_096);
        let mut streams = Vec::new();
        for _ in 0..75 {
            let cuda = scene.gpu.non_blocking_stream();
            scene.gpu.launch(&cuda, ms(100_000));
            let stream = stream_of(&cuda);
            let _current = stream.make_current();
            streams.push(stream);
            for _ in 0..1_700 {
                span!("span", {});
                rig::host_sleep(us(2));
            }
        }
        assert_eq!(sim.stalls(), 0);
        assert!((249_000..=250_000).contains(&sim.peak_events()), "{}", sim.peak_events());
        let summary = devspan::take_summary();
        let spans = row(&summary, "span");
        assert!(spans.untimed().dropped() > 0);
        assert_eq!(timed(spans) + spans.untimed().dropped(), 75 * 1_700);

        // Those streams are idle now, and must not sit on all the events.
        (0..400).for_each(|_| scene.kernel(ms(1)));
        assert_eq!(fates(&devspan::take_summary(), "kernel"), "400 timed");
    };
    child.needs_simulator("counting events").run(|| Scene::play(stall_many_streams));
}
