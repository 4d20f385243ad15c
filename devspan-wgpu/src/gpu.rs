//! The application's device and queue. wgpu would hand the errors of devspan's calls to the
//! application's error handler, or panic. Here they are caught and returned instead.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use devspan::{Error, ErrorKind};
use wgpu::wgt::PollType;
use wgpu::{ErrorFilter, wgc};

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// `wgpu::Device` panics when a poll finds it lost, and tells of a loss only through its one
    /// callback, which is the application's.
    core: Arc<wgc::device::Device>,
}

impl Gpu {
    pub fn new(device: &wgpu::Device) -> Result<Self, Error> {
        let core = device.as_core().ok_or_else(|| {
            Error::new(ErrorKind::Unsupported, "only wgpu's native back ends can be timed")
        })?;
        let queue = core.get_queue().map(wgpu::Queue::from_core).ok_or_else(|| {
            Error::new(ErrorKind::InvalidInput, "the queue of this wgpu device has been dropped")
        })?;
        let gpu = Self { device: device.clone(), queue, core };
        gpu.expect_alive().map(|()| gpu)
    }

    pub fn name(&self) -> String {
        format!("wgpu/{}", self.device.adapter_info().name)
    }

    pub fn expect_alive(&self) -> Result<(), Error> {
        self.core.is_valid().then_some(()).ok_or_else(|| self.lost())
    }

    /// Runs the callbacks of finished work, ours and the application's. It does not wait.
    pub fn poll(&self) -> Result<(), Error> {
        self.core.poll(PollType::Poll).map_err(|_| self.lost())?;
        self.expect_alive()
    }

    /// Waits for all work so far.
    pub fn synchronise(&self) -> Result<(), Error> {
        // Writes to buffers and textures are held back until a submission.
        self.queue.submit([]);
        self.core.poll(PollType::wait_indefinitely()).map_err(|_| self.lost())?;
        self.expect_alive()
    }

    /// Returns the errors of `make`, which wgpu would hand to the application or panic with.
    ///
    /// `make` must not submit or poll, or the errors of the application's callbacks end up here.
    pub fn checked<T>(&self, make: impl FnOnce(&wgpu::Device) -> T) -> Result<T, Error> {
        let push = |filter| self.device.push_error_scope(filter);
        let outer = push(ErrorFilter::Validation);
        let middle = push(ErrorFilter::Internal);
        let inner = push(ErrorFilter::OutOfMemory);
        let made = make(&self.device);
        let errors = [inner, middle, outer].map(|scope| at_once(scope.pop()));
        self.expect_alive()?;
        match errors.into_iter().flatten().next() {
            Some(error) => Err(Error::new(ErrorKind::Device, error.to_string())),
            None => Ok(made),
        }
    }

    fn lost(&self) -> Error {
        Error::new(ErrorKind::DeviceLost, format!("{} has been lost or destroyed", self.name()))
    }
}

/// Native back ends have the answer ready.
fn at_once<T>(future: impl Future<Output = Option<T>>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(answer) => answer,
        Poll::Pending => None,
    }
}
