//! Each thread's current stream.

use std::cell::{Cell, RefCell};
use std::prelude::rust_2024::*;

use super::Handle;
use super::cuda::ambient;
use crate::sys::process;

/// What a scope says about the current stream.
#[derive(Clone, Default)]
pub enum Choice {
    /// Whatever `DEVSPAN_STREAM` gives.
    #[default]
    Ambient,
    NoStream,
    Stream(Handle),
}

/// Keeps a [`Choice`] in force on this thread. Scopes may end in any order.
pub struct Scope(u64);

struct Scopes(RefCell<Vec<(u64, Choice)>>);

thread_local! {
    static SCOPES: Scopes = const { Scopes(RefCell::new(Vec::new())) };
    /// The length of `SCOPES`, where a span can read it with one load.
    static OPEN: Cell<usize> = const { Cell::new(0) };
    static OPENED: Cell<u64> = const { Cell::new(0) };
}

/// Whether this thread is in any [`Scope`].
#[inline]
pub fn is_chosen() -> bool {
    OPEN.get() > 0
}

pub fn choice() -> Choice {
    let innermost = |scopes: &mut Vec<(u64, Choice)>| Some(scopes.last()?.1.clone());
    is_chosen().then(|| with_scopes(innermost)).flatten().unwrap_or_default()
}

pub fn stream() -> Option<Handle> {
    match choice() {
        Choice::Ambient => ambient::stream(),
        Choice::NoStream => None,
        Choice::Stream(stream) => Some(stream),
    }
}

impl Choice {
    /// The meaning of a `stream` option.
    pub fn of(stream: Option<Handle>) -> Self {
        stream.map_or(Self::NoStream, Self::Stream)
    }
}

impl Scope {
    pub fn enter(choice: Choice) -> Self {
        let serial = OPENED.replace(OPENED.get() + 1);
        with_scopes(|scopes| {
            scopes.push((serial, choice));
            Some(())
        });
        Self(serial)
    }

    pub fn of(stream: &Handle) -> Self {
        Self::enter(Choice::Stream(stream.clone()))
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        // The stream is dropped out here, since that may run the user's code.
        let _left = with_scopes(|scopes| {
            let at = scopes.iter().rposition(|&(serial, _)| serial == self.0)?;
            Some(scopes.remove(at))
        });
    }
}

/// Does nothing while the thread ends, or for a span inside an allocation made here.
fn with_scopes<T>(act: impl FnOnce(&mut Vec<(u64, Choice)>) -> Option<T>) -> Option<T> {
    let result = SCOPES.try_with(|scopes| {
        let mut scopes = scopes.0.try_borrow_mut().ok()?;
        let result = act(&mut scopes);
        OPEN.set(scopes.len());
        result
    });
    result.ok().flatten()
}

impl Drop for Scopes {
    fn drop(&mut self) {
        process::note_thread_ending();
    }
}
