//! The table's gpu shares and longest calls, with exact times.

use std::cell::Cell;

use devspan::{Profiler, interval, span};

use crate::fake::Fake;
use crate::table::Table;

thread_local!(static MILLIS: Cell<u64> = const { Cell::new(0) });

fn table_of(program: impl FnOnce(&Fake)) -> Table {
    let (fake, stream) = Fake::with_stream();
    let profiler = Profiler::with_clock("test", || MILLIS.get() * 1_000_000);
    let (_entered, _current) = (profiler.enter(), stream.make_current());
    program(&fake);
    Table::of(devspan::take_summary())
}

fn pass(millis: u64) {
    MILLIS.set(MILLIS.get() + millis);
}

#[test]
fn the_gpu_share_is_of_the_wall_time_or_of_the_busiest_stream_if_that_is_longer() {
    for (wall, expected) in [(10, ["75.0%", "25.0%", "50.0%"]), (800, ["37.5%", "12.5%", "25.0%"])]
    {
        let table = table_of(|fake| {
            let (copies, stream) = Fake::with_stream();
            let request = interval!("request");
            span!("first", { fake.launch(300) });
            span!("second", { fake.launch(100) });
            request.end();
            // No span covers this.
            fake.launch(5_000);
            span!("empty", {});
            span!("copy", stream = &stream.named("copies"), { copies.launch(200) });
            pass(wall);
        });
        let shares = ["first", "second", "copy"].map(|label| table.cell(label, "gpu share"));
        assert_eq!(shares, expected.map(Some), "{}", table.0);
    }
}

/// An iteration of 100 ms, in which `long` ends after 900 ms in the one before.
fn after_a_long_start() -> Table {
    table_of(|fake| {
        span!("long", {
            fake.launch(900);
            fake.state().reached = u64::MAX;
            pass(900);
            devspan::take_summary();
            span!("short", { fake.launch(50) });
            pass(100);
        });
    })
}

#[test]
fn a_call_that_began_in_an_earlier_iteration_has_no_gpu_share() {
    let table = after_a_long_start();
    assert_eq!([table.cell("long", "gpu"), table.cell("long", "gpu share")], [Some("950ms"), None]);
    assert!(table.has_note("long", "900ms earlier"), "{}", table.0);
}

#[test]
fn the_earlier_part_of_a_call_does_not_shrink_the_gpu_shares_of_others() {
    let table = after_a_long_start();
    assert_eq!(table.cell("short", "gpu share"), Some("50.0%"), "{}", table.0);
}

#[test]
fn the_table_has_the_longest_call_that_p99_hides() {
    let table = table_of(|fake| {
        for call in 0..300 {
            span!("call", { fake.launch(if call == 9 { 108 } else { 100 }) });
        }
    });
    assert_eq!(table.column("gpu max"), [("call", "108ms")]);
}
