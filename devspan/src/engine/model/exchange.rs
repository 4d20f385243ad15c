//! An *exchange* hands a value from a writer that never waits to a reader that may. It also serves as
//! a lock for very short work, which costs one atomic instruction where a mutex costs two.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

// checks/concurrency checks this file under loom, with its own versions of these.
use super::spin::{AtomicPtr, Ordering, back_off};

/// Holds a `Box<T>`, except while the writer has taken it out.
///
/// The reader replaces the box in one step and never holds the place, so a lone writer always finds a
/// box there. Each write lands wholly in the old box or wholly in the new one.
pub struct Exchange<T> {
    place: AtomicPtr<T>,
    /// Like a mutex, it is `Sync` when `T` is `Send`.
    _owns: PhantomData<std::sync::Mutex<Box<T>>>,
}

/// The value of an [`Exchange`], while the writer has it.
pub struct Held<'a, T> {
    place: &'a AtomicPtr<T>,
    value: NonNull<T>,
}

impl<T> Exchange<T> {
    pub fn new(value: Box<T>) -> Self {
        Self { place: AtomicPtr::new(Box::into_raw(value)), _owns: PhantomData }
    }

    /// Takes the value out until the result is dropped. A second writer gets nothing meanwhile.
    #[inline(always)]
    pub fn hold(&self) -> Option<Held<'_, T>> {
        let value = NonNull::new(self.place.swap(ptr::null_mut(), Ordering::Acquire))?;
        Some(Held { place: &self.place, value })
    }

    /// Like [`hold`](Self::hold), but it waits for another holder.
    #[inline(always)]
    pub fn lock(&self) -> Held<'_, T> {
        let mut tries = 0u32;
        loop {
            match self.hold() {
                Some(held) => return held,
                None => back_off(tries),
            }
            tries = tries.saturating_add(1);
        }
    }

    /// Puts `fresh` in and returns the old value. It waits for a write that is under way.
    pub fn replace(&self, fresh: Box<T>) -> Box<T> {
        let fresh = Box::into_raw(fresh);
        let unless_taken = |old: *mut T| (!old.is_null()).then_some(fresh);
        let mut tries = 0u32;
        loop {
            if let Ok(old) =
                self.place.fetch_update(Ordering::AcqRel, Ordering::Relaxed, unless_taken)
            {
                // SAFETY: it came from a box, and whoever takes it out has the only pointer.
                return unsafe { Box::from_raw(old) };
            }
            back_off(tries);
            tries = tries.saturating_add(1);
        }
    }
}

impl<T> Drop for Exchange<T> {
    fn drop(&mut self) {
        let value = self.place.swap(ptr::null_mut(), Ordering::Acquire);
        // It is null only if a `Held` was forgotten.
        if !value.is_null() {
            // SAFETY: as in `replace`.
            drop(unsafe { Box::from_raw(value) });
        }
    }
}

impl<T> Deref for Held<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: as in `replace`.
        unsafe { self.value.as_ref() }
    }
}

impl<T> DerefMut for Held<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `replace`.
        unsafe { self.value.as_mut() }
    }
}

impl<T> Drop for Held<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.place.store(self.value.as_ptr(), Ordering::Release);
    }
}
