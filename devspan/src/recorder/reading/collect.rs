//! Brings a ledger up to date with the lanes and the devices.

use std::prelude::rust_2024::*;

use super::ledger::{Ledger, Recipient};
use crate::recorder::device::Patience;
use crate::recorder::mailbox::{Books, Collected};
use crate::recorder::nvtx;
use crate::recorder::session::Shared;
use crate::sys::{lock, process};

/// What a collection does besides emptying the mailboxes.
pub enum Then {
    /// Asks the devices what has finished.
    Poll,
    /// Ends the iteration, and polls.
    EndIteration(Recipient),
    LeaveDevicesAlone,
}

impl Shared {
    pub(super) fn collect(&self, ledger: &mut Ledger, then: Then) {
        let mut roster = lock(&self.roster);
        let mailboxes = roster.mailboxes.clone();
        roster.iteration += u64::from(matches!(then, Then::EndIteration(_)));
        let next_iteration = roster.iteration;
        drop(roster);

        // All stay locked to the end, so that no device time gets ahead of its call's count.
        let mut all_books: Vec<_> = mailboxes.iter().map(|mailbox| mailbox.books()).collect();
        for (mailbox, books) in mailboxes.iter().zip(&mut all_books) {
            mailbox.empty_into(books, &mut ledger.open, next_iteration, self.clock.span_cost);
            for Collected { iteration, times, calls } in books.collected.drain(..) {
                if let Some(tally) = ledger.tally_of(iteration) {
                    tally.merge(&times);
                    tally.pending -= calls;
                }
            }
        }
        ledger.open.events.merge(&std::mem::take(&mut *lock(&self.events)));
        match then {
            Then::LeaveDevicesAlone => return,
            Then::EndIteration(recipient) => {
                if self.is_on() {
                    nvtx::mark_iteration(ledger.number, self.name.as_deref());
                }
                ledger.end_iteration(recipient, &self.clock);
            }
            Then::Poll => {}
        }
        if !process::may_call_drivers() {
            return;
        }
        let mut patience = Patience::ForChildren;
        loop {
            let settled: usize =
                all_books.iter_mut().map(|books| settle(books, ledger, patience)).sum();
            if patience == Patience::None
                || !all_books.iter().any(|books| books.backlog.awaits_children())
            {
                break;
            }
            if settled == 0 {
                patience = Patience::None;
            }
        }
    }

    /// Waits for the spans of `iteration` that have been collected, or for all. Returns the ticks
    /// between which it did.
    pub(super) fn wait(&self, iteration: Option<u64>) -> [u64; 2] {
        let start = self.clock.now();
        let mailboxes = lock(&self.roster).mailboxes.clone();
        for mailbox in mailboxes {
            let events: Vec<_> = mailbox.books().backlog.last_events(iteration).collect();
            for (stream, event) in events {
                // A failure shows when the span is polled.
                let _ = stream.queue().wait(&event);
            }
        }
        [start, self.clock.now().max(start)]
    }

    /// Lets go of the events and streams of pending spans. Other threads' lanes outlive a profiler.
    pub(super) fn abandon_pending(&self) {
        if process::may_call_drivers() {
            let mailboxes = lock(&self.roster).mailboxes.clone();
            mailboxes.iter().for_each(|mailbox| drop(std::mem::take(&mut mailbox.books().backlog)));
        }
    }
}

fn settle(books: &mut Books, ledger: &mut Ledger, patience: Patience) -> usize {
    let before = books.backlog.len();
    books.backlog.settle(usize::MAX, patience, |iteration, outcome| {
        // An iteration that has given up on its pending calls has counted them as dropped.
        if let Some(tally) = ledger.tally_of(iteration) {
            outcome.add_to(tally);
            tally.pending -= 1;
        }
    });
    before - books.backlog.len()
}
