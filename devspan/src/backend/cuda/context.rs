//! What devspan keeps for each CUDA context.
//!
//! Nothing is ever destroyed in the driver. A drop can happen after the context has gone, or in a
//! thread-local destructor, so events are parked for reuse and die with their context.

use std::ffi::{c_int, c_uint};
use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, OnceLock, Weak};

use super::driver::{Driver, Raw};
use super::status::{self, Failure};
use super::stream::CudaStream;
use crate::backend::locks::lock;
use crate::backend::queue::Queue;
use crate::sys::hash::QuickMap;
use crate::sys::process;

pub struct Context {
    pub driver: &'static Driver,
    pub ordinal: c_int,
    /// An idle stream of devspan's own, where an event reads the device's clock at once.
    pub clock_stream: Option<Raw>,
    pub parked_events: Mutex<Vec<Raw>>,
    raw: Raw,
    /// A context that is reset comes back at the same address, but never with the same ID.
    id: u64,
    /// It is a primary context that the program may reset without knowing that devspan uses it.
    may_be_reset: AtomicBool,
    /// The first sticky error. No call is made after it.
    ruined: OnceLock<Failure>,
    streams: Mutex<Streams>,
}

#[derive(Default)]
struct Streams {
    live: QuickMap<Raw, Weak<Queue>>,
    /// Numbers the streams for their default names.
    made: usize,
}

impl Context {
    /// # Safety
    ///
    /// `raw` is alive.
    pub unsafe fn of(driver: &'static Driver, raw: Raw) -> Result<Arc<Self>, Failure> {
        static CONTEXTS: Mutex<Vec<Arc<Context>>> = Mutex::new(Vec::new());
        static WATCHING: Once = Once::new();
        const NON_BLOCKING: c_uint = 1;

        // Exit handlers run newest first, so this one comes before the driver's own.
        WATCHING.call_once(|| process::at_exit(process::note_exiting));

        let mut id = 0;
        // SAFETY: the caller vouches for the context.
        unsafe { driver.cuCtxGetId(raw, &mut id) }?;
        let mut contexts = lock(&CONTEXTS);
        if let Some(known) = contexts.iter().find(|known| known.id == id) {
            return Ok(Arc::clone(known));
        }

        let (mut ordinal, mut stream) = (0, Raw::NULL);
        // SAFETY: the caller vouches for the context.
        let made = unsafe {
            driver.within(raw, || {
                driver.cuCtxGetDevice(&mut ordinal)?;
                Ok(driver.relaxed(|| driver.cuStreamCreate(&mut stream, NON_BLOCKING)))
            })
        }?;
        let context = Arc::new(Self {
            driver,
            ordinal,
            clock_stream: made.ok().map(|()| stream),
            parked_events: Mutex::default(),
            raw,
            id,
            may_be_reset: AtomicBool::new(false),
            ruined: OnceLock::new(),
            streams: Mutex::default(),
        });
        for gone in contexts.extract_if(.., |known| known.raw == raw) {
            gone.ruined.get_or_init(|| DESTROYED);
        }
        contexts.push(Arc::clone(&context));
        Ok(context)
    }

    /// The one queue of `stream`, however often it is handed over, so that a parent and its child
    /// know that they share it.
    ///
    /// # Safety
    ///
    /// The stream and this context are alive whenever the queue is called, except for a reset after
    /// [`expect_reset`](Self::expect_reset).
    pub unsafe fn queue(self: &Arc<Self>, stream: Raw) -> Arc<Queue> {
        let stream = if stream == Raw::NULL { Raw::LEGACY_STREAM } else { stream };
        let mut streams = lock(&self.streams);
        if let Some(queue) = streams.live.get(&stream).and_then(Weak::upgrade) {
            return queue;
        }
        let kind = match stream {
            Raw::LEGACY_STREAM => "legacy".into(),
            Raw::PER_THREAD_STREAM => "per-thread".into(),
            _ => {
                streams.made += 1;
                format!("stream{}", streams.made)
            }
        };
        let name = format!("cuda:{}/{kind}", self.ordinal);
        // SAFETY: the caller's promise is the one that `CudaStream` asks for.
        let queue = Queue::new(unsafe { CudaStream::new(Arc::clone(self), stream, name) });
        if streams.live.len() == streams.live.capacity() {
            streams.live.retain(|_, queue| queue.strong_count() > 0);
        }
        streams.live.insert(stream, Arc::downgrade(&queue));
        queue
    }

    /// Runs `act` with this context current, unless a sticky error has ruined it.
    ///
    /// # Safety
    ///
    /// The context is alive, except for a reset after [`expect_reset`](Self::expect_reset).
    pub unsafe fn call<T>(
        &self,
        act: impl FnOnce(&Driver) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if let Some(&failure) = self.ruined.get() {
            return Err(failure);
        }
        let result = if self.was_reset() {
            Err(DESTROYED)
        } else {
            // SAFETY: the context is alive, by the caller's word or the check above.
            unsafe { self.driver.within(self.raw, || act(self.driver)) }
        };
        // Every stream reports the first failure, so that the user is told of it once.
        result.map_err(|failure| {
            if failure.is_sticky() { *self.ruined.get_or_init(|| failure) } else { failure }
        })
    }

    /// From now on, each call first checks that this context has not been reset.
    ///
    /// # Safety
    ///
    /// It is a primary context.
    pub unsafe fn expect_reset(&self) {
        self.may_be_reset.store(true, Relaxed);
    }

    pub fn was_reset(&self) -> bool {
        if !self.may_be_reset.load(Relaxed) {
            return false;
        }
        let mut id = self.id;
        !self.driver.has_primary_context(self.ordinal) || {
            // SAFETY: an active primary context is alive, and is always at the same address.
            let _ = unsafe { self.driver.cuCtxGetId(self.raw, &mut id) };
            id != self.id
        }
    }
}

const DESTROYED: Failure = Failure { function: "cuCtxGetId", code: status::CONTEXT_IS_DESTROYED };
