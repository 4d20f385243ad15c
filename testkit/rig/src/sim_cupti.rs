//! Controls the simulated CUPTI from a test: reads its state, and injects faults.

use crate::script::Script;
use libloading::Library;
use simlink::control::{self, Command};
use std::sync::LazyLock;

/// The simulated CUPTI's controls. None of them counts as a CUPTI call.
pub struct SimCupti {
    control: extern "C" fn(Command) -> u64,
    script: &'static control::Script,
    _library: Library,
}

/// The simulated CUPTI, if this process was given it. This keeps it loaded, so a test of unloading
/// must do without.
pub fn sim_cupti() -> Option<&'static SimCupti> {
    static SIM: LazyLock<Option<SimCupti>> = LazyLock::new(|| {
        let path = std::env::var_os(crate::driver::SIMULATED_CUPTI)?;
        // SAFETY: loading it has no preconditions, and it exports both functions with these types.
        unsafe {
            let library = Library::new(path).unwrap();
            let control = *library.get("simcupti_control").unwrap();
            let script: extern "C" fn() -> &'static control::Script =
                *library.get("simcupti_script").unwrap();
            Some(SimCupti { control, script: script(), _library: library })
        }
    });
    SIM.as_ref()
}

impl SimCupti {
    /// Makes `cuptiSubscribe` return `status`. Any CUPTI call after that is a violation.
    pub fn refuse_subscribing(&self, status: i32) {
        (self.control)(Command::RefuseSubscribing(status));
    }

    /// Makes `cuptiActivityEnable` return `status`, until that is set to 0.
    pub fn refuse_enabling(&self, status: i32) {
        (self.control)(Command::RefuseEnabling(status));
    }

    /// The next `count` records are only counted as dropped.
    pub fn drop_records(&self, count: u64) {
        (self.control)(Command::DropRecords(count));
    }

    /// The next `count` records start and end at 0.
    pub fn zero_times(&self, count: u64) {
        (self.control)(Command::ZeroTimes(count));
    }

    /// While set, callbacks go on, but work leaves no record and none is counted as dropped.
    pub fn set_silent(&self, silent: bool) {
        (self.control)(Command::Silence(silent));
    }

    /// While set, no buffer comes back.
    pub fn set_withholding(&self, withholding: bool) {
        (self.control)(Command::Withhold(withholding));
    }

    /// Announces it on this thread. No buffer comes back, and once this returns, a CUPTI call is a
    /// violation.
    pub fn raise_fatal_error(&self) {
        (self.control)(Command::RaiseFatalError);
    }

    pub fn is_subscribed(&self) -> bool {
        (self.control)(Command::IsSubscribed) != 0
    }

    /// In ascending order.
    pub fn enabled_kinds(&self) -> Vec<u32> {
        let bits = (self.control)(Command::EnabledKinds);
        (0..u64::BITS).filter(|kind| bits >> kind & 1 != 0).collect()
    }

    /// The size of the buffers that were requested and have not come back.
    pub fn outstanding_bytes(&self) -> u64 {
        (self.control)(Command::OutstandingBytes)
    }

    pub fn script(&self) -> Script {
        Script(self.script)
    }
}
