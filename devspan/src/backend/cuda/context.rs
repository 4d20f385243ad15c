//! What devspan keeps for each CUDA context. A context is *ruined* by a *sticky* failure, which is
//! one that the driver would repeat for every later call.
//!
//! Nothing that is kept here is destroyed in the driver. A drop can happen after the context has
//! gone, or in a thread-local destructor, so events are *parked* for reuse and die with their
//! context.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, OnceLock, Weak};

use super::{Driver, Failure, Raw, clock_stream, status};
use crate::backend::capture_watch::CaptureWatch;
use crate::backend::queue::Queue;
use crate::sys::{QuickMap, process, with_lock};

pub struct Context {
    pub driver: &'static Driver,
    pub ordinal: c_int,
    /// Or why it has none.
    pub clock_stream: Result<Raw, &'static str>,
    pub parked_events: Mutex<Vec<Raw>>,
    /// What its legacy stream has met. It outlasts that stream's handles.
    pub captures: Arc<CaptureWatch>,
    raw: Raw,
    /// A context that is reset comes back at the same address, but never with the same ID.
    id: u64,
    /// It is a primary context that the program may reset without knowing that devspan uses it.
    may_be_reset: AtomicBool,
    /// The first sticky error. No call is made after it.
    ruined: OnceLock<Failure>,
    pub streams: Mutex<Streams>,
}

#[derive(Default)]
pub struct Streams {
    /// Each stream's number, which outlasts its handles, and its queue.
    pub known: QuickMap<Raw, (usize, Weak<Queue>)>,
    pub made: usize,
}

/// While it lives, a context is known to be current and alive, so calls need not check that.
pub struct Entered {
    before: Option<Known>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Known {
    id: u64,
    /// The thread is in the relaxed capture mode too.
    is_relaxed: bool,
}

thread_local! {
    static ENTERED: Cell<Option<Known>> = const { Cell::new(None) };
}

impl Entered {
    pub fn new(id: u64, is_relaxed: bool) -> Self {
        Self { before: ENTERED.replace(Some(Known { id, is_relaxed })) }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        ENTERED.set(self.before);
    }
}

impl Context {
    /// # Safety
    ///
    /// `raw` is alive.
    pub unsafe fn of(driver: &'static Driver, raw: Raw) -> Result<Arc<Self>, Failure> {
        static CONTEXTS: Mutex<Vec<Arc<Context>>> = Mutex::new(Vec::new());
        static WATCHING: Once = Once::new();

        // Exit handlers run newest first, so this one comes before the driver's own.
        WATCHING.call_once(|| process::at_exit(process::note_exiting));

        let mut id = 0;
        // SAFETY: the caller vouches for the context.
        unsafe { driver.cuCtxGetId(raw, &mut id) }?;
        with_lock(&CONTEXTS, |contexts| {
            if let Some(known) = contexts.iter().find(|known| known.id == id) {
                return Ok(Arc::clone(known));
            }

            let mut ordinal = 0;
            // SAFETY: the caller vouches for the context.
            let clock_stream = unsafe {
                driver.within(raw, || {
                    driver.cuCtxGetDevice(&mut ordinal)?;
                    Ok(clock_stream::make(driver, ordinal))
                })
            }?;
            let context = Arc::new(Self {
                driver,
                ordinal,
                clock_stream,
                parked_events: Mutex::default(),
                captures: Arc::default(),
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
        })
    }

    /// Runs `act` with this context current.
    ///
    /// # Safety
    ///
    /// The context is alive, except for a reset after [`expect_reset`](Self::expect_reset).
    pub unsafe fn call<T>(&self, act: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        self.unless_ruined(|| {
            let may_be_reset = self.may_be_reset.load(Relaxed);
            // The current context's ID tells in one call that it is this one and has not been
            // reset.
            if ENTERED.get().is_some_and(|known| known.id == self.id)
                || (may_be_reset && self.driver.current_context_id() == Some(self.id))
            {
                return act();
            }
            if may_be_reset && self.was_reset() {
                return Err(DESTROYED);
            }
            // SAFETY: the context is alive, by the caller's word or the check above.
            unsafe { self.driver.within(self.raw, act) }
        })
    }

    /// Like [`call`](Self::call), in the relaxed capture mode. Calls inside `act` cost no set-up.
    ///
    /// # Safety
    ///
    /// As for `call`.
    pub unsafe fn call_relaxed<T>(
        &self,
        act: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if ENTERED.get() == Some(Known { id: self.id, is_relaxed: true }) {
            return self.unless_ruined(act);
        }
        let relaxed = || {
            let _entered = Entered::new(self.id, true);
            act()
        };
        // SAFETY: the caller's promise.
        unsafe { self.call(|| self.driver.relaxed(relaxed)) }
    }

    /// Every stream reports the first sticky failure, so that the user is told of it once.
    pub fn unless_ruined<T>(&self, act: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        if let Some(&failure) = self.ruined.get() {
            return Err(failure);
        }
        act().map_err(|it| if it.is_sticky() { *self.ruined.get_or_init(|| it) } else { it })
    }

    /// From now on, each call first checks that this context has not been reset.
    ///
    /// # Safety
    ///
    /// It is a primary context.
    pub unsafe fn expect_reset(&self) {
        self.may_be_reset.store(true, Relaxed);
    }

    fn was_reset(&self) -> bool {
        let mut id = self.id;
        !self.driver.has_primary_context(self.ordinal) || {
            // SAFETY: an active primary context is alive, and is always at the same address.
            let _ = unsafe { self.driver.cuCtxGetId(self.raw, &mut id) };
            id != self.id
        }
    }
}

const DESTROYED: Failure = Failure { function: "cuCtxGetId", code: status::CONTEXT_IS_DESTROYED };
