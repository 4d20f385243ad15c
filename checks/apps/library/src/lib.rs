//! An annotated library that needs no operating system.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod inference;

use alloc::vec::Vec;

use devspan::{future, interval, profiled, span};

#[cfg(any(target_family = "wasm", target_os = "none"))]
const _: () = assert!(!devspan::ENABLED, "nothing can be recorded here, even with `profile`");

#[profiled]
pub fn squares(count: u64) -> Vec<u64> {
    span!("collect", items = count);
    (0..count).map(|number| span!("square", key = number, every = 2, { number * number })).collect()
}

#[profiled]
pub async fn squares_later(count: u64) -> Vec<u64> {
    let waiting = interval!("waiting");
    let squares = future!("compute", async { squares(count) }).await;
    waiting.end();
    squares
}

/// Calls [`squares`] once. Returns whether the calling program recorded that.
pub fn is_recorded() -> bool {
    assert_eq!(squares(4), [0, 1, 4, 9]);
    let is_recorded = devspan::take_summary().get("squares").is_some();
    assert_eq!(is_recorded, devspan::ENABLED);
    is_recorded
}
