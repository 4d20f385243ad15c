//! A static that a forked child makes anew. The parent's value may be locked by a thread that the
//! child does not have, and would then stay locked for good.
#![allow(unsafe_code)]

use std::ops::Deref;
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::process;

/// Like a `LazyLock`, but it takes no lock. Its values are never dropped.
pub struct PerProcess<T: 'static> {
    /// Null, or a leaked box with the generation that made it.
    current: AtomicPtr<(u32, T)>,
    /// Gets the parent's value. Threads may race to call it, so it must have no effects.
    make: fn(Option<&'static T>) -> T,
}

impl<T: Send + Sync> PerProcess<T> {
    pub const fn new(make: fn(Option<&'static T>) -> T) -> Self {
        Self { current: AtomicPtr::new(std::ptr::null_mut()), make }
    }

    #[inline]
    pub fn get(&self) -> &'static T {
        // SAFETY: it is null, or a box that is never freed.
        match unsafe { self.current.load(Acquire).as_ref() } {
            Some((generation, value)) if *generation == process::generation() => value,
            _ => self.make_or_find(),
        }
    }

    #[cold]
    fn make_or_find(&self) -> &'static T {
        loop {
            let known = self.current.load(Acquire);
            // SAFETY: it is null, or a box that is never freed.
            let parents = match unsafe { known.as_ref() } {
                Some((generation, value)) if *generation == process::generation() => return value,
                parents => parents.map(|(_, value)| value),
            };
            let new = Box::into_raw(Box::new((process::generation(), (self.make)(parents))));
            if self.current.compare_exchange(known, new, AcqRel, Acquire).is_err() {
                // SAFETY: no other thread has seen it.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}

impl<T: Default + Send + Sync> PerProcess<T> {
    /// Each process starts with the default.
    pub const fn fresh() -> Self {
        Self::new(|_| T::default())
    }
}

impl<T: Send + Sync> Deref for PerProcess<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.get()
    }
}

/// What `take` makes of the parent's value, unless another thread had that locked at the fork.
pub fn inherit<T, R>(parents: Option<&Mutex<T>>, take: impl FnOnce(&mut T) -> R) -> Option<R> {
    Some(take(&mut *parents?.try_lock().ok()?))
}
