//! Controls the simulated driver from a test: reads its counters, and injects errors.

use crate::raw::{self, Status};
use cudarc::driver::CudaContext;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::LazyLock;

/// The simulator's controls. None of them counts as a driver call.
pub struct Sim {
    control: unsafe extern "C" fn(*const c_char) -> *mut c_char,
}

/// The simulator, if that is this process's driver.
pub fn sim() -> Option<&'static Sim> {
    static SIM: LazyLock<Option<Sim>> = LazyLock::new(|| {
        std::env::var_os(crate::driver::SIMULATED)?;
        // SAFETY: the simulator exports the function with the type of the field.
        let control = unsafe { raw::symbol("simcuda_control") };
        Some(Sim { control })
    });
    SIM.as_ref()
}

impl Sim {
    /// Calls so far of one function. A name without `_v2` stands for all its versions.
    pub fn calls(&self, function: &str) -> u64 {
        self.number(&format!("calls {function}"))
    }

    /// Calls so far of every function that has had any.
    pub fn call_counts(&self) -> BTreeMap<String, u64> {
        let reply = self.send("calls");
        let rows = reply.lines().filter_map(|line| line.split_once(' '));
        rows.map(|(name, count)| (name.to_owned(), count.parse().unwrap())).collect()
    }

    pub fn total_calls(&self) -> u64 {
        self.call_counts().values().sum()
    }

    /// Calls so far that wait for the device, whether or not it was busy.
    pub fn waits(&self) -> u64 {
        self.number("waits")
    }

    /// How often a full queue has blocked the host.
    pub fn stalls(&self) -> u64 {
        self.number("stalls")
    }

    pub fn live_events(&self) -> u64 {
        self.number("live-events")
    }

    pub fn peak_events(&self) -> u64 {
        self.number("peak-events")
    }

    /// The illegal calls so far, as "function: what was wrong".
    pub fn violations(&self) -> Vec<String> {
        self.send("violations").lines().map(Into::into).collect()
    }

    /// Makes the next `count` calls of `function` return `status` and do nothing.
    pub fn fail_next(&self, function: &str, count: u64, status: Status) {
        self.send(&format!("fail {function} {count} {status}"));
    }

    /// Makes the next `count` successful readings of elapsed time give `ms`, which may be NaN.
    pub fn forge_elapsed(&self, count: u64, ms: f32) {
        self.send(&format!("forge-elapsed {count} {ms}"));
    }

    /// Cancels what is left of [`Sim::fail_next`] and [`Sim::forge_elapsed`].
    pub fn clear_injections(&self) {
        self.send("clear-injections");
    }

    /// Gives a context a sticky error, such as 700.
    pub fn fault(&self, context: &CudaContext, status: Status) {
        self.send(&format!("fault {} {status}", context.cu_ctx() as usize));
    }

    /// How many calls a stream holds before the next one blocks. At first 1,024.
    pub fn set_queue_depth(&self, depth: usize) {
        self.send(&format!("queue-depth {depth}"));
    }

    /// From now on, the device's clock runs this much faster than the host's.
    pub fn set_drift_ppm(&self, ppm: f64) {
        self.send(&format!("drift {ppm}"));
    }

    /// Whether driver calls cost host time. At first they do.
    pub fn set_host_costs(&self, enabled: bool) {
        self.send(&format!("costs {enabled}"));
    }

    fn number(&self, command: &str) -> u64 {
        self.send(command).parse().unwrap()
    }

    fn send(&self, command: &str) -> String {
        let text = CString::new(command).unwrap();
        // SAFETY: the argument is a C string. So is a reply that is not null, and it is ours to free.
        unsafe {
            let reply = (self.control)(text.as_ptr());
            assert!(!reply.is_null(), "the simulator refused {command:?}");
            let copy = CStr::from_ptr(reply).to_string_lossy().into_owned();
            libc::free(reply.cast());
            copy
        }
    }
}
