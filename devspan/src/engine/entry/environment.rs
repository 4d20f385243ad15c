//! Acts on `DEVSPAN_LISTEN` and `DEVSPAN_KERNELS`, once in each process, before its first span or
//! profiler. A profiler reads the other variables itself, but these two start code in the layer
//! above.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::kernels;
use crate::engine::profiler::{self, ProfilerRef};
use crate::sys::{inside, process, settings};

/// The generation of the process that has acted on both variables. A forked child has another.
static OBEYED_IN: AtomicU32 = AtomicU32::new(0);
/// The same for `DEVSPAN_LISTEN` alone.
static LISTENED_IN: AtomicU32 = AtomicU32::new(0);

/// To be called before a span or a profiler is made.
#[inline]
pub fn obey() {
    if OBEYED_IN.load(Relaxed) != process::generation() {
        obey_now();
    }
}

pub fn new_profiler(name: &str, clock: Option<fn() -> u64>) -> Option<ProfilerRef> {
    obey();
    profiler::new_profiler(name, clock)
}

#[cold]
fn obey_now() {
    let generation = process::generation();
    let has_been_on = inside::run(|| {
        let is_first = LISTENED_IN.load(Relaxed) != generation;
        if is_first && LISTENED_IN.swap(generation, Relaxed) != generation && settings::listens() {
            listen();
        }
        profiler::has_been_on()
    });
    // A process that starts off leaves CUPTI alone until it is switched on.
    if has_been_on == Some(true) {
        let profilers = profiler::all();
        inside::run(|| kernels::obey_the_variable(&profilers));
        OBEYED_IN.store(generation, Relaxed);
    }
}

fn listen() {
    #[cfg(unix)]
    let outcome = super::attach::listen();
    #[cfg(not(unix))]
    let outcome = Err::<(), _>("it needs Unix sockets");
    if let Err(error) = outcome {
        crate::sys::stderr::warn_once(format!("DEVSPAN_LISTEN has no effect: {error}."));
    }
}
