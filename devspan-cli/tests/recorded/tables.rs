//! The shares and columns of the command's table.

use std::cell::Cell;

use devspan::{Profiler, span};

use crate::recorder::{can_record, record};
use crate::table::Table;

thread_local!(static MILLIS: Cell<u64> = const { Cell::new(0) });

fn profiler() -> Profiler {
    Profiler::with_clock("test", || MILLIS.get() * 1_000_000)
}

fn pass(millis: u64) {
    MILLIS.set(MILLIS.get() + millis);
}

#[test]
fn a_call_that_began_in_the_warm_up_has_a_share_of_the_rest_and_a_note() {
    if !can_record() {
        return;
    }
    let (_, folder) = record(profiler, |_| {
        devspan::set_warmup(1);
        span!("run", {
            for millis in [900, 20, 30] {
                pass(millis);
                devspan::end_iteration();
            }
        });
        pass(50);
    });
    let table = Table(folder.stdout("report run"));
    assert_eq!(table.cell("run", "share"), Some("50.0%"), "{}", table.0);
    assert!(table.has_note("run", "900ms earlier"), "{}", table.0);
}
