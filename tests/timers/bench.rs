//! `bench`.

use devspan::{ErrorKind, bench};
use rig::{ms, us};

use crate::support::*;

#[test]
fn it_leaves_out_launch_latency_and_the_first_call() {
    on_a_queue(|queue| {
        let mut length = ms(30);
        let stats = bench(&queue.stream, || {
            // A slow launch: without the gate, the device would stand idle for this long.
            rig::host_sleep(us(300));
            queue.launch(std::mem::replace(&mut length, us(100)));
        });
        let stats = stats.unwrap();
        let tolerance = if rig::on_hardware() { us(20) } else { us(1) };
        assert!(stats.mean().abs_diff(us(100)) <= tolerance, "{stats:?}");
        assert!(stats.count() >= 10 && stats.max() < ms(30), "{stats:?}");
    });
}

#[test]
fn it_takes_more_samples_of_a_noisy_kernel() {
    on_a_queue(|queue| {
        let mut rng = fastrand::Rng::with_seed(1);
        let steady = bench(&queue.stream, || queue.launch(ms(1))).unwrap();
        let noisy = bench(&queue.stream, || queue.launch(us(rng.u64(900..=1_100)))).unwrap();
        assert!(steady.count() < 300, "{steady:?}");
        assert!((500..2_000).contains(&noisy.count()), "{noisy:?}");
        assert!(noisy.mean().abs_diff(ms(1)) < us(30), "{noisy:?}");
    });
}

#[test]
fn it_stops_after_three_seconds_of_a_slow_kernel() {
    rig::child().needs_simulator("time that costs nothing").run(|| {
        let queue = Queue::new();
        assert_eq!(bench(&queue.stream, || queue.launch(ms(1_100))).unwrap().count(), 3);
    });
}

#[test]
fn many_launches_in_a_call_do_not_hang_it() {
    on_a_queue(|queue| {
        let stats = bench(&queue.stream, || (0..50).for_each(|_| queue.launch(us(4)))).unwrap();
        assert!((us(199)..us(600)).contains(&stats.mean()), "{stats:?}");
    });
}

#[test]
fn a_closure_that_waits_is_an_error_and_no_hang() {
    on_a_queue(|queue| {
        let waits = bench(&queue.stream, || {
            queue.launch(ms(20));
            queue.synchronize();
        });
        assert_fails(waits, ErrorKind::InvalidInput, "only launch in it");
    });
}
