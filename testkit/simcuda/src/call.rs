//! What every entry point does before its own work: it charges host time, locks the state, and
//! fails if the call is illegal now or a test has injected an error.

use crate::state::Driver;
use crate::status::*;
use crate::teardown::{self, Phase};
use crate::violation::violation;
use crate::{clock, observer, thread};
use std::sync::LazyLock;

/// Host time per call in nanoseconds. The event costs are published measurements.
pub mod cost {
    pub const LOOKUP: u64 = 30;
    pub const EVENT_CREATE: u64 = 500;
    pub const EVENT_DESTROY: u64 = 120;
    pub const RECORD: u64 = 2_500;
    pub const QUERY: u64 = 1_000;
    pub const LAUNCH: u64 = 4_000;
    pub const SETUP: u64 = 10_000;
}

pub fn is_stub() -> bool {
    static STUB: LazyLock<bool> = LazyLock::new(|| std::env::var_os("SIMCUDA_STUB").is_some());
    *STUB
}

/// Runs the body of the entry point `name`, if the driver would.
pub fn call(name: &'static str, cost: u64, body: impl FnOnce(&mut Driver) -> Outcome) -> Status {
    call_without_init(name, cost, |driver| {
        if !driver.initialized {
            return Err(NOT_INITIALIZED);
        }
        body(driver)
    })
}

/// The same, for the few entry points that work before `cuInit`.
pub fn call_without_init(
    name: &'static str,
    cost: u64,
    body: impl FnOnce(&mut Driver) -> Outcome,
) -> Status {
    observer::observed(name, || {
        let outcome = admit(name, cost).and_then(|mut driver| {
            let outcome = body(&mut driver);
            driver.announce();
            outcome
        });
        outcome.err().unwrap_or(SUCCESS)
    })
}

fn admit(name: &'static str, cost: u64) -> Outcome<Driver> {
    thread::set_call_name(name);
    let phase = teardown::phase(name);
    if phase == Phase::Forked {
        // Before any lock: its holder may not exist in this process.
        violation("called in a forked child");
        return Err(NOT_INITIALIZED);
    }
    clock::charge(cost);
    let mut driver = Driver::lock();
    driver.counters.count_call(name);
    driver.wake_due_jobs();
    match phase {
        _ if is_stub() => return Err(STUB_LIBRARY),
        Phase::Exiting => {
            violation("called while the process exits");
            return Err(DEINITIALIZED);
        }
        Phase::ThreadDestructor => violation("called from a thread-local destructor"),
        Phase::Running | Phase::Forked => {}
    }
    if thread::runs_host_functions() {
        violation("called from a host function");
        return Err(NOT_PERMITTED);
    }
    match driver.injections.take_failure(name) {
        Some(status) => Err(status),
        None => Ok(driver),
    }
}
