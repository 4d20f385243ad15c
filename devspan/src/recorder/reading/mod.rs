//! The calls that read a profiler.

mod collect;
mod files;
mod hint;
mod ledger;
mod report;

use std::collections::VecDeque;
use std::prelude::rust_2024::*;
use std::time::Duration;

use super::output::{self, Iteration, Stage};
use super::session::{Recorder, Shared};
use super::tally::Tally;
use super::thread;
use crate::backend::{Handle, cuda, teardown};
use crate::format::DEFAULT_PREFIX;
use crate::listeners::{self, Message, Topic};
use crate::summary::{Heading, Summary};
use crate::sys::{lock, process, stderr};
use collect::Then;
pub use files::choose_file;
pub use ledger::Ledger;
use ledger::{Ended, Owed, Recipient};
use report::Reporter;

impl Recorder {
    pub fn end_iteration(&self) -> Vec<Summary> {
        self.shared()
            .end_iteration(Recipient::Program)
            .into_iter()
            .map(|owed| owed.summary)
            .collect()
    }

    pub fn log_summary(&self, prefix: &str) {
        print_lines(self.shared().end_iteration(Recipient::Log(prefix.into())));
    }

    pub fn take_summary(&self) -> Summary {
        let shared = self.shared();
        let ended = shared.read(|ledger| {
            shared.collect(ledger, Then::EndIteration(Recipient::Taker));
            let number = ledger.number - 1;
            (number, ledger.tally_of(number).is_some_and(|tally| tally.pending > 0))
        });
        let Some((number, is_pending)) = ended else { return Summary::default() };
        let waited =
            is_pending.then(|| thread::with_locks(|_| shared.wait(Some(number)))).flatten();
        let summary = shared.with_ledger(|ledger| {
            if let Some(waited) = waited {
                ledger.charge_wait(number, waited, &shared.clock);
                shared.collect(ledger, Then::Poll);
            }
            shared.finish_iterations(ledger, false);
            ledger.finish(number).map(|ended| shared.publish(ledger, ended).summary)
        });
        summary.flatten().unwrap_or_default()
    }

    pub fn totals(&self) -> Summary {
        let shared = self.shared();
        let totals = shared.read(|ledger| {
            shared.collect(ledger, Then::Poll);
            shared.totals(ledger)
        });
        totals.unwrap_or_default()
    }

    pub fn flush(&self) {
        let shared = self.shared();
        shared.with_ledger(|ledger| shared.collect(ledger, Then::LeaveDevicesAlone));
        thread::with_locks(|_| {
            shared.wait(None);
            cuda::let_go();
        });
        let lines = shared.with_ledger(|ledger| {
            shared.collect(ledger, Then::Poll);
            shared.finish_iterations(ledger, false);
            shared.write_open_iteration(ledger, Stage::Open);
            let lines;
            (lines, ledger.owed) =
                std::mem::take(&mut ledger.owed).into_iter().partition(Owed::is_a_line);
            lines
        });
        print_lines(lines.unwrap_or_default());
        thread::with_locks(|_| output::complete());
    }

    pub fn set_warmup(&self, iterations: u64) {
        self.shared().with_ledger(|ledger| ledger.warmup = iterations);
    }
}

impl Shared {
    /// Prints the lines still owed, or the totals if nothing was ever read. It waits for no device,
    /// and at exit it calls none.
    pub(super) fn print_last_words(&self) {
        let last_words = self.with_ledger(|ledger| {
            self.collect(ledger, Then::Poll);
            self.abandon_pending();
            self.finish_iterations(ledger, true);
            hint::about_settings(self, ledger);
            self.write_open_iteration(ledger, Stage::Last);
            hint::about_streams(self, None);
            (std::mem::take(&mut ledger.owed), (ledger.reads == 0).then(|| self.totals(ledger)))
        });
        let (mut owed, totals) = last_words.unwrap_or_default();
        owed.retain(Owed::is_a_line);
        print_lines(owed);
        if let Some(totals) = totals.filter(|totals| !totals.is_empty()) {
            stderr::print(format!("{DEFAULT_PREFIX} {totals}"));
        }
    }

    fn end_iteration(&self, recipient: Recipient) -> VecDeque<Owed> {
        let owed = self.read(|ledger| {
            self.collect(ledger, Then::EndIteration(recipient));
            self.finish_iterations(ledger, false);
            std::mem::take(&mut ledger.owed)
        });
        owed.unwrap_or_default()
    }

    fn with_ledger<R>(&self, act: impl FnOnce(&mut Ledger) -> R) -> Option<R> {
        let (result, news) = thread::with_locks(|_| {
            if Handle::any_made() {
                teardown::glance();
            }
            let mut ledger = lock(&self.ledger);
            (act(&mut ledger), std::mem::take(&mut ledger.news))
        })?;
        // At exit, what a listener needs may be gone.
        for summary in news.iter().filter(|_| process::may_call_drivers()) {
            listeners::tell(Topic::Summaries, Message::Summary(summary));
        }
        Some(result)
    }

    /// Like `with_ledger`, for a call that gives the user a summary.
    fn read<R>(&self, act: impl FnOnce(&mut Ledger) -> R) -> Option<R> {
        self.with_ledger(|ledger| {
            let result = act(ledger);
            ledger.reads += 1;
            hint::about_streams(self, Some(ledger.reads));
            result
        })
    }

    fn finish_iterations(&self, ledger: &mut Ledger, even_if_pending: bool) {
        while let Some(ended) = ledger.finish_next(even_if_pending) {
            let owed = self.publish(ledger, ended);
            ledger.owed.push_back(owed);
        }
    }

    /// Every iteration passes through here once, when its figures are final.
    fn publish(&self, ledger: &mut Ledger, ended: Ended) -> Owed {
        let Ended { number, ticks, is_warmup, wall, mut tally, recipient } = ended;
        let summary = self.summary(&mut ledger.reporter, &mut tally, number, None, wall);
        tally.entries.clear();
        ledger.room = tally.entries;
        let iteration = Iteration { number, ticks, is_warmup, stage: Stage::Finished };
        self.write_iteration(iteration, &summary);
        if listeners::any(Topic::Summaries) {
            ledger.news.push(summary.clone());
        }
        Owed { summary, recipient }
    }

    fn totals(&self, ledger: &Ledger) -> Summary {
        let (mut tally, iterations, wall) = ledger.totals(&self.clock);
        self.summary(&mut Reporter::default(), &mut tally, ledger.number, Some(iterations), wall)
    }

    /// Takes the figures out of `tally`.
    fn summary(
        &self,
        reporter: &mut Reporter,
        tally: &mut Tally,
        iteration: u64,
        totals_of: Option<u64>,
        wall: u64,
    ) -> Summary {
        let (profiler, wall) = (self.name.clone(), Duration::from_nanos(wall));
        let events = std::mem::take(&mut tally.events);
        let heading = Heading { profiler, iteration, totals_of, wall, events };
        let threads = lock(&self.roster).mailboxes.len();
        reporter.summary(heading, &mut tally.entries, &self.tree, threads)
    }
}

fn print_lines(owed: VecDeque<Owed>) {
    for Owed { summary, recipient } in owed.iter().filter(|owed| !owed.summary.is_empty()) {
        stderr::print(summary.line(match recipient {
            Recipient::Log(prefix) => prefix,
            Recipient::Program | Recipient::Taker => DEFAULT_PREFIX,
        }));
    }
}
