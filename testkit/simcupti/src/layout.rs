//! Writes activity records with the sizes and field offsets that each version of CUPTI has.

use crate::version::*;
use simlink::{Activity, Memory, Record};

pub const COPY: u32 = 1;
pub const FILL: u32 = 2;
pub const KERNEL: u32 = 10;
pub const PEER_COPY: u32 = 22;

pub fn kind(activity: &Activity) -> u32 {
    match activity {
        Activity::Kernel { .. } => KERNEL,
        Activity::Copy { .. } => COPY,
        Activity::PeerCopy { .. } => PEER_COPY,
        Activity::Fill { .. } => FILL,
    }
}

pub fn size(kind: u32) -> Option<usize> {
    Some(match (kind, version()) {
        (KERNEL, V13_4..) => 248,
        (KERNEL, V13_3..) => 232,
        (KERNEL, V13_1..) => 224,
        (KERNEL, V13_0..) => 216,
        (KERNEL, _) => 208,
        (COPY, V13_4..) | (PEER_COPY, V13_5..) => 112,
        (COPY, V12_8..) | (PEER_COPY, _) => 96,
        (FILL, V13_4..) => 104,
        (COPY | FILL, _) => 88,
        _ => return None,
    })
}

fn direction(from: Memory, to: Memory) -> u8 {
    let is_host = |memory| matches!(memory, Memory::Pageable | Memory::Pinned);
    match (is_host(from), is_host(to)) {
        (true, false) => 1,
        (false, true) => 2,
        (false, false) => 8,
        (true, true) => 9,
    }
}

/// Writes `record` at the start of `to` and gives its size, if it fits.
pub fn write(record: &Record, to: &mut [u8]) -> Option<usize> {
    const PEER_TO_PEER: u8 = 10;
    const DEVICE: u8 = Memory::Device as u8;
    let kind = kind(&record.activity);
    let to = to.get_mut(..size(kind)?)?;
    // Not zeros, which would hide the reading of a field that is not modelled.
    to.fill(0xcd);
    let mut put = |at: usize, bytes: &[u8]| to[at..][..bytes.len()].copy_from_slice(bytes);
    put(0, &kind.to_ne_bytes());
    put(16, &record.time.start.to_ne_bytes());
    put(24, &record.time.end.to_ne_bytes());
    let (correlation, device, node, graph) = match record.activity {
        Activity::Kernel { name } => {
            put(104, &(name.as_ptr() as usize).to_ne_bytes());
            (92, 40, 144, 156)
        }
        Activity::Copy { bytes, from, to } => {
            put(4, &[direction(from, to), from as u8, to as u8]);
            put(8, &bytes.to_ne_bytes());
            (44, 32, 64, 72)
        }
        Activity::PeerCopy { bytes, from_device, to_device } => {
            put(4, &[PEER_TO_PEER, DEVICE, DEVICE]);
            put(8, &bytes.to_ne_bytes());
            put(44, &from_device.to_ne_bytes());
            put(52, &to_device.to_ne_bytes());
            (60, 32, 72, 80)
        }
        Activity::Fill { bytes } => {
            put(8, &bytes.to_ne_bytes());
            put(50, &u16::from(DEVICE).to_ne_bytes());
            (44, 32, 64, 72)
        }
    };
    put(correlation, &record.correlation.to_ne_bytes());
    put(device, &record.device.to_ne_bytes());
    put(device + 4, &record.context.to_ne_bytes());
    put(device + 8, &record.stream.to_ne_bytes());
    put(node, &record.graph_node.to_ne_bytes());
    put(graph, &((record.graph_node >> 32) as u32).to_ne_bytes());
    Some(to.len())
}
