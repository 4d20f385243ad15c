//! The faults that a test can ask of the simulated CUPTI.

use super::api::*;
use super::client::*;
use rig::{Driver, Gpu, us};

fn run_three(gpu: &Gpu) -> Vec<Seen> {
    for _ in 0..3 {
        gpu.launch(&gpu.legacy_stream(), us(5));
    }
    gpu.synchronize();
    take_records()
}

fn dropped() -> usize {
    get(|count| cuptiActivityGetNumDroppedRecords(0, 0, count)).unwrap()
}

#[test]
fn dropped_records_are_counted_once() {
    traced_in(simulated(), |gpu| {
        sim().drop_records(2);
        assert_eq!((run_three(gpu).len(), dropped(), dropped()), (1, 2, 0));
    });
}

#[test]
fn times_can_be_zeroed() {
    traced_in(simulated(), |gpu| {
        sim().zero_times(2);
        let zeroed = run_three(gpu).into_iter().map(|seen| (seen.start, seen.end) == (0, 0));
        assert_eq!(Vec::from_iter(zeroed), [true, true, false]);
    });
}

#[test]
fn silence_leaves_only_the_callbacks() {
    traced_in(simulated(), |gpu| {
        sim().set_silent(true);
        assert_eq!((run_three(gpu).len(), dropped()), (0, 0));
        assert_eq!(correlations(&take_events()).len(), 4);
    });
}

#[test]
fn withheld_buffers_come_when_released() {
    traced_in(simulated(), |gpu| {
        sim().set_withholding(true);
        assert_eq!(run_three(gpu), []);
        sim().set_withholding(false);
        assert_eq!(take_records().len(), 3);
    });
}

#[test]
fn enabling_can_be_refused() {
    simulated().run(|| {
        assert!(!sim().is_subscribed());
        subscribe().unwrap();
        assert_eq!(cuptiActivityEnable(FILL), 0);
        sim().refuse_enabling(35);
        assert_eq!(cuptiActivityEnable(KERNEL), 35);
        assert_eq!((sim().is_subscribed(), sim().enabled_kinds()), (true, vec![FILL]));
    });
}

#[test]
fn subscribing_needs_a_driver_that_is_new_enough() {
    simulated().env("SIMCUDA_VERSION", "12080").run(|| assert_eq!(subscribe(), Err(15)));
    for driver in [Driver::None, Driver::Stub] {
        for (version, status) in [("26", 15), ("130000", 999)] {
            let child = simulated().driver(driver).env("SIMCUPTI_VERSION", version);
            child.run(|| assert_eq!(subscribe(), Err(status)));
        }
    }
}

#[test]
fn a_fatal_error_is_announced_from_version_12_2() {
    for (version, status, events) in [("18", 1, vec![]), ("20", 0, vec![Event::FatalError])] {
        simulated().env("SIMCUPTI_VERSION", version).run(|| {
            assert_eq!(cuptiEnableCallback(1, attach(), STATE, FATAL_ERROR), status);
            sim().raise_fatal_error();
            assert_eq!(take_events(), events);
        });
    }
}
