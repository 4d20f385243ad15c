//! A *slot* carries one timestamp to the host: a query that the device writes, and a buffer that
//! the value is copied to and read from. Slots are pooled.

use std::sync::{Mutex, MutexGuard, PoisonError};

use devspan::{Error, ErrorKind};
use wgpu::{BufferUsages, QUERY_SET_MAX_QUERIES, QUERY_SIZE};

use crate::gpu::Gpu;

const LABEL: Option<&str> = Some("devspan");
const BYTES: u64 = QUERY_SIZE as u64;

/// It is in use only from the submission until the value has been read.
pub struct Slot {
    query: u32,
    /// Each slot has its own, since the device cannot write to any part of a mapped buffer.
    pub readback: wgpu::Buffer,
    /// The ticks that it held last time, or 0.
    pub previous: u64,
}

/// The slots of one queue. They are made on demand, and share one query set.
pub struct Slots {
    queries: wgpu::QuerySet,
    /// Queries cannot be resolved straight into a buffer that the host maps.
    resolved: wgpu::Buffer,
    stock: Mutex<Stock>,
}

#[derive(Default)]
struct Stock {
    idle: Vec<Slot>,
    /// The queries whose buffer could not be made.
    without_buffer: Vec<u32>,
    made: u32,
}

impl Stock {
    /// A query that no slot has.
    fn take_query(&mut self) -> Option<u32> {
        if self.without_buffer.is_empty() && self.made < QUERY_SET_MAX_QUERIES {
            self.made += 1;
            return Some(self.made - 1);
        }
        self.without_buffer.pop()
    }
}

impl Slots {
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        gpu.checked(|device| Self {
            queries: device.create_query_set(&wgpu::QuerySetDescriptor {
                label: LABEL,
                ty: wgpu::QueryType::Timestamp,
                count: QUERY_SET_MAX_QUERIES,
            }),
            resolved: buffer(device, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            stock: Mutex::default(),
        })
    }

    pub fn take(&self, gpu: &Gpu) -> Result<Slot, Error> {
        let query = {
            let mut stock = lock(&self.stock);
            if let Some(slot) = stock.idle.pop() {
                return Ok(slot);
            }
            stock.take_query().ok_or_else(|| {
                let message = format!(
                    "{QUERY_SET_MAX_QUERIES} timestamps are waiting on {}: let it catch up first",
                    gpu.name()
                );
                Error::new(ErrorKind::TooManyEvents, message)
            })?
        };
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let readback = gpu
            .checked(|device| buffer(device, usage))
            .inspect_err(|_| lock(&self.stock).without_buffer.push(query))?;
        Ok(Slot { query, readback, previous: 0 })
    }

    pub fn give_back(&self, slot: Slot) {
        lock(&self.stock).idle.push(slot);
    }

    /// The commands that leave the time in the slot's buffer.
    pub fn encode(&self, gpu: &Gpu, slot: &Slot) -> Result<wgpu::CommandBuffer, Error> {
        gpu.checked(|device| {
            let mut encoder =
                device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: LABEL });
            encoder.write_timestamp(&self.queries, slot.query);
            encoder.resolve_query_set(&self.queries, slot.query..slot.query + 1, &self.resolved, 0);
            encoder.copy_buffer_to_buffer(&self.resolved, 0, &slot.readback, 0, BYTES);
            encoder.finish()
        })
    }
}

fn buffer(device: &wgpu::Device, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: LABEL,
        size: BYTES,
        usage,
        mapped_at_creation: false,
    })
}

/// No lock is held across a submission or a poll, whose callbacks may use the stream again.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
