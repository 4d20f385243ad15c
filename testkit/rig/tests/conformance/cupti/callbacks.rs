//! The subscriber, and its callbacks.

use super::api::*;
use super::client::Event::*;
use super::client::*;
use crate::support::{self, cu};
use rig::{CaptureMode, Host, ms, us};

#[test]
fn functions_have_their_published_ids() {
    traced(|_| {
        for (id, name) in [
            (17, "cuCtxSynchronize"),
            (121, "cuEventSynchronize"),
            (126, "cuStreamSynchronize"),
            (276, "cuMemcpyHtoD_v2"),
            (279, "cuMemcpyDtoHAsync_v2"),
            (307, "cuLaunchKernel"),
            (442, "cuLaunchKernel_ptsz"),
            (514, "cuGraphLaunch"),
            (652, "cuLaunchKernelEx"),
        ] {
            assert_eq!(callback_name(id).as_deref(), Some(name));
        }
    });
}

#[test]
fn each_call_is_entered_and_left_under_one_id() {
    traced(|gpu| {
        let (stream, buffer) = (gpu.non_blocking_stream(), gpu.buffer(4_096));
        forget(gpu);
        gpu.launch(&stream, us(10));
        buffer.upload(&stream, Host::Pinned);
        buffer.download(&stream, Host::Pageable);
        buffer.fill(&stream, 0);
        support::Event::finished(&stream);
        stream.synchronize().unwrap();
        gpu.synchronize();
        drop(buffer);
        let names = [
            "cuLaunchKernel",
            "cuMemcpyHtoDAsync_v2",
            "cuMemcpyDtoHAsync_v2",
            "cuMemsetD8Async",
            "cuEventSynchronize",
            "cuStreamSynchronize",
            "cuCtxSynchronize",
            "cuMemFree_v2",
            "cuMemFreeHost",
        ];
        let events = take_events();
        let ids = correlations(&events);
        assert!(ids.len() == names.len() && ids.is_sorted_by(|a, b| a < b), "{events:?}");
        let pair = |(name, id): (&str, u32)| [Enter(name.into(), id), Exit(name.into(), id, 0)];
        assert_eq!(events, Vec::from_iter(names.into_iter().zip(ids).flat_map(pair)));
    });
}

#[test]
fn an_exit_carries_the_result() {
    traced(|gpu| {
        let status = cu!(cuMemsetD8Async(8, 0, 1, rig::raw::LEGACY));
        assert_ne!(status, 0);
        assert!(matches!(take_events()[..], [Enter(..), Exit(_, _, seen)] if seen == status));
        gpu.synchronize();
        assert_eq!(take_records(), []);
    });
}

#[test]
fn there_is_one_subscriber() {
    traced(|_| assert_eq!(subscribe(), Err(39)));
}

#[test]
fn ids_restart_after_unsubscribing() {
    rig::with_cupti(|| {
        let Some((gpu, handle)) = traced_gpu() else { return };
        let stream = gpu.legacy_stream();
        for _ in 0..100 {
            gpu.launch(&stream, us(1));
        }
        let before = *correlations(&take_events()).last().unwrap();
        switch(handle, false);
        assert_eq!(cuptiUnsubscribe(handle), 0);
        switch(subscribe().unwrap(), true);
        gpu.launch(&stream, us(1));
        assert!(correlations(&take_events())[0] < before);
    });
}

#[test]
fn nothing_is_seen_while_switched_off() {
    rig::with_cupti(|| {
        let Some((gpu, handle)) = traced_gpu() else { return };
        switch(handle, false);
        gpu.launch(&gpu.legacy_stream(), us(1));
        gpu.synchronize();
        assert_eq!((take_events(), take_records()), (vec![], vec![]));
    });
}

#[test]
fn a_captured_launch_makes_a_node_and_no_record() {
    traced(|gpu| {
        let stream = gpu.non_blocking_stream();
        forget(gpu);
        rig::begin_capture(&stream, CaptureMode::Global);
        gpu.launch(&stream, ms(1));
        let [Enter(..), NodeCreated(captured), Exit(..)] = take_events()[..] else {
            panic!("no node was made inside the launch");
        };
        let _graph = rig::end_capture(&stream).unwrap();
        let events = take_events();
        let is_copy = |event: &_| match *event {
            NodeCloned { node, original } => original == captured && node != captured,
            _ => false,
        };
        assert!(events.iter().any(is_copy), "{events:?}");
        assert!(events.iter().any(|event| matches!(event, NodeCreated(_))), "{events:?}");
        gpu.synchronize();
        assert_eq!(take_records(), []);
    });
}
