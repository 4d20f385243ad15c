//! A thread's lanes, and which of them its spans go to.

mod access;

use std::mem;
use std::prelude::rust_2024::*;
use std::sync::Arc;

use super::lane::{Lane, Token, Tokens};
use super::session::{Recorder, Shared};
use crate::sys::process;
pub use access::{close_untimed, open_untimed, repeat_untimed, with, with_quickly};

thread_local! {
    static FAREWELL: Farewell = const { Farewell };
}

pub struct Thread {
    /// The lane of the current profiler, once a span has asked for it.
    pub lane: Option<Box<Lane>>,
    pub tokens: Tokens,
    #[allow(clippy::vec_box)] // They take turns in `lane`, and are large.
    other_lanes: Vec<Box<Lane>>,
    /// The profilers that have been entered, innermost last.
    entered: Vec<(Token, Recorder)>,
    /// The open spans that have no guard, latest last.
    kept: Vec<(Ticket, Option<Token>)>,
}

/// Stands in for a guard: the source of a span, and the ID that it has there.
pub type Ticket = (usize, u64);

/// Like [`with`], for work that takes locks.
#[inline(always)]
pub fn with_locks<R>(act: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    if process::is_forked() {
        return None;
    }
    with(
        #[inline(always)]
        |thread| {
            let result = act(thread);
            if process::thread_is_ending() {
                thread.release_lanes();
            }
            result
        },
    )
}

impl Thread {
    const NEW: Self = Self {
        lane: None,
        tokens: Tokens::NEW,
        other_lanes: Vec::new(),
        entered: Vec::new(),
        kept: Vec::new(),
    };

    pub fn recorder(&self) -> &Recorder {
        self.entered.last().map_or_else(|| Recorder::global(), |(_, recorder)| recorder)
    }

    /// The lane of the current profiler.
    #[inline]
    pub fn current_lane(&mut self) -> &mut Lane {
        match self.lane {
            Some(ref mut lane) => lane,
            None => self.fetch_current_lane(),
        }
    }

    #[cold]
    fn fetch_current_lane(&mut self) -> &mut Lane {
        let lane = self.fetch(&Arc::clone(self.recorder().shared()));
        self.lane.insert(lane)
    }

    /// The lane of `shared`, which need not be current.
    pub fn lane_of(&mut self, shared: &Arc<Shared>) -> &mut Lane {
        if Arc::ptr_eq(self.recorder().shared(), shared) {
            return self.current_lane();
        }
        let lane = self.fetch(shared);
        let at = self.other_lanes.len();
        self.other_lanes.push(lane);
        &mut self.other_lanes[at]
    }

    /// Closes the span of `token`, on whichever lane it is.
    #[inline]
    pub fn exit(&mut self, token: Token) {
        if !self.lane.as_mut().is_some_and(|lane| lane.exit(token)) {
            self.other_lanes.iter_mut().any(|lane| lane.exit(token));
        }
    }

    #[inline]
    pub fn keep_token(&mut self, ticket: Ticket, token: Option<Token>) {
        if self.kept.capacity() == 0 {
            let _ = FAREWELL.try_with(|_| ());
        }
        self.kept.push((ticket, token));
    }

    /// The token that was kept last under `ticket`.
    #[inline]
    pub fn take_token(&mut self, ticket: Ticket) -> Option<Token> {
        let at = self.kept.iter().rposition(|&(own, _)| own == ticket)?;
        let (_, token) = self.kept.remove(at);
        if process::thread_is_ending() {
            self.kept.shrink_to_fit();
        }
        token
    }

    pub fn enter_profiler(&mut self, recorder: Recorder) -> Token {
        let token = self.tokens.next();
        self.entered.push((token, recorder));
        self.switch_lanes();
        token
    }

    /// Returns the profiler for the caller to drop, which may print its last lines.
    pub fn leave_profiler(&mut self, token: Token) -> Option<Recorder> {
        let at = self.entered.iter().rposition(|&(entered, _)| entered == token)?;
        let (_, recorder) = self.entered.remove(at);
        self.switch_lanes();
        Some(recorder)
    }

    fn switch_lanes(&mut self) {
        if self
            .lane
            .as_ref()
            .is_some_and(|lane| !Arc::ptr_eq(&lane.shared, self.recorder().shared()))
        {
            self.other_lanes.extend(self.lane.take());
        }
    }

    fn fetch(&mut self, shared: &Arc<Shared>) -> Box<Lane> {
        if let Some(at) = self.other_lanes.iter().position(|lane| Arc::ptr_eq(&lane.shared, shared))
        {
            return self.other_lanes.swap_remove(at);
        }
        self.other_lanes.retain(|lane| !(lane.shared.is_closed() && lane.is_idle()));
        let _ = FAREWELL.try_with(|_| ());
        shared.take_lane()
    }

    /// Hands back the lanes that have no open span, for other threads to use. Their figures stay
    /// in their mailboxes.
    #[cold]
    fn release_lanes(&mut self) {
        let lanes = mem::take(&mut self.other_lanes).into_iter().chain(self.lane.take());
        for mut lane in lanes {
            lane.forget_settings();
            if lane.is_idle() {
                Arc::clone(&lane.shared).put_lane(lane);
            } else {
                self.other_lanes.push(lane);
            }
        }
        self.entered.shrink_to_fit();
        self.kept.shrink_to_fit();
    }
}

struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        process::note_thread_ending();
        with_locks(|_| ());
    }
}
