//! What every entry point does before its own work: it fails if CUPTI may no longer be called.

use crate::lifetime;
use crate::status::{INVALID_PARAMETER, Outcome, SUCCESS, Status};

/// Runs the body of the entry point `name`, if CUPTI may still be called.
pub fn call(name: &str, body: impl FnOnce() -> Outcome) -> Status {
    lifetime::admit(name).and_then(|()| body()).err().unwrap_or(SUCCESS)
}

pub type Out<'a, T> = simlink::Out<'a, T, INVALID_PARAMETER>;
