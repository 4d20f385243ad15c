//! Each function compiles only while a standard type has no further implementation of a trait. Any
//! crate that devspan depends on could add one, as `serde_json` does for `PartialEq`.
#![allow(clippy::op_ref, clippy::ptr_arg, clippy::comparison_to_empty)] // The exact forms matter.

use alloc::string::String;

pub fn compares_with_empty(bytes: &[u8], sizes: &[usize], weights: &[f32], flags: &[bool]) -> bool {
    bytes == &[] || sizes == &[] || weights == &[] || flags == &[]
}

pub fn compares_with_converted(wide: u64, signed: i64, real: f64, narrow: u8) -> bool {
    wide == narrow.into() || signed == narrow.into() || real == narrow.into()
}

pub fn orders_with_converted(wide: u64, real: f64, narrow: u8) -> bool {
    wide < narrow.into() || real < narrow.into()
}

pub fn appends_borrowed(text: String, tail: &String) -> String {
    text + tail
}
