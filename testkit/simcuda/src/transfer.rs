//! Copies and fills. All host memory counts as pageable.

use crate::abi::Handle;
use crate::call::{call, cost};
use crate::memory::Heap;
use crate::state::Driver;
use crate::status::*;
use crate::timeline::Work;
use std::sync::Arc;

const LEGACY: Handle = 0;
/// An upload of at most this many bytes is staged; a larger one makes the host wait.
const STAGING: usize = 64 << 10;
const BUS_BYTES_PER_NS: u64 = 16;
const DEVICE_BYTES_PER_NS: u64 = 1_000;

#[derive(Clone)]
pub enum Transfer {
    Fill { to: u64, len: usize, value: u8 },
    Upload { to: u64, bytes: Arc<[u8]> },
    Copy { to: u64, from: u64, len: usize },
}

fn duration(len: usize, bytes_per_ns: u64) -> u64 {
    1_500 + len as u64 / bytes_per_ns
}

impl Transfer {
    /// Moves the bytes, and says how long the device takes to.
    pub fn run(&self, heap: &Heap) -> Outcome<u64> {
        match *self {
            Self::Fill { to, len, value } => {
                heap.access(to, len, |target| target.fill(value))?;
                Ok(duration(len, DEVICE_BYTES_PER_NS))
            }
            Self::Upload { to, ref bytes } => {
                heap.access(to, bytes.len(), |target| target.copy_from_slice(bytes))?;
                Ok(duration(bytes.len(), BUS_BYTES_PER_NS))
            }
            Self::Copy { to, from, len } => {
                let bytes = heap.access(from, len, |source| source.to_vec())?;
                heap.access(to, len, |target| target.copy_from_slice(&bytes))?;
                Ok(duration(len, DEVICE_BYTES_PER_NS))
            }
        }
    }
}

impl Driver {
    fn submit_and_wait(&mut self, stream: Handle, work: Work) -> Outcome {
        self.refuse_if_capturing(stream)?;
        self.refuse_if_unsafe()?;
        let context = self.stream(stream)?.context;
        let done = self.enqueue(stream, work, None)?;
        self.wait(context, &[done])
    }
}

fn fill(name: &'static str, to: u64, value: u8, len: usize, stream: Handle) -> Status {
    call(name, cost::LAUNCH, |driver| {
        let (stream, _) = driver.working_stream(stream)?;
        driver.heap.check_range(to, len)?;
        driver.submit(stream, Work::Transfer(Transfer::Fill { to, len, value }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8_v2(to: u64, value: u8, len: usize) -> Status {
    fill("cuMemsetD8_v2", to, value, len, LEGACY)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8Async(to: u64, value: u8, len: usize, stream: Handle) -> Status {
    fill("cuMemsetD8Async", to, value, len, stream)
}

fn copy(name: &'static str, to: u64, from: u64, len: usize, stream: Handle) -> Status {
    call(name, cost::LAUNCH, |driver| {
        let (stream, _) = driver.working_stream(stream)?;
        driver.heap.check_range(to, len)?;
        driver.heap.check_range(from, len)?;
        driver.submit(stream, Work::Transfer(Transfer::Copy { to, from, len }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoD_v2(to: u64, from: u64, len: usize) -> Status {
    copy("cuMemcpyDtoD_v2", to, from, len, LEGACY)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, len: usize, stream: Handle) -> Status {
    copy("cuMemcpyDtoDAsync_v2", to, from, len, stream)
}

/// A host buffer argument, as long as the call's length argument. Only foreign callers make one.
#[repr(transparent)]
struct HostBuffer(*mut u8);

impl HostBuffer {
    fn start(&self) -> Outcome<*mut u8> {
        Some(self.0).filter(|p| !p.is_null()).ok_or(INVALID_VALUE)
    }
}

/// Without a stream, the copy is synchronous.
fn upload(name: &'static str, to: u64, from: HostBuffer, len: usize, on: Option<Handle>) -> Status {
    call(name, cost::LAUNCH, |driver| {
        let (stream, _) = driver.working_stream(on.unwrap_or(LEGACY))?;
        driver.heap.check_range(to, len)?;
        // SAFETY: the caller gives `len` readable bytes.
        let bytes = unsafe { std::slice::from_raw_parts(from.start()?, len) }.into();
        let work = Work::Transfer(Transfer::Upload { to, bytes });
        if on.is_some() && (len <= STAGING || driver.is_capturing(stream)?) {
            driver.submit(stream, work)
        } else {
            driver.submit_and_wait(stream, work)
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyHtoD_v2(to: u64, from: HostBuffer, len: usize) -> Status {
    upload("cuMemcpyHtoD_v2", to, from, len, None)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyHtoDAsync_v2(to: u64, from: HostBuffer, len: usize, on: Handle) -> Status {
    upload("cuMemcpyHtoDAsync_v2", to, from, len, Some(on))
}

fn download(name: &'static str, to: HostBuffer, from: u64, len: usize, stream: Handle) -> Status {
    call(name, cost::LAUNCH, |driver| {
        let (stream, _) = driver.working_stream(stream)?;
        let to = to.start()?;
        driver.heap.check_range(from, len)?;
        driver.submit_and_wait(stream, Work::Busy(duration(len, BUS_BYTES_PER_NS)))?;
        driver.heap.access(from, len, |source| {
            // SAFETY: the caller gives `len` writable bytes, which cannot be the simulator's own.
            unsafe { to.copy_from_nonoverlapping(source.as_ptr(), len) }
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoH_v2(to: HostBuffer, from: u64, len: usize) -> Status {
    download("cuMemcpyDtoH_v2", to, from, len, LEGACY)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoHAsync_v2(to: HostBuffer, from: u64, len: usize, on: Handle) -> Status {
    download("cuMemcpyDtoHAsync_v2", to, from, len, on)
}
