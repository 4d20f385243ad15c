//! Raw driver calls in a form that is short to assert on.
//!
//! The tests pass only live handles, except on the simulator, where a dead one is harmless.

use rig::cudarc::driver::CudaStream;
use rig::raw::{self, Handle, Status};
use std::ffi::c_void;
use std::sync::mpsc;
use std::time::Duration;

pub const TIMED: u32 = 0;
pub const UNTIMED: u32 = 2;

/// Calls a function of `rig::raw`. With `out` among its arguments, gives what is written there.
macro_rules! cu {
    ($name:ident($($argument:expr),*)) => {{
        // SAFETY: handles are as the module says, and pointers are to the test's own variables.
        unsafe { rig::raw::$name($($argument),*) }
    }};
    (|$out:ident| $name:ident($($argument:expr),*)) => {
        rig::raw::get(|$out| $crate::support::cu!($name($($argument),*)))
    };
}
pub(crate) use cu;

pub fn handle(stream: &CudaStream) -> Handle {
    stream.cu_stream() as Handle
}

/// Lives until it is destroyed by hand, or its context goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event(pub Handle);

impl Event {
    pub fn create(flags: u32) -> Result<Self, Status> {
        cu!(|out| cuEventCreate(out, flags)).map(Self)
    }

    pub fn new() -> Self {
        Self::create(TIMED).unwrap()
    }

    pub fn recorded(stream: &CudaStream) -> Self {
        let event = Self::new();
        assert_eq!(event.record(stream), 0);
        event
    }

    pub fn finished(stream: &CudaStream) -> Self {
        let event = Self::recorded(stream);
        assert_eq!(event.synchronize(), 0);
        event
    }

    pub fn record(self, stream: &CudaStream) -> Status {
        cu!(cuEventRecord(self.0, handle(stream)))
    }

    pub fn record_external(self, stream: &CudaStream) -> Status {
        cu!(cuEventRecordWithFlags(self.0, handle(stream), 1))
    }

    pub fn hold_back(self, stream: &CudaStream) -> Status {
        cu!(cuStreamWaitEvent(handle(stream), self.0, 0))
    }

    pub fn query(self) -> Status {
        cu!(cuEventQuery(self.0))
    }

    pub fn synchronize(self) -> Status {
        cu!(cuEventSynchronize(self.0))
    }

    pub fn destroy(self) -> Status {
        cu!(cuEventDestroy_v2(self.0))
    }

    pub fn ms_until(self, end: Self) -> Result<f32, Status> {
        cu!(|out| cuEventElapsedTime(out, self.0, end.0))
    }

    /// Waits for `end`.
    pub fn time_until(self, end: Self) -> Duration {
        assert_eq!(end.synchronize(), 0);
        Duration::from_secs_f64(f64::from(self.ms_until(end).unwrap()) / 1e3)
    }
}

pub fn host_function(stream: &CudaStream, body: impl FnOnce() + Send + 'static) {
    type Body = Box<dyn FnOnce() + Send>;
    extern "C" fn run(body: *mut c_void) {
        // SAFETY: this is the box from below, and the driver calls a host function at most once.
        let body = unsafe { Box::from_raw(body.cast::<Body>()) };
        body();
    }
    let body = Box::into_raw(Box::new(Box::new(body) as Body));
    raw::check(cu!(cuLaunchHostFunc(handle(stream), run, body.cast()))).unwrap();
}

/// Holds a stream back until the result is dropped, or for `limit`.
pub fn gate_for(stream: &CudaStream, limit: Duration) -> mpsc::Sender<()> {
    let (open, opened) = mpsc::channel();
    host_function(stream, move || _ = opened.recv_timeout(limit));
    open
}

pub fn gate(stream: &CudaStream) -> mpsc::Sender<()> {
    gate_for(stream, Duration::from_secs(30))
}

/// Runs `body` on a new thread, which has no current context.
pub fn elsewhere<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(body).join().unwrap())
}

/// Runs a test that breaks the driver's rules on purpose, and checks that the simulator noticed.
#[track_caller]
pub fn illegal(body: impl FnOnce()) {
    if let Some(output) = rig::child().allow_violations().run(body) {
        assert!(rig::on_hardware() || !output.violations().is_empty());
    }
}
