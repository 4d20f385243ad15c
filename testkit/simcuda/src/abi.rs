//! The shapes in which arguments cross the C boundary.

use crate::status::{INVALID_VALUE, Outcome};
use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::hash::{BuildHasherDefault, Hasher};

/// Any opaque driver object: a context, stream, event, module, function or graph.
pub type Handle = usize;

pub type Out<'a, T> = simlink::Out<'a, T, INVALID_VALUE>;

/// A C string argument. Only foreign callers can make one.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(&self) -> Outcome<&str> {
        if self.0.is_null() {
            return Err(INVALID_VALUE);
        }
        // SAFETY: the API demands a NUL-terminated string that lives for the call.
        let text = unsafe { CStr::from_ptr(self.0) };
        text.to_str().map_err(|_| INVALID_VALUE)
    }
}

/// Tests make millions of calls in unoptimised builds, where the default hasher would dominate.
pub type Map<K, V> = HashMap<K, V, BuildHasherDefault<QuickHasher>>;

#[derive(Default)]
pub struct QuickHasher(u64);

impl Hasher for QuickHasher {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.write_u64(byte.into());
        }
    }

    fn write_usize(&mut self, value: usize) {
        self.write_u64(value as u64);
    }

    fn write_u64(&mut self, value: u64) {
        self.0 = scramble(self.0 ^ value);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// Spreads aligned addresses over both the low and the high bits.
pub fn scramble(value: u64) -> u64 {
    let product = value.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 32)
}
