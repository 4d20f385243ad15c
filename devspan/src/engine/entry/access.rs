//! Lends a thread's state to one user at a time, as a `RefCell` would. The user sets the flag that
//! says that the thread is inside devspan.
//!
//! Between two users, the flag remembers what the next span would otherwise have to find out:
//!
//! | Flag | Meaning |
//! |---|---|
//! | `INSIDE` | A user has the state. |
//! | `OUTSIDE` | The state is free, and nothing is known of it. |
//! | The switches, which have the bit `VOUCHING` | The thread has a lane that is fast under these, and no stream. |
//! | A site's address | The state is lent to the *shortcut*, which serves the calls that the site's `every` passes over. In a hot loop nothing else happens between those, so they need no look-up. |
//! | A token | The shortcut has that span open. It gets a frame only if something happens inside it. |
//!
//! `INSIDE` and tokens are odd, and the rest are even. So a user that finds an even flag may take the state.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::Once;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use super::thread::Thread;
use super::tickets::Tickets;
use crate::backend::current;
use crate::engine::model::{Switches, Token};
use crate::engine::profiler::ProfilerRef;
use crate::engine::record::{Counter, Lane, Role, Sampler, Target, fast};
use crate::site::Site;
use crate::sys::{INSIDE, Local, OUTSIDE, OnDrop, VOUCHING, flag, local, process, set_flag};

thread_local! {
    /// `THREAD` and `SHORTCUT` have no destructor, so spans in other destructors can use them.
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
    end_the_shortcut()?;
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

/// Runs `act` on the thread's tickets, if the flag vouches for the lane. The flag goes on doing so.
#[inline(always)]
pub fn with_tickets<R>(act: impl FnOnce(&mut Tickets) -> R) -> Option<R> {
    let _vouched = Here::find().vouched()?;
    // SAFETY: as in `with`. The lane is no part of this borrow, so the pointer to it stays good.
    Some(act(unsafe { &mut (*THREAD.with(|thread| thread.get())).tickets }))
}

/// Runs `act` on the current lane. It also gives `None` while the shortcut has a span open.
#[inline(always)]
pub fn with_lane<R>(act: impl FnOnce(&mut Lane) -> Option<R>) -> Option<R> {
    let _inside = go_inside()?;
    // SAFETY: as in `with`, which alone can move or drop the lane, and notes where it is afterwards.
    act(unsafe { local(|it| it.lane.get()).cast::<Lane>().as_mut() }?)
}

/// Like [`with_lane`], if the lane is fast under these `switches`. The flag then vouches for that.
#[inline(always)]
pub fn with_fast_lane<R>(
    switches: Switches,
    act: impl FnOnce(&mut Lane, &Local) -> Option<R>,
) -> Option<R> {
    let inside = go_inside()?;
    // SAFETY: as in `with_lane`.
    let lane = unsafe { local(|it| it.lane.get()).cast::<Lane>().as_mut() }?;
    let result = lane.is_fast(switches).then(|| act(lane, &Here::find()))?;
    if !current::is_chosen() && switches.word() & VOUCHING != 0 {
        mem::forget(inside);
        set_flag(switches.word());
    }
    result
}

/// Runs `act` on this thread's lane of `profiler`, which need not be the current one. `act` may take locks:
/// no lane is fast on a thread that is ending.
#[inline(always)]
pub fn with_lane_of(profiler: &ProfilerRef, mut act: impl FnMut(&mut Lane)) {
    if with_own_fast_lane(profiler, &mut act).is_none() {
        with_locks(|thread| thread.lane_of(profiler).map(act));
    }
}

/// Like [`with_fast_lane`], if `profiler` is the current one.
#[inline(always)]
pub fn with_own_fast_lane<R>(
    profiler: &ProfilerRef,
    act: impl FnOnce(&mut Lane) -> R,
) -> Option<R> {
    with_fast_lane(Switches::glimpse(), |lane, _| profiler.owns(lane).then(|| act(lane)))
}

/// This thread's words. In a library, finding them counts as a call, for which a function has to save its
/// arguments. So a span finds them at its site, where there is a call anyway.
#[derive(Clone, Copy)]
pub struct Here(NonNull<Local>);

/// The current lane, which the flag has vouched for. The thread is inside devspan until this is dropped.
pub struct Vouched {
    flag: u64,
    here: Here,
}

impl Here {
    #[inline(always)]
    pub fn find() -> Self {
        local(|it| Self(it.into()))
    }

    /// Present if the lane is fast under these `switches`, in which some profiler is on.
    #[inline(always)]
    pub fn vouched_under(self, switches: Switches) -> Option<Vouched> {
        debug_assert!(!switches.all_are_off());
        (self.flag.get() == switches.word()).then(|| self.go_inside(switches.word()))
    }

    /// For closing a span, which does not depend on the switches.
    #[inline(always)]
    pub fn vouched(self) -> Option<Vouched> {
        let flag = self.flag.get();
        (flag & VOUCHING != 0).then(|| self.go_inside(flag))
    }

    #[inline(always)]
    fn go_inside(self, flag: u64) -> Vouched {
        self.flag.set(INSIDE);
        // The compiler takes an allocator not to read the flag, and could leave this store out.
        compiler_fence(SeqCst);
        Vouched { flag, here: self }
    }
}

impl Deref for Here {
    type Target = Local;

    #[inline(always)]
    fn deref(&self) -> &Local {
        // SAFETY: the words have no destructor, and this cannot leave their thread.
        unsafe { self.0.as_ref() }
    }
}

impl Vouched {
    #[inline(always)]
    pub fn with<R>(&mut self, act: impl FnOnce(&mut Lane, &Local) -> R) -> R {
        // SAFETY: `with_fast_lane` found a lane when it gave the flag this value, and any other user since
        // then would have changed the flag.
        act(unsafe { &mut *self.here.lane.get().cast() }, &self.here)
    }
}

impl Drop for Vouched {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        self.here.flag.set(self.flag);
    }
}

/// Gives the shortcut to `site` and opens a span, if its next call is to be passed over.
#[inline(always)]
pub fn open_passed_over(site: &'static Site) -> Option<Token> {
    let switches = Some(Switches::glimpse()).filter(|_| !needs_a_stream(site))?;
    end_the_shortcut()?;
    let shortcut = with_lane(
        #[inline(always)]
        |lane| {
            let lane = lane.is_fast(switches).then_some(lane)?;
            let (target, Sampler { to_pass_over, counter, .. }) = fast::pass_over(lane, site)?;
            *to_pass_over -= 1;
            let (site, token) = (site.address() as u64, Token::next());
            let (to_pass_over, counter) = (to_pass_over.into(), NonNull::from(&**counter));
            Some(Shortcut { switches, site, token, target, to_pass_over, counter })
        },
    )?;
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

/// Takes the state back from the shortcut, if that has a span open. It gives `None` inside devspan.
#[inline(always)]
pub fn end_the_shortcut() -> Option<()> {
    if flag().is_multiple_of(2) { Some(()) } else { give_the_open_span_a_frame() }
}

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
