//! CUDA through the registry.

use devspan::{ErrorKind, Stream, Timer, device, span};
use rig::ms;

use crate::support::*;

#[test]
fn cuda_opens_the_legacy_stream_of_each_device() {
    rig::isolated(|| {
        let second = rig::Gpu::second().map(|gpu| ("cuda:1", gpu));
        for (name, gpu) in
            [("cuda", rig::Gpu::new()), ("cuda:0", rig::Gpu::new())].into_iter().chain(second)
        {
            let stream = Stream::open(name).unwrap();
            assert_eq!(stream.name(), format!("cuda:{}/legacy", gpu.context().ordinal()));
            let timer = Timer::start(&stream).unwrap();
            gpu.launch(&gpu.legacy_stream(), ms(20));
            let stopped = timer.stop();
            assert!(!stopped.synchronises());
            rig::assert_close(stopped.sync_and_get_time().unwrap(), ms(20));
        }
    });
}

#[test]
fn a_registered_name_may_stand_for_a_cuda_device() {
    rig::isolated(|| {
        device::register("card", |index| Stream::open(&format!("cuda:{index}"))).unwrap();
        let (stream, gpu) = (Stream::open("card").unwrap(), rig::Gpu::new());
        let summary = on(&stream, || {
            span!("kernel", { gpu.launch(&gpu.legacy_stream(), ms(30)) });
            devspan::take_summary()
        });
        if devspan::ENABLED {
            rig::assert_close(device_time(&summary, "kernel").unwrap(), ms(30));
        }
    });
}

#[test]
fn a_cuda_device_that_is_not_there_is_named() {
    rig::child().needs_simulator("a known number of devices").run(|| {
        // The second would be device 0 if it were cut to 32 bits.
        for index in ["9", "4294967296"] {
            assert_refused(Stream::open(&format!("cuda:{index}")), ErrorKind::NoAccelerator, index);
        }
        Stream::open("cuda").unwrap();
    });
}

#[test]
fn without_a_driver_cuda_is_absent_and_cpu_works() {
    for driver in [rig::Driver::None, rig::Driver::Stub] {
        rig::child().driver(driver).run(|| {
            assert_refused(Stream::open("cuda"), ErrorKind::NoAccelerator, "driver");
            Timer::start(&Stream::open("cpu").unwrap())
                .unwrap()
                .stop()
                .sync_and_get_time()
                .unwrap();
        });
    }
}
