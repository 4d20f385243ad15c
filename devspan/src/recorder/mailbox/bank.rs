//! The figures that one thread has gathered since a reader last came by.

use std::prelude::rust_2024::*;

use super::cells::{Cells, Lap, NONE};
use super::counter::Watch;
use crate::recorder::device::Pending;
use crate::recorder::output::timeline::Log;
use crate::recorder::tally::{Entry, Tally};
use crate::recorder::tree::Place;
use crate::summary::add_each;
use crate::summary::measures::{Measures, add_work};
use crate::summary::stats::{Sample, Stats};
use crate::summary::untimed::Reason;

#[derive(Default)]
#[repr(C, align(128))] // What every span touches comes first, and shares no cache line.
pub struct Bank {
    pub cells: Cells,
    pub log: Log,
    /// By account, its index in `extras`.
    extras_of: Vec<u32>,
    extras: Vec<(u32, Extras)>,
    pub pending: Vec<Pending>,
    /// What the lane has opened, and the reader does not know of yet.
    pub new_accounts: Vec<Account>,
    pub new_counters: Vec<Watch>,
}

/// Whose figures these are. A lane numbers its accounts from 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Account {
    pub place: Place,
    /// It takes the polls of futures instead of calls.
    pub is_busy_time: bool,
}

/// What a plain span does not need.
#[derive(Default)]
pub struct Extras {
    pub untimed_calls: u64,
    pub passed_over: u64,
    pub recursive: u64,
    pub cancelled: u64,
    pub asked: u64,
    pub lost: [u64; Reason::ALL.len()],
    pub overhead: u64,
    pub work: [u128; 3],
    /// The nanoseconds that recursive calls have in the cell a second time.
    repeats: u64,
}

impl Bank {
    /// Makes room, so that a lane with this many accounts does not allocate.
    pub fn reserve(&mut self, accounts: usize) {
        if accounts > self.extras_of.len() {
            self.cells.reserve(accounts);
            self.extras_of.resize(accounts, NONE);
            self.extras.reserve(accounts - self.extras.len());
        }
    }

    #[inline(always)]
    pub fn add(&mut self, account: u32, Sample { length, total, self_time }: Sample) {
        self.cells.add(Lap { account, length, children: length.wrapping_sub(self_time) });
        if total != length {
            let repeats = &mut self.extras(account).repeats;
            *repeats = repeats.wrapping_add(length.wrapping_sub(total));
        }
    }

    #[inline(always)]
    pub fn extras(&mut self, account: u32) -> &mut Extras {
        let at = match self.extras_of.get(account as usize) {
            Some(&at) if at != NONE => at as usize,
            _ => self.add_extras(account),
        };
        &mut self.extras[at].1
    }

    #[inline(never)]
    fn add_extras(&mut self, account: u32) -> usize {
        self.reserve(account as usize + 1);
        self.extras_of[account as usize] = self.extras.len() as u32;
        self.extras.push((account, Extras::default()));
        self.extras.len() - 1
    }

    /// Moves the host's figures to `tally`. Each timed call is taken to cost `span_cost`.
    pub fn empty_into(&mut self, tally: &mut Tally, accounts: &[Account], span_cost: u64) {
        self.cells.empty(|account, stats| {
            let account = accounts[account as usize];
            let measures = &mut tally.at(account.place).measures;
            if !account.is_busy_time {
                measures.calls += stats.count();
                measures.overhead += stats.count() * span_cost;
            }
            Stats::absorb(account.times_in(measures), stats);
        });
        for (account, extras) in self.extras.drain(..) {
            self.extras_of[account as usize] = NONE;
            let account = accounts[account as usize];
            extras.add_to(tally.at(account.place), account);
        }
    }
}

impl Account {
    fn times_in(self, measures: &mut Measures) -> &mut Option<Stats> {
        if self.is_busy_time { &mut measures.details.busy } else { &mut measures.host }
    }
}

impl Extras {
    fn add_to(&self, entry: &mut Entry, account: Account) {
        entry.passed_over += self.passed_over;
        entry.recursive += self.recursive;
        let measures = &mut entry.measures;
        if let Some(Stats(times)) = account.times_in(measures) {
            times.total = times.total.wrapping_sub(self.repeats);
        }
        measures.calls += self.untimed_calls;
        measures.overhead += self.overhead;
        if self.asked > 0 || self.cancelled > 0 || self.work != [0; 3] {
            let details = &mut *measures.details;
            details.cancelled += self.cancelled;
            details.asked += self.asked;
            add_each(&mut details.lost, &self.lost);
            add_work(&mut details.work, self.work);
        }
    }
}
