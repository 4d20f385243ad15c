//! A GPU and a stream on it.

use std::sync::Arc;
use std::time::Duration;

use devspan::{Error, ErrorKind, Stream};
use rig::cudarc::driver::CudaStream;
use rig::{Driver, Gpu};

pub struct Queue {
    pub gpu: Gpu,
    pub cuda: Arc<CudaStream>,
    pub stream: Stream,
}

impl Queue {
    /// A non-blocking stream of its own.
    pub fn new() -> Self {
        Self::of(Gpu::non_blocking_stream)
    }

    pub fn of(kind: fn(&Gpu) -> Arc<CudaStream>) -> Self {
        let gpu = Gpu::new();
        let cuda = kind(&gpu);
        Self { stream: Stream::from_cudarc(&cuda).unwrap(), gpu, cuda }
    }

    pub fn launch(&self, length: Duration) {
        self.gpu.launch(&self.cuda, length);
    }

    pub fn synchronize(&self) {
        self.cuda.synchronize().unwrap();
    }
}

#[track_caller]
pub fn on_a_queue(body: impl FnOnce(&Queue)) {
    rig::isolated(|| body(&Queue::new()));
}

/// For gates, which hold a stream for a span of real time.
#[track_caller]
pub fn in_real_time(body: impl FnOnce(&Queue)) -> Option<rig::Output> {
    rig::child().driver(Driver::RealClock).run(|| body(&Queue::new()))
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T, Error>, kind: ErrorKind, remedy: &str) {
    let error = result.err().expect("it should have failed");
    assert!(error.kind() == kind && error.to_string().contains(remedy), "{error:?}");
}
