//! Lends a thread's state to one user at a time, as a `RefCell` would. The user sets the flag that
//! says that the thread is inside devspan.
//!
//! Between two users the state may be lent to the *shortcut*, which serves one site's calls that
//! sampling passes over. In a hot loop nothing else happens between those, so they need no look-up,
//! and no frame until something does happen.
//!
//! The flag then holds the site's address, which is even, or during a call its token, which is odd.
//! So one test for an even flag tells a user that it may take the state at once.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::Once;

use super::thread::Thread;
use crate::backend::current;
use crate::engine::model::{Switches, Token};
use crate::engine::record::{Counter, Lane, Role, Sampler, Target};
use crate::site::Site;
use crate::sys::{INSIDE, OUTSIDE, OnDrop, flag, local, process, set_flag};

thread_local! {
    /// These two have no destructor, so spans in other destructors can use them.
    static THREAD: ManuallyDrop<UnsafeCell<Thread>> =
        const { ManuallyDrop::new(UnsafeCell::new(Thread::new(watch_for_the_end))) };
    static SHORTCUT: Cell<Shortcut> = const { Cell::new(Shortcut::UNUSED) };
    static END: ThreadEnd = const { ThreadEnd };
}

const _: () = assert!(align_of::<Site>() > 1, "a site's address must be even");

/// Its pointers borrow from the thread's state, for as long as the flag is its site or its token.
#[derive(Clone, Copy)]
struct Shortcut {
    switches: Switches,
    site: u64,
    /// Only one of its spans is open at a time, so all have the same.
    token: Token,
    target: Target,
    to_pass_over: NonNull<u32>,
    counter: NonNull<Counter>,
}

struct ThreadEnd;

/// Runs `act` on this thread's state. It gives `None` inside devspan.
#[inline(always)]
pub fn with<R>(act: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    if !flag().is_multiple_of(2) {
        give_the_open_span_a_frame()?;
    }
    let (_inside, thread) = (go_inside()?, THREAD.with(|thread| thread.get()));
    let _note_the_lane = OnDrop(move || {
        // SAFETY: `act` has returned, and the flag is still set.
        let lane = unsafe { (*thread).lane.as_deref_mut() };
        local(|it| it.lane.set(lane.map_or(ptr::null_mut(), ptr::from_mut).cast()));
    });
    // SAFETY: it has no destructor, so it lasts as long as this thread. There is no other user, and
    // the shortcut's pointers are not used once the flag has changed.
    let thread = unsafe { &mut *thread };
    thread.is_ready().then(|| act(thread))
}

/// Like [`with`], for work that takes locks.
#[inline(always)]
pub fn with_locks<R>(act: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    with(|thread| {
        let result = act(thread);
        if process::thread_is_ending() {
            thread.release_lanes();
        }
        result
    })
}

/// Runs `act` on the current lane. It also gives `None` while the shortcut has a span open.
#[inline(always)]
pub fn with_lane<R>(act: impl FnOnce(&mut Lane) -> Option<R>) -> Option<R> {
    let _inside = go_inside()?;
    // SAFETY: as in `with`, which alone can move or drop the lane, and notes where it is afterwards.
    act(unsafe { local(|it| it.lane.get()).cast::<Lane>().as_mut() }?)
}

/// Gives the shortcut to `site` and opens a span, if its next call is to be passed over.
#[inline(always)]
pub fn open_passed_over(site: &'static Site) -> Option<Token> {
    let switches = Some(Switches::glimpse()).filter(|_| !needs_a_stream(site))?;
    if !flag().is_multiple_of(2) {
        give_the_open_span_a_frame()?;
    }
    let shortcut = with_lane(|lane| {
        let lane = lane.is_fast(switches).then_some(lane)?;
        let (target, Sampler { to_pass_over, counter, .. }) = lane.try_pass_over(site)?;
        *to_pass_over -= 1;
        let (site, token) = (site.address() as u64, Token::next());
        let (to_pass_over, counter) = (to_pass_over.into(), NonNull::from(&**counter));
        Some(Shortcut { switches, site, token, target, to_pass_over, counter })
    })?;
    SHORTCUT.with(|cell| cell.set(shortcut));
    set_flag(shortcut.token.get());
    Some(shortcut.token)
}

/// Opens a span that is passed over, if the latest thing that this thread did was to close one of `site`.
#[inline(always)]
pub fn repeat_passed_over(site: &'static Site, switches: Switches) -> Option<Token> {
    if needs_a_stream(site) {
        return None;
    }
    let mut shortcut = shortcut();
    if flag() != site.address() as u64 || shortcut.switches != switches {
        return None;
    }
    // SAFETY: the flag is the shortcut's, so nothing has touched the state since it borrowed this.
    let to_pass_over = unsafe { shortcut.to_pass_over.as_mut() };
    *to_pass_over = to_pass_over.checked_sub(1)?;
    set_flag(shortcut.token.get());
    Some(shortcut.token)
}

/// Closes the span of `token`, if it is the shortcut's and still has no frame.
#[inline(always)]
pub fn close_passed_over(token: Token) -> Option<()> {
    if flag() != token.get() {
        return None;
    }
    let shortcut = shortcut();
    set_flag(shortcut.site);
    // SAFETY: only the shortcut sets the flag to a token, so this is as in `repeat_passed_over`.
    unsafe { shortcut.counter.as_ref() }.add_one();
    Some(())
}

#[inline(always)]
pub fn needs_a_stream(site: &Site) -> bool {
    current::is_chosen() && !site.host_only
}

/// `SHORTCUT.get()` would test one of its fields, to learn whether it is alive.
#[inline(always)]
fn shortcut() -> Shortcut {
    // SAFETY: it has no destructor, and nothing borrows it.
    unsafe { *SHORTCUT.with(Cell::as_ptr) }
}

/// Takes the state back from the shortcut, unless the thread is inside devspan.
#[inline(never)]
fn give_the_open_span_a_frame() -> Option<()> {
    if flag() == INSIDE {
        return None;
    }
    let Shortcut { token, target, .. } = shortcut();
    set_flag(OUTSIDE);
    with_lane(|lane| Some(lane.push(token, Role::PassedOver, target, false))).map(drop)
}

/// To be called once a profiler exists. This exit handler is then newer than the one that closes the
/// profilers, and so runs before it.
fn watch_for_the_end() {
    extern "C" fn close_open_spans() {
        process::note_exiting();
        with_locks(Thread::exit_all);
    }
    static WATCHING: Once = Once::new();
    if !WATCHING.is_completed() {
        process::setting_up(|| WATCHING.call_once(|| process::at_exit(close_open_spans)));
    }
    let _ = END.try_with(|_| ());
}

/// Keeps the flag set until the result is dropped.
#[inline(always)]
fn go_inside() -> Option<impl Drop> {
    flag().is_multiple_of(2).then(|| set_flag(INSIDE)).map(|()| OnDrop(|| set_flag(OUTSIDE)))
}

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        process::note_thread_ending();
        with_locks(|_| ());
    }
}

impl Shortcut {
    const UNUSED: Self = Self {
        switches: Switches::NEVER,
        site: OUTSIDE,
        token: Token::ROOT,
        target: Target::ROOT,
        to_pass_over: NonNull::dangling(),
        counter: NonNull::dangling(),
    };
}
