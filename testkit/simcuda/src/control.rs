//! What only a test can do: read counters, inject errors and move the clock.

use crate::abi::{Map, Text};
use crate::state::{Driver, State};
use crate::status::Status;
use crate::{clock, violation};
use std::ffi::{CString, c_char};
use std::str::FromStr;

#[derive(Default)]
pub struct Counters {
    calls: Map<&'static str, u64>,
    pub waits: u64,
    pub stalls: u64,
    pub peak_events: usize,
}

impl Counters {
    pub fn count_call(&mut self, name: &'static str) {
        *self.calls.entry(name).or_default() += 1;
    }
}

pub struct Injections {
    failures: Vec<Failure>,
    forged_elapsed: Forgery,
    pub queue_depth: usize,
}

/// What the next readings of elapsed time give.
#[derive(Default)]
struct Forgery {
    left: u64,
    ms: f32,
}

struct Failure {
    function: String,
    left: u64,
    status: Status,
}

impl Default for Injections {
    fn default() -> Self {
        Self { failures: Vec::new(), forged_elapsed: Forgery::default(), queue_depth: 1024 }
    }
}

impl Injections {
    pub fn take_failure(&mut self, name: &str) -> Option<Status> {
        let mut failures = self.failures.iter();
        let index = failures.position(|failure| names(&failure.function, name))?;
        let failure = &mut self.failures[index];
        let status = failure.status;
        failure.left -= 1;
        if failure.left == 0 {
            self.failures.remove(index);
        }
        Some(status)
    }

    pub fn take_elapsed(&mut self) -> Option<f32> {
        let Forgery { left, ms } = &mut self.forged_elapsed;
        *left = left.checked_sub(1)?;
        Some(*ms)
    }
}

/// A name without a version suffix stands for every version of the function.
fn names(pattern: &str, function: &str) -> bool {
    let suffix = function.strip_prefix(pattern);
    suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with("_v"))
}

fn parse<T: FromStr>(word: &str) -> Option<T> {
    word.parse().ok()
}

fn query(state: &State, words: &[&str]) -> Option<String> {
    let calls = state.counters.calls.iter();
    Some(match *words {
        ["calls"] => calls.map(|(name, n)| format!("{name} {n}\n")).collect(),
        ["calls", pattern] => {
            let named = calls.filter(|(name, _)| names(pattern, name));
            named.map(|(_, n)| n).sum::<u64>().to_string()
        }
        ["waits"] => state.counters.waits.to_string(),
        ["stalls"] => state.counters.stalls.to_string(),
        ["live-events"] => state.events.len().to_string(),
        ["peak-events"] => state.counters.peak_events.to_string(),
        ["violations"] => violation::logged().join("\n"),
        _ => return None,
    })
}

fn change(state: &mut State, words: &[&str]) -> Option<()> {
    let injections = &mut state.injections;
    match *words {
        ["fail", _, "0", _] => {}
        ["fail", function, count, status] => injections.failures.push(Failure {
            function: function.to_owned(),
            left: parse(count)?,
            status: parse(status)?,
        }),
        ["forge-elapsed", count, ms] => {
            injections.forged_elapsed = Forgery { left: parse(count)?, ms: parse(ms)? };
        }
        ["clear-injections"] => {
            injections.failures.clear();
            injections.forged_elapsed.left = 0;
        }
        ["queue-depth", depth] => injections.queue_depth = parse(depth).filter(|&n| n > 0)?,
        ["fault", handle, status] => {
            let handle: usize = parse(handle)?;
            let mut contexts = state.contexts.live.iter();
            let (&id, _) = contexts.find(|(_, context)| context.handle == handle)?;
            state.fault(id, parse(status)?);
        }
        ["drift", ppm] => state.device_clock.set_drift(parse(ppm)?),
        ["costs", enabled] => clock::set_costs(parse(enabled)?),
        _ => return None,
    }
    Some(())
}

/// Runs one command. The reply is the caller's to `free`; null means that the command was bad.
#[unsafe(no_mangle)]
extern "C" fn simcuda_control(command: Text) -> *mut c_char {
    let words = Vec::from_iter(command.get().unwrap_or("").split_whitespace());
    let mut driver = Driver::lock();
    let reply = query(&driver, &words).or_else(|| change(&mut driver, &words).map(|()| "".into()));
    match reply.and_then(|reply| CString::new(reply).ok()) {
        // SAFETY: `reply` is a C string.
        Some(reply) => unsafe { libc::strdup(reply.as_ptr()) },
        None => std::ptr::null_mut(),
    }
}

/// The host's time in nanoseconds. Takes no lock, so it is usable anywhere.
#[unsafe(no_mangle)]
extern "C" fn simcuda_now() -> u64 {
    clock::now()
}

/// Moves the virtual clock forward.
#[unsafe(no_mangle)]
extern "C" fn simcuda_advance(nanoseconds: u64) {
    Driver::lock().advance_to(clock::now().saturating_add(nanoseconds));
}
