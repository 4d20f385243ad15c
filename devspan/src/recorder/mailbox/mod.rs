//! What a lane shares with readers.

pub mod bank;
pub mod cells;
pub mod counter;

use std::prelude::rust_2024::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use super::device::{Backlog, Patience};
use super::exchange::Exchange;
use super::tally::Tally;
use crate::backend::queue;
use crate::sys::lock;
use bank::{Account, Bank};
use counter::Watch;

/// A lane leaves this many device spans to the next reader before it collects any itself.
const UNREAD_SPANS: usize = 512;
/// The most that a lane collects in one go while it is busy, which bounds the delay to its thread.
const SPANS_PER_COLLECTION: usize = 64;

#[repr(align(128))] // Each lane writes to its own at every span, so no two share a cache line.
pub struct Mailbox {
    pub bank: Exchange<Bank>,
    /// How many accounts the lane has, so that a reader can hand it a bank with enough room.
    pub accounts: AtomicUsize,
    /// The lane only ever tries this lock.
    books: Mutex<Books>,
}

/// The reading side of a mailbox.
pub struct Books {
    /// The iteration that the lane's present bank belongs to.
    iteration: u64,
    spare: Option<Box<Bank>>,
    /// Whether a reader has come by since the lane was last overdue.
    was_read: bool,
    accounts: Vec<Account>,
    counters: Vec<Watch>,
    pub backlog: Backlog,
    pub collected: Vec<Collected>,
}

/// Device times of one iteration that the lane collected itself.
#[derive(Default)]
pub struct Collected {
    pub iteration: u64,
    pub times: Tally,
    /// How many pending calls they settle.
    pub calls: u64,
}

impl Mailbox {
    pub fn new(iteration: u64) -> Self {
        let mut bank = Box::<Bank>::default();
        bank.log.iteration = iteration;
        Self {
            bank: Exchange::new(bank),
            accounts: AtomicUsize::new(0),
            books: Mutex::new(Books {
                iteration,
                spare: None,
                was_read: false,
                accounts: Vec::new(),
                counters: Vec::new(),
                backlog: Backlog::default(),
                collected: Vec::new(),
            }),
        }
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        lock(&self.books)
    }

    /// Moves what the lane has recorded into `tally`. Later spans belong to `next_iteration`.
    pub fn empty_into(
        &self,
        books: &mut Books,
        tally: &mut Tally,
        next_iteration: u64,
        span_cost: u64,
    ) {
        let mut fresh = books.spare.take().unwrap_or_default();
        fresh.reserve(self.accounts.load(Relaxed));
        fresh.log.iteration = next_iteration;

        let mut full = self.bank.replace(fresh);
        books.accounts.append(&mut full.new_accounts);
        full.empty_into(tally, &books.accounts, span_cost);
        full.log.send();
        books.backlog.append(books.iteration, &mut full.pending);
        tally.pending += books.backlog.take_newly_added();

        books.counters.append(&mut full.new_counters);
        books.counters.iter_mut().for_each(|counter| counter.read_into(tally));
        (books.spare, books.iteration, books.was_read) = (Some(full), next_iteration, true);
    }

    /// Lets the lane free some events, so that a program that never reads is timed too.
    pub fn collect_some(&self, is_overdue: bool) {
        let Ok(mut books) = self.books.try_lock() else { return };
        let is_neglected = is_overdue && !std::mem::take(&mut books.was_read);
        let Books { iteration, backlog, collected, .. } = &mut *books;
        self.bank.write(|bank| backlog.append(*iteration, &mut bank.pending));
        if backlog.len() <= UNREAD_SPANS && !is_neglected && !queue::events_are_short() {
            return;
        }
        let patience =
            if backlog.len() > 8 * UNREAD_SPANS { Patience::None } else { Patience::ForChildren };
        let most = if is_neglected { UNREAD_SPANS } else { SPANS_PER_COLLECTION };
        backlog.settle(most, patience, |iteration, outcome| {
            let at = collected
                .iter()
                .rposition(|known| known.iteration == iteration)
                .unwrap_or_else(|| {
                    collected.push(Collected { iteration, ..Collected::default() });
                    collected.len() - 1
                });
            outcome.add_to(&mut collected[at].times);
            collected[at].calls += 1;
        });
    }
}
