//! Statics that a forked child can use, whichever lock a thread of its parent held at the fork.
//!
//! They tell a child by its process ID, where `sys::PerProcess` needs a fork handler. So they also
//! work in builds without `sys`, at the price of a system call.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{PoisonError, RwLock, TryLockError};

/// A value that each process makes for itself. None is ever dropped.
pub struct PerPid<T> {
    /// Null, or a leaked box with the ID of the process that made it.
    latest: AtomicPtr<(u32, T)>,
}

impl<T: Send + Sync> PerPid<T> {
    pub const fn new() -> Self {
        Self { latest: AtomicPtr::new(null_mut()) }
    }

    /// `make` gets the parent's value. Threads may race to call it, so it must have no effects.
    pub fn get_or_make(&self, make: impl Fn(Option<&T>) -> T) -> &T {
        let pid = pid();
        loop {
            let known = self.latest.load(Acquire);
            // SAFETY: it is null, or a box that is never freed.
            let parents = match unsafe { known.as_ref() } {
                Some((maker, value)) if *maker == pid => return value,
                parents => parents.map(|(_, value)| value),
            };
            let new = Box::into_raw(Box::new((pid, make(parents))));
            if self.latest.compare_exchange(known, new, AcqRel, Acquire).is_err() {
                // SAFETY: no other thread has seen it.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }

    fn latest(&self) -> Option<&(u32, T)> {
        // SAFETY: it is null, or a box that is never freed.
        unsafe { self.latest.load(Acquire).as_ref() }
    }
}

/// A value that is often read and seldom changed. A child always keeps its parent's: a change is
/// made to a copy, which replaces the value in one step, so no fork finds it half done.
pub struct Inherited<T>(PerPid<Version<T>>);

/// Only the process that made it changes it, so in any other its value is fixed.
struct Version<T> {
    lock: RwLock<()>,
    /// Always a box. It is replaced and freed only under the write lock.
    value: AtomicPtr<T>,
    owns: PhantomData<T>,
}

impl<T: Clone + Default + Send + Sync> Inherited<T> {
    pub const fn new() -> Self {
        Self(PerPid::new())
    }

    /// A clone of the value. It makes a system call only if it meets a change.
    pub fn get(&self) -> T {
        let Some((maker, version)) = self.0.latest() else { return T::default() };
        let _reading = match version.lock.try_read() {
            Ok(reading) => Some(reading),
            Err(TryLockError::Poisoned(reading)) => Some(reading.into_inner()),
            Err(TryLockError::WouldBlock) => (*maker == pid())
                .then(|| version.lock.read().unwrap_or_else(PoisonError::into_inner)),
        };
        // SAFETY: the lock is held, or the version is another process's.
        unsafe { version.clone_value() }
    }

    pub fn edit<R>(&self, edit: impl FnOnce(&mut T) -> R) -> R {
        let version = self.0.get_or_make(|parents| {
            // SAFETY: the version is another process's.
            let value = parents.map(|it| unsafe { it.clone_value() }).unwrap_or_default();
            let value = AtomicPtr::new(Box::into_raw(Box::new(value)));
            Version { lock: RwLock::new(()), value, owns: PhantomData }
        });
        let _writing = version.lock.write().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held.
        let mut value = Box::new(unsafe { version.clone_value() });
        let result = edit(&mut value);
        let old = version.value.swap(Box::into_raw(value), AcqRel);
        // SAFETY: it is a box, and the write lock keeps all readers out.
        drop(unsafe { Box::from_raw(old) });
        result
    }
}

impl<T: Clone> Version<T> {
    /// # Safety
    ///
    /// The caller holds the lock, or another process made this version.
    unsafe fn clone_value(&self) -> T {
        // SAFETY: in either case no thread frees the box meanwhile.
        unsafe { &*self.value.load(Acquire) }.clone()
    }
}

impl<T> Drop for Version<T> {
    fn drop(&mut self) {
        // SAFETY: it is a box, and nothing else refers to it any more.
        drop(unsafe { Box::from_raw(*self.value.get_mut()) });
    }
}

/// Only Unix has `fork`, and some other systems have no process IDs.
fn pid() -> u32 {
    if cfg!(unix) { std::process::id() } else { 0 }
}
