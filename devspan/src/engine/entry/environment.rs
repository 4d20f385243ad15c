//! Starts what the environment asks for and no profiler can: kernels, and the socket.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::kernels;
use crate::engine::profiler::{self, ProfilerRef};
use crate::sys::{inside, process, settings};

/// The generation of the process in which all has been obeyed, and that in which `DEVSPAN_LISTEN` has.
static OBEYED_IN: AtomicU32 = AtomicU32::new(0);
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
