//! What NVIDIA does not document about CUPTI, probed as in [`crate::assumptions`].

use super::api::*;
use super::client::*;
use crate::assumptions::probe_in;
use crate::support;
use rig::{CaptureMode, Gpu, Host, ms, us};
use std::fmt::Display;
use std::time::Duration;

fn probe_gpu<G, T: Display>(
    name: &str,
    assumed: &str,
    open: fn() -> Option<G>,
    observe: impl FnOnce(G) -> T,
) {
    probe_in(rig::child().cupti(), &format!("cupti-{name}"), assumed, || {
        if let Some(opened) = open() {
            println!("{}", observe(opened));
        }
    });
}

fn probe<T: Display>(name: &str, assumed: &str, observe: impl FnOnce(&Gpu) -> T) {
    probe_gpu(name, assumed, traced_gpu, |(gpu, _)| observe(&gpu));
}

/// Queues a kernel, two copies and a fill after `prepare`, and says which calls led to a record.
fn calls_with_records(gpu: &Gpu, prepare: impl FnOnce()) -> String {
    let (stream, buffer) = (gpu.non_blocking_stream(), gpu.buffer(1 << 20));
    prepare();
    forget(gpu);
    gpu.launch(&stream, us(10));
    buffer.upload(&stream, Host::Pinned);
    buffer.download(&stream, Host::Pageable);
    buffer.fill(&stream, 0);
    let ids = correlations(&take_events());
    gpu.synchronize();
    let records = take_records();
    let has_record = |&id: &u32| id != 0 && records.iter().any(|seen| seen.correlation == id);
    let works = ["kernel", "upload", "download", "fill"].into_iter().zip(ids);
    let found = works.filter(|(_, id)| has_record(id)).map(|(work, _)| work);
    format!("[{}]", Vec::from_iter(found).join(", "))
}

const ALL_WORK: &str = "[kernel, upload, download, fill]";

#[test]
fn correlation_with_callbacks_alone() {
    probe("correlates-without-api-records", ALL_WORK, |gpu| calls_with_records(gpu, || ()));
}

#[test]
fn attaching_after_the_context_exists() {
    probe_gpu("sees-after-late-attach", ALL_WORK, open_gpu, |gpu| {
        calls_with_records(&gpu, || _ = attach())
    });
}

#[test]
fn the_limits_of_a_buffer() {
    let fullest = |name, assumed, limits| {
        probe(name, assumed, |gpu| {
            let mut log = log();
            (log.buffer_bytes, log.max_records) = limits;
            drop(log);
            for _ in 0..200 {
                gpu.launch(&gpu.legacy_stream(), us(1));
            }
            gpu.synchronize();
            let counts = Vec::from_iter(flush().iter().map(|delivery| delivery.records.len()));
            let most = counts.iter().max().unwrap_or(&0);
            format!("{} of 200, at most {most} a buffer", counts.iter().sum::<usize>())
        });
    };
    fullest("records-with-a-limit-of-8", "200 of 200, at most 8 a buffer", (1 << 20, 8));
    fullest("records-in-4-kib", "200 of 200, at most 18 a buffer", (4 << 10, 0));
}

#[test]
fn the_delay_under_continuous_launching() {
    let longest = |name, assumed, max_records| {
        probe(name, assumed, |gpu| {
            log().max_records = max_records;
            let stream = gpu.non_blocking_stream();
            let mut longest = 0;
            let mut collect = || {
                let ends = take_records().into_iter().map(|seen| seen.end);
                longest = ends.fold(longest, |longest, end| now().saturating_sub(end).max(longest));
            };
            // The device is always a kernel behind, so no flush finds it idle.
            for _ in 0..200 {
                let previous = support::Event::recorded(&stream);
                gpu.launch(&stream, ms(1));
                assert_eq!(previous.synchronize(), 0);
                collect();
            }
            gpu.synchronize();
            collect();
            format!("{} ms", (longest + 500_000) / 1_000_000)
        });
    };
    longest("delay-of-1-ms-kernels-in-1-mib", "199 ms", 0);
    longest("delay-of-1-ms-kernels-8-a-buffer", "7 ms", 8);
}

#[test]
fn the_node_ids_of_a_replay() {
    probe("replayed-nodes", "[clone, clone]", |gpu| {
        let stream = gpu.non_blocking_stream();
        forget(gpu);
        rig::begin_capture(&stream, CaptureMode::Global);
        for _ in 0..2 {
            gpu.launch(&stream, us(10));
        }
        let captured = take_events();
        let graph = rig::end_capture(&stream).unwrap();
        graph.launch();
        gpu.synchronize();
        let later = take_events();
        let is_captured = |node| captured.contains(&Event::NodeCreated(node));
        let is_clone = |id| {
            later.iter().any(|event| match *event {
                Event::NodeCloned { node, original } => node == id && is_captured(original),
                _ => false,
            })
        };
        let origin = |seen: Seen| match seen.node {
            node if is_clone(node) => "clone".into(),
            node if is_captured(node) => "original".into(),
            node => format!("{node:#x} after {captured:x?} and {later:x?}"),
        };
        format!("[{}]", Vec::from_iter(take_records().into_iter().map(origin)).join(", "))
    });
}

/// The best of several rounds of empty kernels, until the device has run them.
fn cost_of_a_launch(gpu: &Gpu) -> Duration {
    const LAUNCHES: u32 = 500;
    let stream = gpu.non_blocking_stream();
    let round = |_| {
        let began = rig::now_ns();
        for _ in 0..LAUNCHES {
            gpu.launch(&stream, Duration::ZERO);
        }
        gpu.synchronize();
        rig::since(began) / LAUNCHES
    };
    (0..9).map(round).min().unwrap()
}

#[test]
fn the_overhead_left_after_disabling() {
    let assumed = "4.0µs before, 4.0µs traced, 4.0µs disabled, 4.0µs unsubscribed";
    probe_gpu("launch-cost", assumed, open_gpu, |gpu| {
        let before = cost_of_a_launch(&gpu);
        let handle = attach();
        let traced = cost_of_a_launch(&gpu);
        switch(handle, false);
        forget(&gpu);
        let disabled = cost_of_a_launch(&gpu);
        assert_eq!(cuptiUnsubscribe(handle), 0);
        let after = cost_of_a_launch(&gpu);
        format!(
            "{before:.1?} before, {traced:.1?} traced, {disabled:.1?} disabled, {after:.1?} unsubscribed"
        )
    });
}
