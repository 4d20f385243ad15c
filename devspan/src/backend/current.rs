//! Each thread's current stream.
//!
//! A *scope* puts a *choice* of stream in force until it ends. The innermost one decides.

use std::cell::{Cell, RefCell};

use super::Handle;
use super::cuda::{Entered, ambient};
use crate::sys::{local, process, without_vouching};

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

struct Scopes(RefCell<Vec<Open>>);

struct Open {
    serial: u64,
    choice: Choice,
    /// The program made it current, and not a span's option.
    in_both_modes: bool,
    /// A clone of its stream that spans use in turn, since making and dropping one takes atomics.
    spare: Option<Handle>,
}

/// The stream that the program has made current, to take to another thread.
#[derive(Clone)]
pub struct MadeCurrent(Option<Handle>);

thread_local! {
    static SCOPES: Scopes = const { Scopes(RefCell::new(Vec::new())) };
    static OPENED: Cell<u64> = const { Cell::new(0) };
}

/// Whether this thread is in any [`Scope`].
#[inline]
pub fn is_chosen() -> bool {
    local(|it| it.has_chosen_a_stream.get())
}

#[inline]
pub fn choice() -> Choice {
    let of = |it: &mut Open| it.spare.take().map_or_else(|| it.choice.clone(), Choice::Stream);
    is_chosen().then(|| with_scopes(|all| all.last_mut().map(of))).flatten().unwrap_or_default()
}

/// Lends `act` the stream of the innermost scope, if that has one.
#[inline(always)]
pub fn with_stream<T>(act: impl FnOnce(&Handle) -> Option<T>) -> Option<T> {
    let lend = |scopes: &Scopes| match &scopes.0.try_borrow().ok()?.last()?.choice {
        Choice::Stream(stream) => act(stream),
        _ => None,
    };
    SCOPES.try_with(lend).ok()?
}

/// Keeps `stream` for the next [`choice`], if it is still that.
#[inline]
pub fn hand_back(stream: Handle) {
    let _left = with_scopes(|all| match all.last_mut() {
        Some(Open { choice: Choice::Stream(own), spare, .. }) if own.is(&stream) => {
            spare.replace(stream)
        }
        _ => Some(stream),
    });
}

/// The stream of a span with these options. While the second value lives, the thread's context
/// must not change.
#[inline(always)]
pub fn stream_of_span(
    host_only: bool,
    option: Option<Option<&Handle>>,
) -> Option<(Handle, Option<Entered>)> {
    let choice = match option {
        _ if host_only => return None,
        Some(stream) => Choice::of(stream.cloned()),
        None => choice(),
    };
    match choice {
        Choice::Ambient => ambient::stream().map(|(stream, entered)| (stream, Some(entered))),
        Choice::NoStream => None,
        Choice::Stream(stream) => Some((stream, None)),
    }
}

/// The stream of timers. Spans have no say in it, or `profile` would change what a timer measures.
pub fn stream_of_timers() -> Option<Handle> {
    MadeCurrent::here().0.or_else(|| Some(ambient::stream()?.0))
}

impl MadeCurrent {
    pub fn here() -> Self {
        let innermost =
            |all: &mut Vec<Open>| Some(all.iter().rfind(|it| it.in_both_modes)?.choice.clone());
        match is_chosen().then(|| with_scopes(innermost)) {
            Some(Some(Choice::Stream(stream))) => Self(Some(stream)),
            _ => Self(None),
        }
    }

    pub fn enter(&self) -> Option<Scope> {
        self.0.as_ref().map(Scope::of)
    }
}

impl Choice {
    /// The meaning of a `stream` option.
    pub fn of(stream: Option<Handle>) -> Self {
        stream.map_or(Self::NoStream, Self::Stream)
    }
}

impl Scope {
    /// For spans only.
    pub fn enter(choice: Choice) -> Self {
        Self::open(choice, false)
    }

    fn open(choice: Choice, in_both_modes: bool) -> Self {
        let serial = OPENED.replace(OPENED.get() + 1);
        with_scopes(|scopes| {
            scopes.push(Open { serial, choice, in_both_modes, spare: None });
            Some(())
        });
        Self(serial)
    }

    /// For spans and timers.
    pub fn of(stream: &Handle) -> Self {
        Self::open(Choice::Stream(stream.clone()), true)
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        // The stream is dropped out here, since that may run the user's code.
        let _left = with_scopes(|scopes| {
            let at = scopes.iter().rposition(|open| open.serial == self.0)?;
            Some(scopes.remove(at))
        });
    }
}

/// Does nothing while the thread ends, or for a span inside an allocation made here.
#[inline(always)]
fn with_scopes<T>(act: impl FnOnce(&mut Vec<Open>) -> Option<T>) -> Option<T> {
    let result = SCOPES.try_with(|scopes| {
        let mut scopes = scopes.0.try_borrow_mut().ok()?;
        let result = act(&mut scopes);
        local(|it| {
            it.has_chosen_a_stream.set(!scopes.is_empty());
            it.flag.set(without_vouching(it.flag.get()));
        });
        result
    });
    result.ok().flatten()
}

impl Drop for Scopes {
    fn drop(&mut self) {
        process::note_thread_ending();
    }
}
