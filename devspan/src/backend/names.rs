//! The names of the devices that the process has used.

use std::sync::Mutex;

use crate::sys::{PerProcess, with_lock};

const MOST_DEVICES: usize = 1_024;

static DEVICES: PerProcess<Mutex<Vec<String>>> = PerProcess::fresh();

/// Notes the device of a queue: `cuda:0` for `cuda:0/legacy`.
pub fn add(queue: &str) {
    let device = queue.split('/').next().unwrap_or(queue);
    with_lock(&DEVICES, |devices| {
        if devices.len() < MOST_DEVICES && !devices.iter().any(|known| known == device) {
            devices.push(device.into());
        }
    });
}

/// Whether the program has ever made a stream.
pub fn any() -> bool {
    with_lock(&DEVICES, |devices| !devices.is_empty())
}

/// All but the first `known`, in order of first use.
pub fn devices_after(known: usize) -> Vec<String> {
    with_lock(&DEVICES, |devices| devices.iter().skip(known).cloned().collect())
}
