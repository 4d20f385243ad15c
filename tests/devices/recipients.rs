//! An iteration that finishes late goes to the call that ended it, and to all listeners.

use std::sync::mpsc;

use devspan::{Summary, span};

use crate::fake::Fake;
use crate::support::on;

#[test]
fn logging_and_returning_do_not_take_each_others_iterations_and_listeners_get_all() {
    for is_logged_first in [false, true] {
        let output = rig::isolated(|| {
            let (hear, heard) = mpsc::channel();
            devspan::monitoring::register_summary_listener(move |it| _ = hear.send(it.iteration()));
            let (fake, stream) = Fake::with_stream();
            on(&stream, || {
                for _ in 0..2 {
                    span!("logged", { fake.launch(1) });
                    devspan::log_summary();
                    span!("returned", { fake.launch(1) });
                    assert_eq!(devspan::end_iteration(), []);
                }
                fake.state().reached = u64::MAX;
                if is_logged_first {
                    devspan::log_summary();
                }
                let returned =
                    Vec::from_iter(devspan::end_iteration().iter().map(Summary::iteration));
                assert_eq!(returned, [1, 3, 4 + u64::from(is_logged_first)]);
                if !is_logged_first {
                    devspan::log_summary();
                }
                assert_eq!(Vec::from_iter(heard.try_iter()), [0, 1, 2, 3, 4, 5]);
            });
        });
        let Some(rig::Output { stderr, .. }) = output else { return };
        let numbers = stderr.lines().filter_map(|line| line.rsplit(' ').next());
        assert!(numbers.eq(["#0", "#2"]), "{stderr}");
    }
}
