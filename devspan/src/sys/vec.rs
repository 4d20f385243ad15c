//! A push for large values on hot paths.
#![allow(unsafe_code)]

/// `Vec::push` would build the value elsewhere first, in case the vector has to grow.
#[inline(always)]
pub fn push_in_place<T>(all: &mut Vec<T>, make: impl FnOnce() -> T) {
    all.reserve(1);
    let len = all.len();
    // SAFETY: there is room for one more, which is written before it is counted.
    unsafe {
        all.as_mut_ptr().add(len).write(make());
        all.set_len(len + 1);
    }
}
