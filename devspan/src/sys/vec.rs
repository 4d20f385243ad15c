//! Ways to push onto a vector: two for hot paths, and one for lists of weak references.
#![allow(unsafe_code)]

use std::sync::{Arc, Weak};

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

/// To be called before each push to a vector that another core has just read. Its memory is fetched
/// many values at a time, where an atomic instruction would wait for each.
#[inline(always)]
pub fn fetch_ahead<T>(all: &mut Vec<T>) {
    const AHEAD: usize = 32;
    if all.len().is_multiple_of(AHEAD) {
        all.reserve(AHEAD);
        all.spare_capacity_mut()[..AHEAD].fill_with(std::mem::MaybeUninit::zeroed);
    }
}

/// Drops the dead references whenever the list is full, so that it grows only with the live ones.
pub fn push_weak<T>(all: &mut Vec<Weak<T>>, new: &Arc<T>) {
    if all.len() == all.capacity() {
        all.retain(|known| known.strong_count() > 0);
        all.reserve(all.len());
    }
    all.push(Arc::downgrade(new));
}
