//! When buffers are requested, and when they come back.

use super::api::*;
use super::client::*;
use crate::support::{elsewhere, gate};
use rig::{ms, us};
use std::thread;

#[test]
fn an_unfinished_record_withholds_its_buffer() {
    traced(|gpu| {
        let stream = gpu.non_blocking_stream();
        forget(gpu);
        gpu.launch(&stream, us(10));
        stream.synchronize().unwrap();
        let open = gate(&stream);
        gpu.launch(&stream, us(10));
        assert_eq!(take_records(), []);
        drop(open);
        gpu.synchronize();
        assert_eq!(take_records().len(), 2);
    });
}

#[test]
fn many_threads_lose_and_repeat_no_record() {
    traced(|gpu| {
        log().buffer_bytes = 16 << 10;
        thread::scope(|scope| {
            for stream in [(); 4].map(|()| gpu.non_blocking_stream()) {
                scope.spawn(move || (0..500).for_each(|_| gpu.launch(&stream, us(1))));
            }
        });
        let launch = |event| match event {
            Event::Enter(name, id) if name == "cuLaunchKernel" => Some(id),
            _ => None,
        };
        let mut launches = Vec::from_iter(take_events().into_iter().filter_map(launch));
        launches.sort();
        gpu.synchronize();
        assert_eq!(launches.len(), 2_000);
        assert_eq!(Vec::from_iter(take_records().iter().map(|seen| seen.correlation)), launches);
    });
}

#[test]
fn threads_have_their_own_buffers_from_version_13() {
    for (version, buffers) in [("28", 1), ("130000", 2)] {
        traced_in(simulated().env("SIMCUPTI_VERSION", version), |gpu| {
            let launch = || {
                gpu.launch(&gpu.legacy_stream(), us(1));
                thread::current().id()
            };
            let threads = [launch(), elsewhere(launch)];
            assert_eq!(log().requesters, threads[..buffers]);
            assert_eq!(sim().outstanding_bytes(), (buffers as u64) << 20);
            gpu.synchronize();
            assert_eq!((flush().len(), sim().outstanding_bytes()), (buffers, 0));
        });
    }
}

#[test]
fn records_and_buffers_come_out_of_order() {
    traced_in(simulated(), |gpu| {
        log().max_records = 4;
        sim().set_withholding(true);
        for _ in 0..8 {
            gpu.launch(&gpu.legacy_stream(), us(1));
        }
        gpu.synchronize();
        sim().set_withholding(false);
        let [first, second] = &flush()[..] else { panic!("not two buffers") };
        assert!(!first.records.is_sorted_by_key(|seen| seen.start));
        assert!(first.records[0].start > second.records[0].start);
    });
}

#[test]
fn the_worker_delivers_only_full_buffers() {
    traced_in(simulated(), |gpu| {
        log().max_records = 2;
        for _ in 0..3 {
            gpu.launch(&gpu.legacy_stream(), us(1));
        }
        gpu.synchronize();
        while log().deliveries.is_empty() {
            thread::sleep(ms(1));
        }
        let here = |delivery: &Delivery| delivery.thread == thread::current().id();
        let seen = Vec::from_iter(flush().iter().map(|one| (one.records.len(), here(one))));
        assert_eq!(seen, [(2, false), (1, true)]);
    });
}

#[test]
fn neither_a_timestamp_nor_a_flush_moves_the_virtual_clock() {
    traced_in(simulated(), |gpu| {
        gpu.launch(&gpu.legacy_stream(), ms(1));
        let before = rig::now_ns();
        assert_eq!(take_records(), []);
        assert_eq!([now(), rig::now_ns()], [before; 2]);
        rig::host_sleep(ms(1));
        assert_eq!(take_records().len(), 1);
    });
}

#[test]
fn another_thread_can_flush_while_an_exit_handler_waits() {
    extern "C" fn at_exit() {
        thread::spawn(|| println!("{} record", take_records().len())).join().unwrap();
    }
    let output = simulated().run(|| {
        // SAFETY: the handler lives for ever.
        unsafe { libc::atexit(at_exit) };
        let (gpu, _) = traced_gpu().unwrap();
        gpu.launch(&gpu.legacy_stream(), us(1));
        gpu.synchronize();
    });
    assert!(output.is_none_or(|output| output.stdout.contains("1 record")));
}

#[test]
fn a_buffer_too_small_for_a_record_drops_it() {
    traced_in(simulated(), |gpu| {
        log().buffer_bytes = 64;
        gpu.launch(&gpu.legacy_stream(), us(1));
        gpu.synchronize();
        assert_eq!((take_records(), sim().outstanding_bytes()), (vec![], 0));
        assert_eq!(get(|count| cuptiActivityGetNumDroppedRecords(0, 0, count)), Ok(1));
    });
}
