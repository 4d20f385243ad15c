//! Lends a thread's state to one user at a time, as a `RefCell` would.
//!
//! Between two users it may be lent to the *shortcut*, which serves one site's calls that sampling
//! leaves untimed. In a hot loop nothing else happens between those, so they need no look-up, and
//! no frame until something does happen.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use super::Thread;
use crate::recorder::control::Switches;
use crate::recorder::lane::edges::Target;
use crate::recorder::lane::{Token, UntimedCalls};
use crate::recorder::mailbox::counter::Counter;
use crate::site::Site;

thread_local! {
    /// It has no destructor, so spans in other destructors can use it.
    static LOCAL: Local = const {
        Local {
            holder: Cell::new(NOBODY),
            shortcut: Cell::new(Shortcut::UNUSED),
            thread: ManuallyDrop::new(UnsafeCell::new(Thread::NEW)),
        }
    };
}

#[repr(C)] // What every span touches comes first.
struct Local {
    /// Who has `thread`: `NOBODY`, a `USER`, or the shortcut. For that, it is the token of its open
    /// span or else the address of its site. Tokens are odd, so an even holder can simply be ousted.
    holder: Cell<u64>,
    shortcut: Cell<Shortcut>,
    thread: ManuallyDrop<UnsafeCell<Thread>>,
}

const NOBODY: u64 = 0;
const USER: u64 = 1;
const _: () = assert!(align_of::<Site>() > 1, "a site's address must be even");

/// An [`UntimedCalls`], whose borrow of the thread lasts for as long as it is the holder.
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

/// Runs `act` on this thread's state.
///
/// All of the recorder's work, its locks and allocations included, is done in here. A span that is
/// reached from inside, say in the global allocator, gets `None` and records nothing.
#[inline(always)]
pub fn with<R>(act: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    let local = local()?;
    if !local.is_free() {
        local.give_the_open_span_a_frame()?;
    }
    with_quickly(act)
}

/// Like [`with`], but it also gives `None` while the shortcut has a span open.
#[inline(always)]
pub fn with_quickly<R>(act: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    struct Release<'a>(&'a Cell<u64>);
    impl Drop for Release<'_> {
        #[inline(always)]
        fn drop(&mut self) {
            self.0.set(NOBODY);
        }
    }
    let local = local().filter(|local| local.is_free())?;
    local.holder.set(USER);
    let _release = Release(&local.holder);
    // SAFETY: there is no other user, and the shortcut's pointers are not used after it is ousted.
    Some(act(unsafe { &mut *local.thread.get() }))
}

/// Gives the shortcut to `site` and opens a span, if its next call is to go untimed.
#[inline(always)]
pub fn open_untimed(site: &'static Site, switches: Switches) -> Option<Token> {
    let shortcut = with(
        #[inline(always)]
        |thread| {
            let lane = thread.lane.as_mut().filter(|lane| lane.is_quick(switches))?;
            let UntimedCalls { target, to_pass_over, counter } = lane.untimed_calls(site)?;
            let (site, token) = (site.address() as u64, thread.tokens.next());
            let (to_pass_over, counter) = (to_pass_over.into(), counter.into());
            Some(Shortcut { switches, site, token, target, to_pass_over, counter })
        },
    )??;
    let local = local()?;
    local.shortcut.set(shortcut);
    local.holder.set(shortcut.site);
    repeat_untimed(site, switches)
}

/// Opens an untimed span, if the latest thing that this thread did was to close one of `site`.
#[inline(always)]
pub fn repeat_untimed(site: &'static Site, switches: Switches) -> Option<Token> {
    let local = local()?;
    let mut shortcut = local.shortcut.get();
    if local.holder.get() != site.address() as u64 || shortcut.switches != switches {
        return None;
    }
    // SAFETY: the shortcut is the holder, so nothing has touched the thread since it borrowed this.
    let to_pass_over = unsafe { shortcut.to_pass_over.as_mut() };
    *to_pass_over = to_pass_over.checked_sub(1)?;
    local.holder.set(shortcut.token.get());
    Some(shortcut.token)
}

/// Closes the span of `token`, if it is the shortcut's and still has no frame.
#[inline(always)]
pub fn close_untimed(token: Token) -> Option<()> {
    let local = local().filter(|local| local.holder.get() == token.get())?;
    let shortcut = local.shortcut.get();
    local.holder.set(shortcut.site);
    // SAFETY: no other holder equals a token, so this is as in `repeat_untimed`.
    unsafe { shortcut.counter.as_ref() }.add_one();
    Some(())
}

/// The result must not leave this thread, and cannot: `Local` is not `Sync`.
#[inline(always)]
fn local() -> Option<&'static Local> {
    // Inside the closure, the caller's work would not always be inlined.
    let local = LOCAL.try_with(ptr::from_ref).ok()?;
    // SAFETY: it has no destructor, so it lasts as long as this thread.
    Some(unsafe { &*local })
}

impl Local {
    #[inline(always)]
    fn is_free(&self) -> bool {
        self.holder.get().is_multiple_of(2)
    }

    /// Frees the thread, unless a user has it.
    #[inline(never)]
    fn give_the_open_span_a_frame(&self) -> Option<()> {
        if self.holder.get() == USER {
            return None;
        }
        let Shortcut { token, target, .. } = self.shortcut.get();
        self.holder.set(NOBODY);
        with_quickly(|thread| {
            thread.lane.iter_mut().for_each(|lane| lane.push_untimed(token, target))
        })
    }
}

impl Shortcut {
    const UNUSED: Self = Self {
        switches: Switches::NEVER,
        site: NOBODY,
        token: Token::ROOT,
        target: Target::ROOT,
        to_pass_over: NonNull::dangling(),
        counter: NonNull::dangling(),
    };
}
