//! A profiler's iterations, from open to delivered.

use std::collections::VecDeque;
use std::prelude::rust_2024::*;
use std::sync::LazyLock;

use super::report::Reporter;
use crate::recorder::clock::Clock;
use crate::recorder::tally::{Entry, Tally};
use crate::summary::Summary;
use crate::sys::environment;

/// The most iterations that may wait for a device. Past it, the oldest gives up its pending calls.
const MOST_OWED: usize = 1_024;

pub struct Ledger {
    /// The number of the open iteration.
    pub number: u64,
    pub open: Tally,
    pub opened_at: u64,
    /// Ended on the host and waiting for device times, oldest first.
    ended: VecDeque<Ended>,
    /// Finished and not yet delivered, oldest first.
    pub owed: VecDeque<Owed>,
    /// Finished, and not yet shown to the listeners.
    pub news: Vec<Summary>,
    /// All finished iterations after the warm-up.
    finished: Tally,
    /// How many ended iterations the totals hold, and their nanoseconds.
    counted: (u64, u64),
    pub warmup: u64,
    pub reads: u64,
    pub reporter: Reporter,
    /// The emptied entries of an earlier iteration, for a later one.
    pub room: Vec<Entry>,
}

pub struct Ended {
    pub number: u64,
    pub wall: u64,
    /// Its start and its end.
    pub ticks: [u64; 2],
    pub tally: Tally,
    pub recipient: Recipient,
    pub is_warmup: bool,
}

/// How an iteration was ended.
#[derive(PartialEq, Eq)]
pub enum Recipient {
    /// `end_iteration`
    Program,
    /// `log_summary`, with this prefix.
    Log(String),
    /// `take_summary`, whose caller is waiting for it.
    Taker,
}

pub struct Owed {
    pub summary: Summary,
    pub recipient: Recipient,
}

impl Owed {
    /// Whether the program asked for it to be printed.
    pub fn is_a_line(&self) -> bool {
        matches!(self.recipient, Recipient::Log(_))
    }
}

impl Ledger {
    pub fn new(clock: Clock) -> Self {
        static WARMUP: LazyLock<Option<u64>> = LazyLock::new(|| {
            environment::read("DEVSPAN_WARMUP", "a number of iterations", |value| {
                value.parse().ok().or((environment::switch(value) == Some(false)).then_some(0))
            })
        });
        Self {
            number: 0,
            open: Tally::default(),
            ended: VecDeque::new(),
            owed: VecDeque::new(),
            news: Vec::new(),
            finished: Tally::default(),
            counted: (0, 0),
            warmup: WARMUP.unwrap_or(0),
            reads: 0,
            reporter: Reporter::default(),
            room: Vec::new(),
            opened_at: clock.now(),
        }
    }

    /// The tally of an iteration that can still take device times.
    #[inline]
    pub fn tally_of(&mut self, number: u64) -> Option<&mut Tally> {
        if number == self.number {
            return Some(&mut self.open);
        }
        let latest = self.ended.len().checked_sub(1)?;
        let at = match self.ended[latest].number == number {
            true => latest,
            false => self.ended.binary_search_by_key(&number, |ended| ended.number).ok()?,
        };
        Some(&mut self.ended[at].tally)
    }

    pub fn end_iteration(&mut self, recipient: Recipient, clock: &Clock) {
        let now = clock.now();
        let ticks = [std::mem::replace(&mut self.opened_at, now), now];
        let wall = clock.between(ticks[0], now);
        let is_warmup = self.number < self.warmup;
        if !is_warmup {
            self.counted = (self.counted.0 + 1, self.counted.1 + wall);
        }
        let tally = self.open.close(std::mem::take(&mut self.room));
        let number = self.number;
        self.ended.push_back(Ended { number, wall, ticks, tally, recipient, is_warmup });
        self.number += 1;
    }

    /// Moves a wait for the device from the open iteration to the one just before it, whose work
    /// was waited for.
    pub fn charge_wait(&mut self, number: u64, [start, end]: [u64; 2], clock: &Clock) {
        let is_meant = |last: &&mut Ended| last.number == number && number + 1 == self.number;
        if let Some(last) = self.ended.back_mut().filter(is_meant) {
            let nanos = clock.between(start, end);
            self.opened_at += end - start;
            (last.ticks[1], last.wall) = (self.opened_at, last.wall + nanos);
            self.counted.1 += if last.is_warmup { 0 } else { nanos };
        }
    }

    /// Removes the oldest iteration that nobody is waiting for, if it is complete or must go.
    pub fn finish_next(&mut self, even_if_pending: bool) -> Option<Ended> {
        let at = self.ended.iter().position(|ended| ended.recipient != Recipient::Taker)?;
        if self.ended.len() > MOST_OWED {
            self.ended[at].tally.drop_pending();
        }
        (even_if_pending || self.ended[at].tally.pending == 0).then(|| self.finish_at(at))?
    }

    pub fn finish(&mut self, number: u64) -> Option<Ended> {
        self.finish_at(self.ended.iter().rposition(|ended| ended.number == number)?)
    }

    fn finish_at(&mut self, at: usize) -> Option<Ended> {
        let ended = self.ended.remove(at)?;
        if !ended.is_warmup {
            self.finished.merge(&ended.tally);
        }
        Some(ended)
    }

    /// Everything after the warm-up: the tally, the number of ended iterations, and nanoseconds.
    pub fn totals(&self, clock: &Clock) -> (Tally, u64, u64) {
        let (mut tally, (iterations, mut wall)) = (self.finished.clone(), self.counted);
        self.ended
            .iter()
            .filter(|ended| !ended.is_warmup)
            .for_each(|ended| tally.merge(&ended.tally));
        if self.number >= self.warmup {
            tally.merge(&self.open);
            wall += clock.since(self.opened_at);
        }
        (tally, iterations, wall)
    }
}
