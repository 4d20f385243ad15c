//! A *ticket* stands in for the guard of a span that another library opens and closes by ID.
//!
//! A *stray* is a span that was opened on one thread and closed on another, as when a task holds a
//! guard of `tracing` across an `.await`. Only the first thread can take it off its stack, so the
//! second leaves it word.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::engine::model::Token;
use crate::sys::{PerProcess, lock, process};

/// The library that opened a span, and the ID that it has there.
pub type Ticket = (usize, u64);

/// Some strays are never claimed, since the thread that opened them has ended.
const MOST_STRAYS: usize = 1 << 16;

/// Those that no thread has claimed, by serial number.
static STRAYS: PerProcess<Mutex<BTreeMap<u64, Ticket>>> = PerProcess::fresh();
static NEXT_STRAY: AtomicU64 = AtomicU64::new(0);

/// A thread's open spans that have no guard.
pub struct Tickets {
    /// Latest last. A span that records nothing has no token.
    open: Vec<(Ticket, Option<Token>)>,
    /// The strays before this one were closed before any of these spans was opened, or are not among them.
    next_stray: u64,
}

impl Tickets {
    pub const fn new() -> Self {
        Self { open: Vec::new(), next_stray: 0 }
    }

    pub fn has_memory(&self) -> bool {
        self.open.capacity() > 0
    }

    #[inline]
    pub fn keep(&mut self, ticket: Ticket, token: Option<Token>) {
        self.open.push((ticket, token));
    }

    #[inline(always)]
    pub fn keep_if_there_is_room(&mut self, ticket: Ticket, token: Option<Token>) -> bool {
        let has_room = self.open.len() < self.open.capacity();
        if has_room {
            self.keep(ticket, token);
        }
        has_room
    }

    #[inline(always)]
    pub fn take_if_latest(&mut self, ticket: Ticket) -> Option<Option<Token>> {
        self.open.pop_if(|(own, _)| *own == ticket).map(|(_, token)| token)
    }

    /// What was kept last under `ticket`.
    #[inline]
    pub fn take(&mut self, ticket: Ticket) -> Option<Option<Token>> {
        let at = self.open.iter().rposition(|&(own, _)| own == ticket)?;
        let (_, token) = self.open.remove(at);
        if process::thread_is_ending() {
            self.shrink();
        }
        Some(token)
    }

    /// Gives up the tokens of this thread's spans that other threads have closed.
    #[cold]
    pub fn claim_strays(&mut self) -> Vec<Token> {
        let mut strays = lock(&STRAYS);
        let first = std::mem::replace(&mut self.next_stray, NEXT_STRAY.load(Relaxed));
        let claim = |(&serial, &ticket)| Some((serial, self.take(ticket)?));
        let claimed: Vec<_> = strays.range(first..).filter_map(claim).collect();
        claimed
            .into_iter()
            .filter_map(|(serial, token)| strays.remove(&serial).and(token))
            .collect()
    }

    #[inline]
    pub fn may_have_strays(&self) -> bool {
        self.next_stray != NEXT_STRAY.load(Relaxed)
    }

    pub fn shrink(&mut self) {
        self.open.shrink_to_fit();
    }
}

/// Whether any span has ever been closed on the wrong thread.
#[inline]
pub fn any_has_strayed() -> bool {
    NEXT_STRAY.load(Relaxed) > 0
}

#[cold]
pub fn report_stray(ticket: Ticket) {
    let mut strays = lock(&STRAYS);
    strays.insert(NEXT_STRAY.fetch_add(1, Relaxed), ticket);
    if strays.len() > MOST_STRAYS {
        strays.pop_first();
    }
}
