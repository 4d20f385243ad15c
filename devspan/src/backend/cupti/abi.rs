//! CUPTI's numbers, and the offsets in bytes of the fields that devspan reads. They are the same
//! from 12.0 to 13.x, and `checks/cupti` compares them with NVIDIA's headers.

/// Results.
pub const NOT_INITIALIZED: i32 = 15;
pub const VIRTUALIZED_DEVICE_NOT_SUPPORTED: i32 = 33;
pub const INSUFFICIENT_PRIVILEGES: i32 = 35;
pub const MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED: i32 = 39;
pub const CONFIDENTIAL_COMPUTING_NOT_SUPPORTED: i32 = 41;

/// Domains of callbacks, and the callbacks in them. That of the state is there from 12.2.
pub const DOMAIN_DRIVER_API: u32 = 1;
pub const DOMAIN_RESOURCE: u32 = 3;
pub const DOMAIN_STATE: u32 = 6;
pub const RESOURCE_GRAPHNODE_CREATED: u32 = 13;
pub const RESOURCE_GRAPHNODE_CLONED: u32 = 20;
pub const STATE_FATAL_ERROR: u32 = 1;
/// No driver function has this number, or a higher one.
pub const DRIVER_FUNCTIONS: usize = 2_048;

/// `CUpti_CallbackData`.
pub const CALLBACK_SITE: usize = 0;
pub const CALLBACK_RETURN_VALUE: usize = 24;
pub const CALLBACK_CORRELATION: usize = 64;
pub const API_ENTER: u32 = 0;

/// `CUpti_ResourceData`, and the `CUpti_GraphData` that it leads to.
pub const RESOURCE_DESCRIPTOR: usize = 16;
pub const GRAPH_NODE: usize = 16;
pub const GRAPH_ORIGINAL_NODE: usize = 24;

/// Where one kind of record has the fields that differ from kind to kind.
pub struct Layout {
    pub kind: u32,
    pub correlation: usize,
    pub device: usize,
    pub stream: usize,
    pub graph_node: usize,
}

pub const KERNEL: Layout =
    Layout { kind: 10, correlation: 92, device: 40, stream: 48, graph_node: 144 };
pub const COPY: Layout =
    Layout { kind: 1, correlation: 44, device: 32, stream: 40, graph_node: 64 };
pub const PEER_COPY: Layout =
    Layout { kind: 22, correlation: 60, device: 32, stream: 40, graph_node: 72 };
pub const FILL: Layout =
    Layout { kind: 2, correlation: 44, device: 32, stream: 40, graph_node: 64 };

/// Of all four kinds.
pub const KIND: usize = 0;
pub const START: usize = 16;
pub const END: usize = 24;
/// Of a kernel.
pub const NAME: usize = 104;
/// Of both kinds of copy. The kinds of memory take a byte each.
pub const SOURCE_MEMORY: usize = 5;
pub const DESTINATION_MEMORY: usize = 6;
pub const BYTES: usize = 8;
pub const MEMORY_PAGEABLE: u8 = 1;
pub const MEMORY_PINNED: u8 = 2;
/// No record of these kinds is longer.
pub const LONGEST_RECORD: usize = 320;
