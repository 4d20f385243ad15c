//! Futures, intervals and rates with `stream =`.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use devspan::{Profiler, Stream, Summary, future, interval, profiled, span};
use rig::cudarc::driver::CudaStream;
use rig::{Gpu, assert_close, ms};

use super::support::{elsewhere, pause, poll};

/// Runs `program` on the stream that `choose` picks, and checks its summary.
fn on_gpu(
    choose: fn(&Gpu) -> Arc<CudaStream>,
    program: impl FnOnce(&Stream, &(dyn Fn(Duration) + Sync)),
    check: impl FnOnce(&Summary),
) {
    rig::isolated(|| {
        let (gpu, profiler) = (Gpu::new(), Profiler::with_clock("test", rig::now_ns));
        let (cuda, _entered) = (choose(&gpu), profiler.enter());
        program(&Stream::from_cudarc(&cuda).unwrap(), &|length| gpu.launch(&cuda, length));
        check(&profiler.take_summary());
    });
}

#[profiled(stream = stream)]
async fn step(stream: &Stream, launch: &(dyn Fn(Duration) + Sync)) {
    launch(ms(10));
    span!("before", { launch(ms(20)) });
    pause().await;
    span!("after", { launch(ms(40)) });
    span!("bookkeeping", host, {});
}

fn poll_step_on_two_threads(stream: &Stream, launch: &(dyn Fn(Duration) + Sync)) {
    let mut task = pin!(step(stream, launch));
    assert!(!poll(task.as_mut()));
    span!("between", {});
    assert!(elsewhere(|| poll(task)));
}

#[test]
fn device_time_and_self_time_follow_a_task_across_threads() {
    on_gpu(Gpu::non_blocking_stream, poll_step_on_two_threads, |summary| {
        let device = |label| summary.get(label).unwrap().device();
        assert_close(device("step").unwrap().total(), ms(70));
        assert_close(device("step").unwrap().self_time(), ms(10));
        assert_close(device("before").unwrap().total(), ms(20));
        assert_close(device("after").unwrap().total(), ms(40));
        assert_eq!([device("between"), device("bookkeeping")], [None; 2]);
    });
}

#[test]
fn a_task_that_leaves_the_thread_of_its_per_thread_stream_has_failed() {
    on_gpu(Gpu::per_thread_stream, poll_step_on_two_threads, |summary| {
        let step = summary.get("step").unwrap();
        assert_eq!((step.count(), step.untimed().failed(), step.device()), (1, 1, None));
        assert_close(summary.get("after").unwrap().device().unwrap().total(), ms(40));
    });
}

#[test]
fn cancelled_futures_and_intervals_have_device_time() {
    let program = |stream: &Stream, launch: &(dyn Fn(Duration) + Sync)| {
        let upload = interval!("upload", stream = Some(stream));
        assert!(!poll(pin!(future!("cancelled", stream = stream, step(stream, launch)))));
        launch(ms(5));
        elsewhere(|| upload.end());
    };
    on_gpu(Gpu::non_blocking_stream, program, |summary| {
        let device = |label| summary.get(label).unwrap().device().unwrap();
        assert_close(device("cancelled").total(), ms(30));
        assert_close(device("upload").self_time(), ms(35));
    });
}

#[test]
fn rates_use_device_time() {
    let program = |stream: &Stream, launch: &(dyn Fn(Duration) + Sync)| {
        span!("copy", stream = &Arc::new(stream.clone()), bytes = 1_000_000, { launch(ms(50)) });
    };
    on_gpu(Gpu::non_blocking_stream, program, |summary| {
        let rate = summary.get("copy").unwrap().bytes().unwrap().per_second().unwrap();
        assert_close(Duration::from_secs_f64(1e6 / rate), ms(50));
    });
}
