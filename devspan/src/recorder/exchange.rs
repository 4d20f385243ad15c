//! Hands a value from a writer that never waits to a reader that may.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::prelude::rust_2024::*;
use std::ptr;

// tests/concurrency checks this file under loom, with its own versions of these.
use super::spin::{AtomicPtr, Ordering, back_off};

/// Holds a `Box<T>`, except while the writer has taken it out.
///
/// The reader replaces the box in one step and never holds the slot, so the writer always finds a
/// box there. Each write lands wholly in the old box or wholly in the new one.
pub struct Exchange<T> {
    slot: AtomicPtr<T>,
    /// Like a mutex, it is `Sync` when `T` is `Send`.
    _owns: PhantomData<std::sync::Mutex<Box<T>>>,
}

impl<T> Exchange<T> {
    pub fn new(value: Box<T>) -> Self {
        Self { slot: AtomicPtr::new(Box::into_raw(value)), _owns: PhantomData }
    }

    /// Runs `write` on the value. With a second writer at work, it does nothing.
    #[inline(always)]
    pub fn write<R>(&self, write: impl FnOnce(&mut T) -> R) -> Option<R> {
        struct PutBack<'a, T>(&'a AtomicPtr<T>, *mut T);
        impl<T> Drop for PutBack<'_, T> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.store(self.1, Ordering::Release);
            }
        }
        let taken = self.slot.swap(ptr::null_mut(), Ordering::Acquire);
        if taken.is_null() {
            return None;
        }
        let _put_back = PutBack(&self.slot, taken);
        // SAFETY: it came from a box, and whoever takes it out of the slot has the only pointer.
        Some(write(unsafe { &mut *taken }))
    }

    /// Puts `fresh` in and returns the old value. It waits for a write that is under way.
    pub fn replace(&self, fresh: Box<T>) -> Box<T> {
        let fresh = Box::into_raw(fresh);
        let unless_taken = |old: *mut T| (!old.is_null()).then_some(fresh);
        let mut tries = 0u32;
        loop {
            if let Ok(old) =
                self.slot.fetch_update(Ordering::AcqRel, Ordering::Relaxed, unless_taken)
            {
                // SAFETY: as in `write`.
                return unsafe { Box::from_raw(old) };
            }
            back_off(tries);
            tries = tries.saturating_add(1);
        }
    }
}

impl<T> Drop for Exchange<T> {
    fn drop(&mut self) {
        let value = self.slot.swap(ptr::null_mut(), Ordering::Acquire);
        // SAFETY: `&mut self` rules out a write, so the slot held the only pointer to a box.
        drop(unsafe { Box::from_raw(value) });
    }
}
