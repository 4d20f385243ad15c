//! The flag that says that a thread is *inside* devspan.
//!
//! devspan allocates and calls devices while it holds its locks, and either can reach a span of the
//! program's. Such a span finds the flag set and records nothing, so it cannot deadlock or recurse.

use std::sync::Mutex;

use super::{INSIDE, OUTSIDE, OnDrop, local, lock, process, without_vouching};

#[inline(always)]
pub fn flag() -> u64 {
    local(|it| it.flag.get())
}

#[inline(always)]
pub fn set_flag(value: u64) {
    local(|it| it.flag.set(value));
}

/// Runs `act` inside devspan. It gives `None` if the thread is inside already, or the process is silent.
pub fn run<R>(act: impl FnOnce() -> R) -> Option<R> {
    (flag() != INSIDE && !process::is_silent()).then(|| {
        process::watch();
        mark(act)
    })
}

/// Runs `act` under a lock that is also taken from outside, as timers take those of devices.
pub fn with_lock<T, R>(mutex: &Mutex<T>, act: impl FnOnce(&mut T) -> R) -> R {
    mark(|| act(&mut lock(mutex)))
}

/// Runs `act` outside devspan, for a thread of devspan's own that holds no lock.
pub fn leave<R>(act: impl FnOnce() -> R) -> R {
    let _restore = OnDrop(|| set_flag(INSIDE));
    set_flag(OUTSIDE);
    act()
}

/// Runs `act` inside devspan, wherever the thread was.
pub fn mark<R>(act: impl FnOnce() -> R) -> R {
    let before = without_vouching(flag());
    let _restore = OnDrop(|| set_flag(before));
    set_flag(INSIDE);
    act()
}
