//! A thread's lanes, one for each profiler that it has used, and which of them its spans go to.

use std::hash::BuildHasherDefault;
use std::mem;
use std::sync::Arc;

use super::tickets::{Ticket, Tickets};
use crate::engine::model::Token;
use crate::engine::profiler::{self, ProfilerRef};
use crate::engine::record::Lane;
use crate::sys::{QuickMap, lock, process};

pub struct Thread {
    /// The lane of the current profiler, once a span has asked for it.
    pub lane: Option<Box<Lane>>,
    #[allow(clippy::vec_box)] // They take turns in `lane`, and are large.
    other_lanes: Vec<Box<Lane>>,
    /// By profiler, those of the others that are known to have no open span.
    resting: QuickMap<u64, Box<Lane>>,
    /// The profilers that have been entered, innermost last.
    entered: Vec<(Token, ProfilerRef)>,
    pub tickets: Tickets,
    /// Has `release_lanes` called when the thread ends.
    watch_for_end: fn(),
    /// The fork generation of the process in which its lanes were made, or 0 before the first.
    generation: u32,
}

impl Thread {
    pub const fn new(watch_for_end: fn()) -> Self {
        Self {
            lane: None,
            other_lanes: Vec::new(),
            resting: QuickMap::with_hasher(BuildHasherDefault::new()),
            entered: Vec::new(),
            tickets: Tickets::new(),
            watch_for_end,
            generation: 0,
        }
    }

    /// In a forked child, it abandons the parent's lanes and open spans. False in a silent one.
    #[inline(always)]
    pub fn is_ready(&mut self) -> bool {
        self.generation == process::generation() || self.start_again()
    }

    #[cold]
    fn start_again(&mut self) -> bool {
        if process::is_silent() {
            return false;
        }
        let parents = mem::ManuallyDrop::new(mem::replace(self, Self::new(self.watch_for_end)));
        let heir = |(token, it): &(Token, _)| (*token, profiler::in_this_process(it).into_owned());
        (self.entered, self.generation) =
            (parents.entered.iter().map(heir).collect(), process::generation());
        true
    }

    #[inline]
    pub fn profiler(&self) -> &ProfilerRef {
        self.entered.last().map_or_else(|| profiler::global(), |(_, profiler)| profiler)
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
        let lane = self.fetch(&Arc::clone(self.profiler()));
        self.lane.insert(lane)
    }

    /// The lane of `profiler`, which need not be current. Absent for one that a forked child inherited.
    #[inline]
    pub fn lane_of(&mut self, profiler: &ProfilerRef) -> Option<&mut Lane> {
        if Arc::ptr_eq(self.profiler(), profiler) {
            return Some(self.current_lane());
        } else if profiler.is_inherited() {
            return None;
        }
        let lane = self.fetch(profiler);
        self.other_lanes.push(lane);
        self.other_lanes.last_mut().map(|lane| &mut **lane)
    }

    /// Closes the span of `token`, on whichever lane it is.
    #[inline]
    pub fn exit(&mut self, token: Token) {
        if !self.lane.as_mut().is_some_and(|lane| lane.exit(token)) {
            self.other_lanes.iter_mut().any(|lane| lane.exit(token));
        }
    }

    /// The lanes that may have open spans, the current one first.
    pub fn busy_lanes(&mut self) -> impl Iterator<Item = &mut Lane> {
        self.lane.iter_mut().chain(&mut self.other_lanes).map(|lane| &mut **lane)
    }

    pub fn exit_all(&mut self) {
        self.busy_lanes().for_each(Lane::exit_all);
    }

    #[inline]
    pub fn keep_token(&mut self, ticket: Ticket, token: Option<Token>) {
        if !self.tickets.has_memory() {
            (self.watch_for_end)();
        }
        self.tickets.keep(ticket, token);
    }

    /// Closes the spans that the program has closed on other threads.
    #[inline]
    pub fn abandon_strays(&mut self) {
        if self.tickets.may_have_strays() {
            for token in self.tickets.claim_strays() {
                self.busy_lanes().any(|lane| lane.abandon(token));
            }
        }
    }

    pub fn enter_profiler(&mut self, profiler: ProfilerRef) -> Token {
        let token = Token::next();
        (self.watch_for_end)();
        self.entered.push((token, profiler));
        self.switch_lanes();
        token
    }

    /// Returns the profiler for the caller to drop, which may print its last lines.
    pub fn leave_profiler(&mut self, token: Token) -> Option<ProfilerRef> {
        let at = self.entered.iter().rposition(|&(entered, _)| entered == token)?;
        let (_, profiler) = self.entered.remove(at);
        self.switch_lanes();
        Some(profiler)
    }

    fn switch_lanes(&mut self) {
        let current = &self.profiler().recording;
        if self.lane.as_ref().is_some_and(|lane| !Arc::ptr_eq(&lane.recording, current)) {
            self.other_lanes.extend(self.lane.take());
        }
    }

    fn fetch(&mut self, profiler: &ProfilerRef) -> Box<Lane> {
        let is_its_own = |lane: &Lane| Arc::ptr_eq(&lane.recording, &profiler.recording);
        if let Some(at) = self.other_lanes.iter().position(|lane| is_its_own(lane)) {
            return self.other_lanes.swap_remove(at);
        }
        for lane in self.other_lanes.extract_if(.., |lane| lane.is_idle()) {
            if self.resting.len() == self.resting.capacity() {
                self.resting.retain(|_, lane| lane.home.strong_count() > 0);
                self.resting.shrink_to(2 * self.resting.len());
                self.resting.reserve(self.resting.len());
            }
            self.resting.insert(lane.recording.info.id, lane);
        }
        self.resting.remove(&profiler.recording.info.id).unwrap_or_else(|| {
            (self.watch_for_end)();
            profiler.take_lane()
        })
    }

    /// Hands back the lanes that have no open span, for other threads to use. Their figures stay
    /// in their buffers.
    #[cold]
    pub fn release_lanes(&mut self) {
        let lanes = mem::take(&mut self.other_lanes).into_iter().chain(self.lane.take());
        for mut lane in lanes.chain(mem::take(&mut self.resting).into_values()) {
            lane.forget_settings();
            if !lane.is_idle() {
                self.other_lanes.push(lane);
            } else if let Some(home) = lane.home.upgrade() {
                lock(&home).push(lane);
            }
        }
        self.entered.shrink_to_fit();
        self.tickets.shrink();
    }
}
