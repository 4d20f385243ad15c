//! The locks of devices. Timers take them outside the recorder, and may allocate meanwhile, so a
//! span in the global allocator must leave devices alone while its thread holds one.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard};

thread_local! {
    static HELD: Cell<u32> = const { Cell::new(0) };
}

pub struct Locked<'a, T>(MutexGuard<'a, T>);

pub fn lock<T>(mutex: &Mutex<T>) -> Locked<'_, T> {
    HELD.set(HELD.get() + 1);
    Locked(crate::sys::lock(mutex))
}

#[inline]
pub fn any_is_held() -> bool {
    HELD.get() > 0
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T> Drop for Locked<'_, T> {
    fn drop(&mut self) {
        HELD.set(HELD.get() - 1);
    }
}
