//! A device gets what its quirks ask for, and nothing that only CUDA needs.

use std::sync::{Arc, Barrier, mpsc};
use std::thread;

use devspan::{Profiler, span};
use rig::{ms, us};

use crate::fake::Fake;
use crate::support::*;

#[test]
fn only_a_device_with_a_shortest_launch_shares_events() {
    for (shortest_launch, records) in [(None, 20), (Some(us(1)), 11)] {
        let (fake, stream) = Fake::with_quirks(|quirks| quirks.shortest_launch = shortest_launch);
        let _scope = (Profiler::with_clock("test", || 0).enter(), stream.make_current());
        (0..10).for_each(|_| span!("phase", { fake.launch(1) }));
        assert_eq!(device_time(&devspan::take_summary(), "phase"), Some(ms(10)));
        assert_eq!(fake.state().records, records);
    }
}

#[test]
fn work_between_two_spans_belongs_to_neither_however_little_host_time_passes() {
    let (fake, stream) = Fake::with_stream();
    let _scope = (Profiler::with_clock("test", || 0).enter(), stream.make_current());
    for _ in 0..3 {
        span!("phase", { fake.launch(1) });
        fake.launch(100);
    }
    assert_eq!(device_time(&devspan::take_summary(), "phase"), Some(ms(3)));
}

fn nest(depth: u32) {
    span!("span");
    if depth > 1 {
        nest(depth - 1);
    }
}

#[test]
fn spans_never_exceed_a_few_launch_slots() {
    let mut excesses = Vec::new();
    for (slots, depth) in (1..=40).flat_map(|slots| [1, 3, 60].map(|depth| (slots, depth))) {
        let (fake, stream) = Fake::with_quirks(|quirks| quirks.launch_slots = Some(slots));
        on(&stream, || {
            (0..120 / depth).for_each(|_| nest(depth));
            let records = fake.state().records;
            excesses.extend((records > slots.into()).then_some((slots, depth, records)));
            let summary = devspan::take_summary();
            let row = summary.get("span").unwrap();
            assert_eq!(row.device().map_or(0, |it| it.count()) + row.untimed().dropped(), 120);
        });
    }
    assert_eq!(excesses, [], "slots, depth and records");
}

#[test]
fn a_device_with_a_few_launch_slots_is_timed_again_once_it_has_caught_up() {
    // A span needs two slots.
    let is_timed_again = |&slots: &u32| {
        let (fake, stream) = Fake::with_quirks(|quirks| quirks.launch_slots = Some(slots));
        on(&stream, || {
            (0..100).for_each(|_| nest(2));
            fake.state().reached = u64::MAX;
            (0..100).for_each(|_| span!("later", { fake.launch(1) }));
            device_time(&devspan::take_summary(), "later") == Some(ms(100))
        })
    };
    assert_eq!(Vec::from_iter((2..=40).filter(|slots| !is_timed_again(slots))), [0; 0]);
}

#[test]
fn a_reader_is_not_held_by_another_threads_record_that_is_blocked() {
    for blocks_at_end in [false, true] {
        let (fake, stream) = Fake::with_quirks(|quirks| quirks.launch_slots = Some(1_024));
        let gate = Arc::new(Barrier::new(2));
        let block_if = |is_now: bool| fake.state().gate = is_now.then(|| gate.clone());
        on(&stream, || {
            let (context, (send, read)) = (devspan::context(), mpsc::channel());
            let record = || {
                span!("before", { fake.launch(5) });
                block_if(!blocks_at_end);
                span!("blocked", { block_if(blocks_at_end) });
            };
            let reader = || {
                devspan::totals();
                send.send(devspan::take_summary()).unwrap();
            };
            let summary = thread::scope(|threads| {
                threads.spawn(|| context.run(record));
                gate.wait();
                threads.spawn(|| context.run(reader));
                let summary = read.recv_timeout(ms(10_000));
                gate.wait();
                summary.expect("the reader was held")
            });
            assert_eq!(device_time(&summary, "before"), Some(ms(5)));
            assert_eq!(device_time(&devspan::take_summary(), "blocked"), Some(ms(0)));
        });
    }
}
