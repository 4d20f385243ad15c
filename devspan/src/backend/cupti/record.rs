//! Reads one of CUPTI's records of a kernel, a copy or a fill into plain data.

use std::ffi::{CStr, c_char};

use super::abi;
use super::kernel_names::{KernelName, KernelNames};

#[derive(Clone, Copy)]
pub struct Record {
    /// In nanoseconds. CUPTI gives 0 for both if it does not know them.
    pub start: u64,
    pub end: u64,
    pub correlation: u32,
    pub device: u32,
    pub stream: u32,
    /// 0, unless it ran in the replay of a graph.
    pub graph_node: u64,
    pub work: Work,
}

#[derive(Clone, Copy)]
pub enum Work {
    Kernel(&'static KernelName),
    Copy { bytes: u64, is_pageable: bool, is_pinned: bool },
    Fill,
}

impl Record {
    pub(super) const KINDS: [abi::Layout; 4] = [abi::KERNEL, abi::COPY, abi::PEER_COPY, abi::FILL];

    /// Absent for a kind that another user of CUPTI has asked for.
    ///
    /// # Safety
    ///
    /// `at` is a record in a buffer that is being delivered.
    pub(super) unsafe fn read(at: *const u8, names: &mut KernelNames) -> Option<Self> {
        // SAFETY: the offsets are those of the record's kind, and a name is null or a C string.
        unsafe {
            let kind: u32 = field(at, abi::KIND);
            let layout = Self::KINDS.iter().find(|layout| layout.kind == kind)?;
            let work = if kind == abi::KERNEL.kind {
                let name: *const c_char = field(at, abi::NAME);
                Work::Kernel(names.of(if name.is_null() {
                    c"(unnamed)"
                } else {
                    CStr::from_ptr(name)
                }))
            } else if kind == abi::FILL.kind {
                Work::Fill
            } else {
                let memory: [u8; 2] =
                    [field(at, abi::SOURCE_MEMORY), field(at, abi::DESTINATION_MEMORY)];
                let [is_pageable, is_pinned] =
                    [abi::MEMORY_PAGEABLE, abi::MEMORY_PINNED].map(|kind| memory.contains(&kind));
                Work::Copy { bytes: field(at, abi::BYTES), is_pageable, is_pinned }
            };
            Some(Self {
                start: field(at, abi::START),
                end: field(at, abi::END),
                correlation: field(at, layout.correlation),
                device: field(at, layout.device),
                stream: field(at, layout.stream),
                graph_node: field(at, layout.graph_node),
                work,
            })
        }
    }

    pub fn has_times(&self) -> bool {
        0 < self.start && self.start <= self.end
    }

    pub fn is_communication(&self) -> bool {
        matches!(self.work, Work::Kernel(name) if name.is_communication)
    }
}

/// # Safety
///
/// There is a `T` at this `offset` from `start`.
pub(super) unsafe fn field<T>(start: *const u8, offset: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { start.add(offset).cast::<T>().read_unaligned() }
}
