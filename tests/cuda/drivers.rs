//! Drivers that are absent, not real, or old.

use devspan::{Error, ErrorKind, Stream, span};
use rig::{Driver, Gpu, assert_close, ms};

use crate::support::*;

fn legacy_stream() -> Result<Stream, Error> {
    // SAFETY: each test that has a context keeps it to the end.
    unsafe { Stream::from_cuda_raw(std::ptr::null_mut()) }
}

#[track_caller]
fn assert_refused(kind: ErrorKind, cause: &str) {
    let error = legacy_stream().unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
    span!("span", {});
    assert!(row(&devspan::take_summary(), "span").host().is_some());
}

#[test]
fn without_a_usable_driver_the_error_names_the_cause_and_host_timing_goes_on() {
    for (driver, cause) in [(Driver::None, "no CUDA driver"), (Driver::Stub, "the toolkit's stub")]
    {
        rig::child().driver(driver).run(|| assert_refused(ErrorKind::NoAccelerator, cause));
    }
    rig::child().driver(Driver::Without("cuCtxGetId")).run(|| {
        let _gpu = Gpu::new();
        assert_refused(ErrorKind::NoAccelerator, "CUDA 12 or later");
    });
}

#[test]
fn a_default_stream_needs_a_current_context() {
    rig::isolated(|| {
        assert_refused(ErrorKind::NoCurrentStream, "no CUDA context is current");
        let _gpu = Gpu::new();
        elsewhere(|| assert_refused(ErrorKind::NoCurrentStream, "no CUDA context is current"));
        assert!(legacy_stream().is_ok());
    });
}

#[test]
fn either_name_of_the_elapsed_time_function_will_do() {
    for missing in ["cuEventElapsedTime", "cuEventElapsedTime_v2"] {
        rig::child().driver(Driver::Without(missing)).run(|| {
            Scene::play(|scene| {
                scene.kernel(ms(50));
                assert_close(device_total(&devspan::take_summary(), "kernel"), ms(50));
            });
        });
    }
}
