//! Tells the output files of a profiler's iterations.

use super::collect::Then;
use super::ledger::Ledger;
use super::report::Reporter;
use crate::recorder::output::{self, Choice, Iteration, Stage};
use crate::recorder::session::{self, Recorder, Shared};
use crate::recorder::thread;
use crate::summary::Summary;

/// Completes the file that `choice` replaces, without waiting for a device, and goes on to the next.
pub fn choose_file(choice: Choice) {
    thread::with_locks(|_| {
        choice.override_variable();
        // The first profiler installs the exit handler, which completes the files.
        Recorder::global();
    });
    for shared in
        session::all().iter().filter(|shared| output::any_is_open() && !shared.is_closed())
    {
        shared.with_ledger(|ledger| {
            shared.collect(ledger, Then::LeaveDevicesAlone);
            shared.write_open_iteration(ledger, Stage::Open);
        });
    }
    thread::with_locks(|_| choice.apply());
}

impl Shared {
    pub(super) fn write_iteration(&self, iteration: Iteration, summary: &Summary) {
        if self.is_on() || !summary.is_empty() {
            output::iteration(&self.source, iteration, summary);
        }
    }

    pub(super) fn write_open_iteration(&self, ledger: &Ledger, stage: Stage) {
        if output::any_is_open() {
            let (number, ticks) = (ledger.number, [ledger.opened_at, self.clock.now()]);
            let wall = self.clock.between(ticks[0], ticks[1]);
            let summary = self.summary(
                &mut Reporter::default(),
                &mut ledger.open.clone(),
                number,
                None,
                wall,
            );
            let iteration = Iteration { number, ticks, is_warmup: number < ledger.warmup, stage };
            output::iteration(&self.source, iteration, &summary);
        }
    }
}
