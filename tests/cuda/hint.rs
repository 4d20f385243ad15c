//! A CUDA program that names no stream is told why it sees no GPU time.

use devspan::span;
use rig::{Driver, Gpu};

use crate::support::*;

fn hints(driver: Driver, program: fn()) -> Option<usize> {
    let output = rig::child().driver(driver).run(program)?;
    let warnings = warnings(&output);
    for warning in &warnings {
        assert!(warning.contains("make_current()") && warning.contains("DEVSPAN_STREAM"));
    }
    Some(warnings.len())
}

fn iterate() {
    for _ in 0..40 {
        span!("step", {});
        devspan::log_summary();
    }
}

#[test]
fn it_is_given_once_whether_or_not_the_program_reads() {
    let programs: [fn(); 3] = [
        || {
            let _gpu = Gpu::new();
            iterate();
        },
        || {
            let _gpu = Gpu::new();
            span!("step");
        },
        || {
            let _never_current = stream_of(&Gpu::new().legacy_stream());
            iterate();
        },
    ];
    for program in programs {
        assert!(hints(Driver::Virtual, program).is_none_or(|hints| hints == 1));
    }
}

#[test]
fn it_is_not_given_without_a_reason() {
    let programs: [fn(); 3] = [
        // The driver is installed, but the program has not loaded it.
        iterate,
        || {
            let _current = stream_of(&Gpu::new().legacy_stream()).make_current();
            iterate();
        },
        || {
            let _gpu = Gpu::new();
            span!("step", host);
        },
    ];
    for program in programs {
        assert!(hints(Driver::Virtual, program).is_none_or(|hints| hints == 0));
    }
}
