//! A child that is forked while another thread uses one of devspan's statics does not hang on its
//! lock, and keeps what its parent had registered. That holds with and without `profile`.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread;

use devspan::monitoring::{record_event, register_event_listener, unregister};

/// Forks again and again while another thread repeats `busy`. Each child runs `child`.
fn fork_during(busy: impl Fn() + Sync, child: impl Fn()) {
    let is_over = AtomicBool::new(false);
    let status_of_a_child = |_| {
        // SAFETY: the child only calls devspan and the allocator, and the pointer is valid.
        unsafe {
            let pid = libc::fork();
            if pid == 0 {
                libc::alarm(20);
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(&child));
                libc::_exit(outcome.is_err().into());
            }
            let mut status = -1;
            libc::waitpid(pid, &mut status, 0);
            status
        }
    };
    // A child that is forked while devspan sets itself up records nothing.
    busy();
    let failure = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                busy();
            }
        });
        let failure = (0..200).map(status_of_a_child).find(|&status| status != 0);
        is_over.store(true, Relaxed);
        failure
    });
    assert_eq!(failure, None, "14 is a child that hung");
}

#[test]
fn a_child_keeps_the_listeners_and_can_change_them() {
    static HEARD: AtomicU32 = AtomicU32::new(0);
    rig::isolated(|| {
        let id =
            register_event_listener(|name| _ = HEARD.fetch_add((name == "child").into(), Relaxed));
        let busy = || {
            unregister(register_event_listener(|_| ()));
            record_event("parent");
        };
        fork_during(busy, || {
            record_event("child");
            assert!(unregister(id));
            record_event("child");
            assert_eq!(HEARD.load(Relaxed), 1);
        });
    });
}

#[test]
fn settings_can_be_changed_before_the_first_span() {
    rig::isolated(|| {
        let set = || {
            devspan::set_filter("*").unwrap();
            devspan::set_default_stream(None);
        };
        fork_during(set, set);
    });
}

#[test]
fn a_child_can_flush() {
    rig::isolated(|| fork_during(devspan::flush, devspan::flush));
}

#[test]
#[cfg(feature = "timers")]
fn a_child_keeps_the_devices_and_can_add_one() {
    use devspan::{Error, ErrorKind, Stream, device};

    let register = |name: &str| device::register(name, |_| Err(Error::new(ErrorKind::Device, "")));
    rig::isolated(|| {
        register("kept").unwrap();
        let names = AtomicU32::new(0);
        let busy = || _ = register(&format!("busy{}", names.fetch_add(1, Relaxed).min(2_000)));
        fork_during(busy, || {
            register("added").unwrap();
            for name in ["kept", "added"] {
                assert_eq!(Stream::open(name).unwrap_err().kind(), ErrorKind::Device);
            }
        });
    });
}

#[test]
#[cfg(feature = "metrics")]
fn a_child_can_export_metrics() {
    let export = || {
        devspan::metrics::start();
        record_event("event");
        devspan::metrics::export(&devspan::totals());
        devspan::metrics::stop();
    };
    rig::isolated(|| fork_during(export, export));
}
